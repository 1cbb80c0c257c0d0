"""Runs a script in the worker as `python FILE` would, and puts the process back afterwards.

This is tidiness, and no protection: a script can do whatever the user can.
"""

import importlib
import linecache
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from workbench.compilers import slots
from workbench.compilers.user_code.neighbours import imported_beside


class MainScript:
    """`code` stands in for the file at `path`, which may be "" or absent.

    `neighbours` are the files beside it that it has imported. They are imported afresh each time.
    """

    def __init__(self, code: str, path: str) -> None:
        self.filename = path or "source.py"
        self.neighbours: tuple[str, ...] = ()
        self._code = code
        self._folder = Path(path).parent if path and Path(path).parent.is_dir() else None
        self._main = ModuleType("__main__")
        self._main.__file__ = self.filename
        self.globals = vars(self._main)

    @contextmanager
    def entered(self) -> Iterator[None]:
        known, main = set(sys.modules), sys.modules["__main__"]
        search = [*map(str, filter(None, [self._folder])), *sys.path]
        with ExitStack() as stack:
            # Bytecode is dated to the second, so it would hide an edit made within one.
            stack.enter_context(
                patch.multiple(sys, argv=[self.filename], path=search, dont_write_bytecode=True)
            )
            stack.callback(slots.restore, slots.contents())
            if self._folder:
                stack.enter_context(chdir(self._folder))
            # Decorators that read their function's source must see the code that runs.
            lines = [f"{line}\n" for line in self._code.split("\n")]
            linecache.cache[self.filename] = (len(self._code), None, lines, self.filename)
            sys.modules["__main__"] = self._main
            importlib.invalidate_caches()
            try:
                yield
            finally:
                sys.modules["__main__"] = main
                linecache.clearcache()
                self._forget_neighbours(known)

    def run(self) -> None:
        with warnings.catch_warnings(action="ignore"):
            compiled = compile(self._code, self.filename, "exec", dont_inherit=True)
        exec(compiled, self.globals)

    def _forget_neighbours(self, known: set[str]) -> None:
        found = imported_beside(Path(self.filename), known) if self._folder else {}
        self.neighbours += tuple(found.values())
        for name in found:
            del sys.modules[name]
