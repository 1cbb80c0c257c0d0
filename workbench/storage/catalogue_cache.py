"""The last catalogue that a worker gave, so that editing can start before the next is warm."""

from contextlib import suppress

import msgspec

from workbench.model.catalogue import Catalogue
from workbench.model.errors import UserError
from workbench.storage import files, places

_NAME = "catalogue.msgpack"


def load() -> Catalogue:
    try:
        return msgspec.msgpack.decode((places.cache() / _NAME).read_bytes(), type=Catalogue)
    except (OSError, msgspec.DecodeError):
        return Catalogue()


def save(catalogue: Catalogue) -> None:
    with suppress(UserError, OSError), files.replacing(places.cache() / _NAME) as draft:
        draft.write_bytes(msgspec.msgpack.encode(catalogue))
