"""Parses a long Relax function a part at a time.

The syntax tree of a whole model is a hundred times the size of its text. One that does not fit the
processor's cache takes longer for each line.
"""

import ast
import re
from collections.abc import Iterator

from workbench.analysis.dialects.tvmscript.source import is_relax

PART_LINES = 250
_BINDING = re.compile(r"( {4}| {8})\w+: R\.")
_DATAFLOW = "    with R.dataflow():"


def parts_of(text: str) -> Iterator[ast.Module]:
    """Split a function's text into parts.

    The first has the function's header. Each later one is a `def` with more of the body, at the
    original lines and columns.
    """
    lines = text.split("\n")
    start, in_dataflow = 0, False
    opening: list[str] = []
    for number, line in enumerate(lines if is_relax(text) else ()):
        if not line.startswith("     "):
            in_dataflow = line == _DATAFLOW
        if number - start >= PART_LINES and _can_cut(lines[number - 1], line, in_dataflow):
            yield _parsed(opening, start, lines[start:number])
            start, opening = number, ["def _():", _DATAFLOW] if in_dataflow else ["def _():"]
    yield _parsed(opening, start, lines[start:])


def _can_cut(above: str, below: str, in_dataflow: bool) -> bool:
    """Whether this point is between two bindings at the top level of the function or its dataflow
    block.
    """
    indent = " " * (8 if in_dataflow else 4)
    return all((found := _BINDING.match(line)) and found[1] == indent for line in (above, below))


def _parsed(opening: list[str], start: int, lines: list[str]) -> ast.Module:
    return ast.parse("\n" * (start - len(opening)) + "\n".join([*opening, *lines]))
