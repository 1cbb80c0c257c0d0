"""Keeps the module that a script made, so that no other worker has to run the script again.

A script with unseeded weights makes another module each time. All the workers of a window or a
command share one folder, and so see the same module, also after one of them is replaced.
"""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, msgpack

from workbench.compilers.interface import Compiler, Module
from workbench.model.errors import UserError
from workbench.model.ir import InputSummary
from workbench.model.stored_module import StoredModule
from workbench.storage.content_store import ContentStore
from workbench.storage.stamps import stamp

_KEPT = 4
_RECORD = "record"


class LoadedInput(NamedTuple):
    """An input module. `digest` tells it from what another run of its script made."""

    module: Module
    loaded: InputSummary
    reads_stamp: str
    digest: str = ""


class _InputRecord(Struct, frozen=True):
    """The record that is written beside a stored module."""

    module: StoredModule
    loaded: InputSummary
    reads_stamp: str


class StoredInputs:
    """A folder with a content store for each of the last few inputs, named by its key."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find(self, key: str, compiler: Compiler) -> LoadedInput | None:
        """The stored input, unless a file that its script read has changed since."""
        entry = self._folder / key
        serializer = compiler.serializer(ContentStore(entry))
        with suppress(OSError, UserError, msgspec.DecodeError):
            record = msgpack.decode((entry / _RECORD).read_bytes(), type=_InputRecord)
            if serializer and record.reads_stamp == stamp(record.loaded.reads):
                entry.touch()
                module = serializer.load(record.module)
                return LoadedInput(module, record.loaded, record.reads_stamp, record.module.digest)
            shutil.rmtree(entry)
        return None

    def keep(self, key: str, compiler: Compiler, fresh: LoadedInput) -> LoadedInput:
        """Store an input. If another worker has just stored the same one, that one is returned.

        An input that cannot be stored is returned as it is, since a run does not need the copy.
        """
        with (
            suppress(OSError, UserError),
            tempfile.TemporaryDirectory(prefix=".", dir=self._folder) as draft,
        ):
            if serializer := compiler.serializer(ContentStore(Path(draft))):
                stored = serializer.save(fresh.module)
                record = _InputRecord(stored, fresh.loaded, fresh.reads_stamp)
                Path(draft, _RECORD).write_bytes(msgpack.encode(record))
                try:
                    Path(draft).rename(self._folder / key)
                except OSError:
                    return self.find(key, compiler) or fresh
                self._remove_old_entries()
                return fresh._replace(digest=stored.digest)
        return fresh

    def _remove_old_entries(self) -> None:
        with suppress(OSError):  # Another worker may be doing the same.
            entries = sorted(self._folder.glob("[!.]*"), key=lambda entry: entry.stat().st_mtime)
            for entry in entries[:-_KEPT]:
                shutil.rmtree(entry)
