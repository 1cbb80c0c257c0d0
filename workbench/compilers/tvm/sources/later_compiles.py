"""Lets a script continue from one compile to the next, although nothing was built.

Statements that fail because they need the built module are skipped. The script is stopped at its
last compile, and before anything that would have an effect outside the process.
"""

import ast
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType

SKIPPING = "__skipping__"
"""The name under which the script finds its LaterCompiles."""

_COMPILING = frozenset({"compile", "build"})
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MAX_SKIPPED = 10_000
"""A loop that waits for a result would otherwise never end."""
_MAX_GUARDED_DEPTH = 3
"""Python allows only 20 nested blocks, so deeper compound statements get no guard of their own."""
_EFFECTS = (
    *("os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "subprocess.Popen"),
    *("os.remove", "os.rename", "os.rmdir", "os.truncate", "shutil.", "socket.", "builtins.input"),
)
"""The starts of the names of audit events."""

_continuing: list["LaterCompiles"] = []


class StopScript(BaseException):
    """The exception that ends a script before it uses the result of a pass that was not run."""


class LaterCompiles:
    """The guard around a script's statements, which skips those that fail after a compile."""

    def __init__(self, filename: str) -> None:
        self._filename = filename
        self._tree = ast.Module([], [])
        self._skipped = 0

    def guarded(self, tree: ast.Module) -> ast.Module:
        """The script's tree, with each statement in a `with` of this object."""
        self._tree = tree
        self._guard(tree, depth=0)
        return tree

    def go_on(self, caller: FrameType) -> None:
        """Called at a compile. Raises StopScript unless the script may come to another."""
        frames = list(_stack(caller))
        calls = _compiling_names(self._tree, {frame.f_code.co_name for frame in frames})
        own = [frame for frame in frames if frame.f_code.co_filename == self._filename]
        if not any(self._may_compile_again(frame, calls) for frame in own):
            raise StopScript
        if self not in _continuing:
            _install_hook()
            _continuing.append(self)

    @contextmanager
    def watching(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self in _continuing:
                _continuing.remove(self)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, Exception) or self not in _continuing:
            return False
        self._skipped += 1
        if self._skipped > _MAX_SKIPPED:
            raise StopScript
        return True

    def _guard(self, parent: ast.AST, depth: int) -> None:
        """What is in a `try` is the script's own to handle, and a decorator may read bytecode."""
        for field in ("body", "orelse"):
            statements = getattr(parent, field, [])
            for index, node in enumerate(statements):
                if isinstance(node, _FUNCTIONS):
                    if not node.decorator_list:
                        self._guard(node, depth=0)
                    continue
                compound = isinstance(node, ast.If | ast.For | ast.While | ast.With)
                if compound and depth < _MAX_GUARDED_DEPTH:
                    self._guard(node, depth + 1)
                if _can_be_skipped(node):
                    name = ast.copy_location(ast.Name(SKIPPING, ast.Load()), node)
                    guard = ast.With([ast.withitem(name)], [node])
                    statements[index] = ast.copy_location(guard, node)

    def _may_compile_again(self, frame: FrameType, calls: set[str]) -> bool:
        """Whether another call of a compiling function lies ahead in this frame, or a loop does."""
        line = frame.f_lineno
        around = [node for node in ast.walk(self._tree) if _holds(node, line)]
        if any(isinstance(node, _LOOPS) for node in around):
            return True
        functions = [node for node in around if isinstance(node, _FUNCTIONS)]
        statements = [node.lineno for node in around if isinstance(node, ast.stmt)]
        ahead = [
            node
            for node in _run_with(functions[-1] if functions else self._tree)
            if isinstance(node, ast.Call) and node.lineno >= max(statements, default=line)
        ]
        # One of them is the call that is under way.
        return sum(_name(call.func) in calls for call in ahead) > 1


def _can_be_skipped(node: ast.stmt) -> bool:
    if isinstance(node, ast.ImportFrom):
        return node.module != "__future__"
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return not is_docstring and not isinstance(node, ast.Global | ast.Nonlocal)


def _compiling_names(tree: ast.Module, running: set[str]) -> set[str]:
    """The names of the functions that are compiling now, and of those that call one that does."""
    names = set(_COMPILING | running)
    calls = [
        (function.name, {_name(n.func) for n in ast.walk(function) if isinstance(n, ast.Call)})
        for function in ast.walk(tree)
        if isinstance(function, _FUNCTIONS)
    ]
    while new := {name for name, called in calls if called & names} - names:
        names |= new
    return names


def _run_with(scope: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a scope, without those of the functions that it only defines."""
    waiting = list(ast.iter_child_nodes(scope))
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, _FUNCTIONS):
            waiting += ast.iter_child_nodes(node)


def _holds(node: ast.AST, line: int) -> bool:
    return isinstance(node, ast.stmt | ast.expr) and node.lineno <= line <= (node.end_lineno or 0)


def _name(callee: ast.expr) -> str:
    return callee.attr if isinstance(callee, ast.Attribute) else getattr(callee, "id", "")


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    """Innermost first, up to the script's own module."""
    while frame:
        yield frame
        if frame.f_code.co_name == "<module>" and SKIPPING in frame.f_globals:
            return
        frame = frame.f_back


@cache
def _install_hook() -> None:
    """Once for the process, since an audit hook cannot be removed."""
    sys.addaudithook(_stop_at_effect)


def _stop_at_effect(event: str, arguments: tuple[object, ...]) -> None:
    """The audit hook that stops the script at a side effect.

    Effects of library imports and of the parse cache are allowed.
    """
    if not _continuing or not event.startswith(_EFFECTS):
        return
    for frame in _stack(sys._getframe(1)):
        module = str(frame.f_globals.get("__name__"))
        if SKIPPING in frame.f_globals:
            raise StopScript
        if module.startswith(("importlib._bootstrap", "_frozen_importlib", "workbench.storage")):
            return
