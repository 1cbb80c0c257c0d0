"""The last catalogue that a worker gave, so that editing can start before the next is warm.

Each compiler of each interpreter has its own.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from workbench.model.catalogue import Catalogue
from workbench.model.errors import UserError
from workbench.storage import files, interpreter, places


def load(compiler: str = "tvm") -> Catalogue:
    try:
        return msgspec.msgpack.decode(_file(compiler).read_bytes(), type=Catalogue)
    except (OSError, msgspec.DecodeError):
        return Catalogue(compiler=compiler)


def save(catalogue: Catalogue) -> None:
    with suppress(UserError, OSError), files.replacing(_file(catalogue.compiler)) as draft:
        draft.write_bytes(msgspec.msgpack.encode(catalogue))


def _file(compiler: str) -> Path:
    digest = hashlib.sha256(os.fsencode(interpreter.current())).hexdigest()[:16]
    return places.cache() / f"catalogue-{compiler}-{digest}.msgpack"
