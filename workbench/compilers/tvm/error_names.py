"""Keeps the name of an exception that a Python pass raises.

On its way through C++, one of a class that tvm-ffi does not know comes back as a RuntimeError.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from tvm_ffi import core


def learn() -> None:
    """Have tvm-ffi carry the name of every class that exists now.

    What it raises stays a RuntimeError, so a plugin catches what it would under plain TVM.
    """
    waiting: list[type[BaseException]] = [BaseException]
    while waiting:
        kind = waiting.pop()
        waiting += type.__subclasses__(kind)
        if kind.__name__ not in core.ERROR_NAME_TO_TYPE:
            core.ERROR_TYPE_TO_NAME.setdefault(kind, kind.__name__)


@contextmanager
def restoring() -> Iterator[None]:
    """Raise such an error again under the name that it first had."""
    try:
        yield
    except RuntimeError as error:
        name = getattr(getattr(error, "__tvm_ffi_error__", None), "kind", None)
        if name in core.ERROR_NAME_TO_TYPE or name not in core.ERROR_TYPE_TO_NAME.values():
            raise
        named = type(str(name), (RuntimeError,), {})(*error.args)
        raise named.with_traceback(error.__traceback__) from None
