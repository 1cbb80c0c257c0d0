"""What a worker keeps from one job to the next: modules, sample inputs and builds.

All of it follows from the requests, so losing any of it costs only time.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct, msgpack

from workbench.compilers.abilities.model_graphs import ModelGraph
from workbench.compilers.checks.checking import OutputChecker
from workbench.compilers.interface import Compiler, Module
from workbench.compilers.serializing import ModuleSerializer
from workbench.model.errors import UserError
from workbench.model.stored_module import Digest
from workbench.storage.content_store import ContentStore, digest_of, digest_of_file
from workbench.worker.builds import BuiltModule

Value = TypeVar("Value")


class _LeastRecentlyUsed(Generic[Value]):
    """A cache of the values that were last asked for, by the content of a message."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[bytes, Value] = {}

    def get(self, message: Struct, make: Callable[[], Value]) -> Value:
        key = msgpack.encode(message)
        value = self._values.pop(key) if key in self._values else make()
        self.put(message, value)
        return value

    def put(self, message: Struct, value: Value) -> None:
        self._values[msgpack.encode(message)] = value
        while len(self._values) > self._size:
            del self._values[next(iter(self._values))]


class JobCache:
    """The cache for the jobs that share one content store. It lives as long as the store does."""

    def __init__(self, store: ContentStore) -> None:
        self.store = store
        self.modules = _LeastRecentlyUsed[Module](8)
        self.checkers = _LeastRecentlyUsed[OutputChecker](4)
        self.graphs = _LeastRecentlyUsed[ModelGraph](1)
        self.builds = _LeastRecentlyUsed[BuiltModule](16)
        self._serializers: dict[Compiler, ModuleSerializer | None] = {}
        self._paths: dict[bytes, dict[str, str]] = {}

    def serializer(self, compiler: Compiler) -> ModuleSerializer | None:
        if compiler not in self._serializers:
            self._serializers[compiler] = compiler.serializer(self.store)
        return self._serializers[compiler]

    def local_paths(self, files: dict[str, Digest]) -> dict[str, str]:
        """Where each of the user's files is on this machine, with the content that the job means.

        They are used where they lie, unless one is absent or different there. Then all are copied
        out of the store, with the same layout, so that a plugin still finds its neighbours.
        """
        key = msgpack.encode(files)
        if key not in self._paths:
            if all(_has_content(Path(name), digest) for name, digest in files.items()):
                self._paths[key] = {name: name for name in files}
            else:
                root = self.store.folder / f"files-{digest_of(key)[:16]}"
                self._paths[key] = {n: self._copy_out(n, d, root) for n, d in files.items()}
        return self._paths[key]

    def _copy_out(self, name: str, digest: Digest, root: Path) -> str:
        original, stored = Path(name), self.store.path(digest)
        copy = root / original.relative_to(original.anchor)
        if not copy.exists():
            if not stored.exists() and not _has_content(original, digest):
                raise UserError(f"{name} changed while it was in use. Start again.")
            copy.parent.mkdir(parents=True, exist_ok=True)
            draft = self.store.draft()
            shutil.copyfile(stored if stored.exists() else original, draft)
            draft.replace(copy)
        return str(copy)


def _has_content(file: Path, digest: Digest) -> bool:
    try:
        return digest_of_file(file) == digest
    except OSError:
        return False
