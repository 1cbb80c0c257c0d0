"""The part of a traceback that is in the user's own code."""

import os
import sysconfig
import traceback
from functools import cache
from pathlib import Path

_LIBRARIES = {"tvm", "tvm_ffi", "torch", "numpy", "onnx"}
_OURS = Path(__file__).parents[2]
_STDLIB = sysconfig.get_path("stdlib")
_INSTALL_FOLDERS = {"site-packages", "dist-packages"}
_SHOWN = 4


def user_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Outermost first. A syntax error's own place counts as a frame."""
    frames = list(traceback.extract_tb(error.__traceback__))
    if isinstance(error, SyntaxError) and error.filename:
        frames.append(traceback.FrameSummary(error.filename, error.lineno, "<module>"))
    # TVM adds a frame again each time that an error crosses into C++ and back.
    distinct = {(frame.filename, frame.lineno): frame for frame in frames}
    return [frame for frame in distinct.values() if _is_users(Path(frame.filename))]


def places(error: BaseException) -> str:
    """Lines to put after the error's message, innermost first; or nothing."""
    return "".join(
        f"\n  at {frame.filename}, line {frame.lineno}, in {frame.name}: {frame.line}"
        for frame in user_frames(error)[::-1][:_SHOWN]
    )


def traceback_of(error: BaseException) -> str:
    """The error's Python and C++ frames as Python prints them, without those that ran the pass."""
    frames = traceback.extract_tb(error.__traceback__)
    distinct = {(frame.filename, frame.lineno, frame.name): frame for frame in frames}
    shown = [frame for frame in distinct.values() if not _runs_passes(Path(frame.filename))]
    if not shown:
        return ""
    lines = traceback.format_list([(f.filename, f.lineno or 0, f.name, f.line) for f in shown])
    ending = traceback.format_exception_only(error)[-1].strip().partition("\n")[0]
    return "".join(["Traceback (most recent call last):\n", *lines, ending])


def _runs_passes(file: Path) -> bool:
    return file.is_relative_to(_OURS / "compilers") or file == Path(_STDLIB, "contextlib.py")


@cache
def is_users_code(filename: str) -> bool:
    """Whether code of this `co_filename` is the user's, and not Python's, a library's or ours."""
    if filename.startswith("<"):
        # TVM evaluates the expressions in TVMScript under this name.
        return filename == "<ast>"
    file = Path(filename)
    return not (is_installed(filename) or _is_in_library(file) or file.is_relative_to(_OURS))


def is_installed(name: str) -> bool:
    """Whether a file is Python's own, or one that pip has copied into an environment."""
    file = Path(name)
    return file.is_relative_to(_STDLIB) or not _INSTALL_FOLDERS.isdisjoint(file.parts)


def _is_users(file: Path) -> bool:
    """An installed plugin counts, since its errors are the user's to read."""
    if file.suffix.lower() != ".py" or file.is_relative_to(_OURS):
        return False
    if file.is_relative_to(_STDLIB) and "site-packages" not in file.parts:
        return False
    return not _is_in_library(file)


def _is_in_library(file: Path) -> bool:
    # A folder of the user's may be called tvm too, but the library's is a package.
    # Unlike Path.exists, os.access is not watched by FileReads, which is asking.
    return any(p.name in _LIBRARIES and os.access(p / "__init__.py", os.F_OK) for p in file.parents)
