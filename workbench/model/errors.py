"""UserError, the exception whose message is shown to the user."""

import shlex
import sys
from collections.abc import Iterable
from difflib import get_close_matches

_NAMED_AS_IMPORTED = (
    "cloudpickle diskcache ml_dtypes msgspec numpy onnx onnxruntime packaging platformdirs psutil "
    "pytest scipy torch torchvision tornado typing_extensions xgboost"
)
_DISTRIBUTIONS = {name: name for name in _NAMED_AS_IMPORTED.split()} | {
    "tvm": "apache-tvm",
    "tvm_ffi": "apache-tvm-ffi",
}
"""What to install, by the name that is imported. Any other name may be a stranger's on PyPI."""


class UserError(Exception):
    """An error that the user can put right. The message names the cause and, if known, the fix.

    `line` counts from 1 in the text that was being read. `detail` is the compiler's log.
    """

    def __init__(self, message: str, *, line: int | None = None, detail: str = "") -> None:
        super().__init__(message)
        self.line = line
        self.detail = detail


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence offering the dotted names that end in something like `word`, or ""."""
    by_tail: dict[str, list[str]] = {}
    for name in sorted(set(known)):
        by_tail.setdefault(name.rpartition(".")[2].lower(), []).append(name)
    tails = get_close_matches(word.rpartition(".")[2].lower()[:100], by_tail, n=3)
    near = [name for tail in tails for name in by_tail[tail]]
    return f" Did you mean {' or '.join(near)}?" if near else ""


def how_to_install(*packages: str) -> str:
    """The end of a message: a command that installs into the interpreter that is running."""
    return f"To install: {shlex.join([sys.executable, '-m', 'pip', 'install', *packages])}"


def missing_package(error: BaseException) -> UserError | None:
    """How to install the package, if `error` says that a whole package is missing."""
    if type(error) is ImportError:  # TVM rewords some.
        error = error.__context__ or error
    if not isinstance(error, ModuleNotFoundError) or not error.name or "." in error.name:
        return None
    message = f"The compiler's Python has no package {error.name}."
    if error.name in _DISTRIBUTIONS:
        message += f" {how_to_install(_DISTRIBUTIONS[error.name])}"
    return UserError(message)
