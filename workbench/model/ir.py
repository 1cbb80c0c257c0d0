"""IR as the application sees it: printed functions, each distinct one kept once."""

import hashlib
import zlib

from msgspec import Struct, msgpack


class Constant(Struct, frozen=True, array_like=True):
    """A tensor that the printed text only refers to. Equal digests mean equal values."""

    digest: str
    type: str
    size: int


class Function(Struct, frozen=True):
    """`dialect` names the syntax of `text`. `constants` are in the order the text numbers them."""

    dialect: str
    text: str
    constants: tuple[Constant, ...] = ()

    @property
    def lines(self) -> int:
        return self.text.count("\n") + 1


class Packed(Struct, frozen=True, array_like=True):
    """A compressed Function, as it travels and is stored."""

    digest: str
    data: bytes

    @classmethod
    def of(cls, function: Function) -> "Packed":
        data = msgpack.encode(function)
        return cls(hashlib.sha256(data).hexdigest()[:24], zlib.compress(data, 3))

    def unpacked(self) -> Function:
        data = zlib.decompressobj().decompress(self.data, MAX_FUNCTION_BYTES)
        return msgpack.decode(data, type=Function)


MAX_FUNCTION_BYTES = 1 << 30

Listing = dict[str, str]
"""A snapshot: the digest of each function, by name, in the order to show them."""

Snapshot = dict[str, Function]


class Archive:
    """The snapshots of one run that have been printed so far, by number."""

    def __init__(self) -> None:
        self.listings: dict[int, Listing] = {}
        self.functions: dict[str, bytes] = {}

    def add(self, listings: dict[int, Listing], functions: list[Packed]) -> None:
        # Functions first: another thread may read a listing as soon as it is there.
        self.functions.update((packed.digest, packed.data) for packed in functions)
        self.listings.update(listings)

    def adopt(self, other: "Archive", count: int) -> None:
        """Take over what another run has printed of its first `count` snapshots."""
        listings = {n: listing for n, listing in list(other.listings.items()) if n < count}
        digests = {digest for listing in listings.values() for digest in listing.values()}
        self.add(listings, [Packed(digest, other.functions[digest]) for digest in digests])

    def function(self, digest: str) -> Function:
        return Packed(digest, self.functions[digest]).unpacked()

    def snapshot(self, number: int) -> Snapshot:
        return {name: self.function(digest) for name, digest in self.listings[number].items()}


class ModelInput(Struct, frozen=True):
    """An input of a model file. A dimension that is not fixed is given by its name."""

    name: str
    dtype: str
    shape: tuple[int | str, ...]


class Loaded(Struct, frozen=True):
    """What loading an input gave."""

    functions: int
    notes: tuple[str, ...] = ()
