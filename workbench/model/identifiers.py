"""Identifiers for the names in a model file. An exported script holds a copy of this module.

A model may call an input `in` or `input.1`, but printed IR is Python and generated code is C. The
identifier can be found again from the model's name alone, so the module needs no table of names.
"""

import keyword
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable

_RESERVED = {*keyword.kwlist, "__debug__", "metadata", "range", "TypeVar"}
"""Python's keywords, and names that printed TVMScript uses but lets a variable shadow."""


def identifiers(names: Iterable[str], taken: Collection[str] = ()) -> dict[str, str]:
    """A different identifier for each name. A name that is already an identifier is kept.

    A name that would collide with another, or with one in `taken`, gets its checksum as a suffix.
    """
    cleaned = {name: _cleaned(name) for name in names}
    uses = Counter(cleaned.values())
    return {
        name: new if new == name or (uses[new] == 1 and new not in taken) else _suffixed(name)
        for name, new in cleaned.items()
    }


def find_identifier(name: str, among: Collection[str]) -> str | None:
    """The one of `among` that is `name`, or that `identifiers` made of it."""
    return next((new for new in (name, _suffixed(name), _cleaned(name)) if new in among), None)


def unnamed_dimension(input_name: str, axis: int) -> str:
    """The name for an open dimension that the model leaves unnamed."""
    return f"{input_name}_dim{axis}"


def is_unnamed_dimension(name: str) -> bool:
    return re.search(r"_dim\d+_*$", name) is not None


def _cleaned(name: str) -> str:
    cleaned = re.sub(r"\W", "_", name, flags=re.ASCII)
    if not re.match(r"[A-Za-z_]", name):
        return f"input_{cleaned}"  # as in TVM's ONNX importer
    return f"{cleaned}_" if cleaned in _RESERVED else cleaned


def _suffixed(name: str) -> str:
    return f"{_cleaned(name)}_{zlib.crc32(name.encode(errors='replace')):08x}"
