"""Takes folders and arrays of numbers out of text that is to be shared."""

import ast
import re
from collections.abc import Iterable
from pathlib import PureWindowsPath

from workbench.model import expressions
from workbench.model.project import Project, map_paths

_WORD = r"""[^\s/\\:"`<>|]+"""
# A folder's name may have spaces, but a word such as `model.py` or `found,` ends the path.
_SPACE = r"""(?:(?<![,;'])(?<!\.\w\w)(?<!\.\w{3})(?<!\.\w{4}) )"""
_NAME = rf"{_WORD}(?:{_SPACE}{_WORD}){{0,4}}(?<![,;='(])"
_START = r"(?:(?<![\w./\\)\]}*<])|(?<=-[IL]))"
_FOLDERS = re.compile(
    rf"{_START}(?:file://|~\w*)?/(?:{_NAME}/+)+"
    rf"|{_START}(?:[A-Za-z]:|\\)[/\\]+(?:{_NAME}[/\\]+)+"
)
_NUMBERS = r"(?:[-+\d\s.,e\[\]]|nan|inf)"
_ARRAY = re.compile(
    rf"(?:(?<=array\()|(?<=tensor\()|(?<!\[)(?=\[[-+\d\s,\[\]]{{0,99}}\d\.))\[{_NUMBERS}*\]"
)


def without_folders(text: str, known: Iterable[str] = ()) -> str:
    """The text with each absolute path, POSIX or Windows, cut down to its last name.

    Where a path with spaces ends is a guess, unless it is among the `known` paths.
    """
    for path in sorted(known, key=len, reverse=True):
        if len(PureWindowsPath(path).parts) > 2:
            text = text.replace(path, file_name(path))
    lines = text.splitlines(keepends=True)
    return "".join(_FOLDERS.sub("", s) if "/" in s or "\\" in s else s for s in lines)


def without_arrays(message: str) -> str:
    """The message without the values of printed arrays. A bare list of integers is a shape."""
    return _ARRAY.sub("[...]", message)


def file_name(path: str) -> str:
    """The last component of a POSIX or Windows path."""
    return PureWindowsPath(path).name or path


def paths_of(project: Project) -> list[str]:
    """Every file and folder that the project names."""
    found: list[str] = []

    def note(path: str) -> str:
        found.append(path)
        return path

    map_paths(project, note)
    return found


def holds_array(expression: str) -> bool:
    """Whether an argument spells out a list with floats, as weights are written by hand."""
    sequences = (
        node
        for node in ast.walk(expressions.parse(expression))
        if isinstance(node, ast.List | ast.Tuple)
    )
    return any(
        isinstance(node, ast.Constant) and isinstance(node.value, float)
        for sequence in sequences
        for item in sequence.elts
        for node in (item, getattr(item, "operand", None))
    )
