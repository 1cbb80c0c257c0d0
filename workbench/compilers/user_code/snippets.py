"""Extracts the code from text that is indented, quoted, in Markdown or in a log.

Lines keep their numbers.
"""

import ast
import re
import warnings
from collections.abc import Iterator

from workbench.model.errors import UserError
from workbench.storage import notebooks

MEMORY_PER_BYTE = 200
"""What the syntax trees of Python code take, for each byte of it."""

_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([\w+-]*)[^`]*")
_FENCE_MARK = re.compile("```|~~~")
_PYTHON = ("python", "python3", "py", "tvmscript")
_STATEMENT = re.compile(r"^\s*(?:def |class |import |from |\w[\w, ]* = )", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HEADING = re.compile(
    r"^(?:\[\d\d:\d\d:\d\d\] \S+:\d+: |Print IR (?:before|after): |(?:Before|After) Running Pass: )"
    r"(?:(?=@)|.*)",
    re.MULTILINE,
)
"""What a logger or a printing instrument puts before the IR."""
_QUOTE = re.compile(r"^> ?", re.MULTILINE)
_UNQUOTED = re.compile(r"^[^>\n]", re.MULTILINE)


def code_in(text: str) -> str:
    """The code in a text.

    If it has Markdown fences, everything outside the Python ones is blanked.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    undressed = _undressed(text)
    # In Python that is valid as it is, what looks like a log's or a browser's is in a string.
    if undressed != text and _parses(valid := _outdented(text.split("\n"))):
        return "\n".join(valid)
    lines = undressed.split("\n")
    plain = _outdented(lines)
    # Text that is Python as a whole has fences only in its strings. But `~~~py` is Python too.
    if not _FENCE_MARK.search(text) or _parses([line.replace("~~~", "```") for line in plain]):
        return "\n".join(plain)
    fenced = [(tag, at, _outdented(lines[at:end])) for tag, at, end in _fences(lines)]
    likely = [
        (tag, at, block)
        for tag, at, block in fenced
        if tag in _PYTHON or (not tag and _STATEMENT.search("\n".join(block)))
    ]
    # A fence with no tag may hold a log. If nothing else is code, its error is worth showing.
    wanted = [(tag, at, block) for tag, at, block in likely if tag or _parses(block)] or likely[:1]
    kept = [""] * len(lines)
    for _, at, block in wanted:
        kept[at : at + len(block)] = block
    return "\n".join(kept if fenced else plain)


def placed(error: UserError, text: str, place: str) -> UserError:
    """The error with where the text came from, and the line that it is about."""
    quoted = ""
    if error.line:
        number = error.line
        if notebooks.is_script_of_notebook(text):
            cell, number = notebooks.place_of(text, error.line)
            place += f", cell {cell}"
        place += f", line {number}"
        lines = text.split("\n", error.line)[error.line - 1 : error.line]
        quoted = "".join(f"\n  {number} | {line.strip()[:200]}" for line in lines)
    return UserError(f"{place}: {error}{quoted}", line=error.line)


def _undressed(text: str) -> str:
    """The text without the colour codes, log headings and quote marks around the code."""
    # Browsers indent what is copied from them with no-break spaces.
    text = _COLOUR.sub("", text).replace("\xa0", " ")
    return _HEADING.sub("", text if _UNQUOTED.search(text) else _QUOTE.sub("", text))


def _fences(lines: list[str]) -> Iterator[tuple[str, int, int]]:
    """Each block's language tag, and the indexes of its first line and of its closing fence."""
    opening, start = None, 0
    for index, line in enumerate(lines):
        fence = _FENCE.fullmatch(line)
        if fence and opening is None:
            opening, start = fence, index + 1
        elif fence and opening and line.strip().startswith(opening[1]) and not fence[2]:
            yield opening[2].lower(), start, index
            opening = None
    if opening:
        yield opening[2].lower(), start, len(lines)


def _outdented(lines: list[str]) -> list[str]:
    code = (line for line in lines if line.strip() and not line.lstrip().startswith("#"))
    first = next(code, "")
    # A selection that starts at the `@` leaves out that line's indentation.
    leader = (
        next(code, first)
        if first.startswith("@") and first.count("(") == first.count(")")
        else first
    )
    margin = _indent(leader)
    return [line[min(margin, _indent(line)) :] for line in lines] if margin else lines


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _parses(lines: list[str]) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
