"""References to content by digest, which requests carry and the content store resolves."""

from msgspec import Struct

Digest = str
"""The SHA-256 of some content, in hexadecimal."""


class StoredModule(Struct, frozen=True, tag=True):
    """A whole module in a content store: its IR, and the large tensors that the IR refers to."""

    digest: Digest
    tensors: tuple[Digest, ...] = ()
