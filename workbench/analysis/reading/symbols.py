"""What a name in a printed function stands for: a variable, or a function of the module.

It reads only the lines that have the name, so it is quick in a function of any length.
"""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple

from workbench.analysis.dialects import naming_of
from workbench.analysis.dialects.tvmscript.declarations import type_of
from workbench.analysis.diff.naming import NamingRules
from workbench.analysis.reading.abbreviations import Columns
from workbench.analysis.reading.compact import CompactForm
from workbench.model.ir import Function

_SYMBOLIC_SIZE = re.compile(r" *+(\w++) = T\.u?int\d+\(.*\)$")
_NAMED_CALLEE = re.compile(
    r'(?:call\w*_extern\("\w++", |call\w*+\(|ExternFunc\()"([^"]++)"'
    r"|(?<![\w.])(?:cls|Module)\.(\w++)"
)
_TORCHSCRIPT_TYPE = r" : (.+?)(?:, %| = |,$|\):$)"


class VariableSymbol(NamedTuple):
    """A variable. `lines` count from 0, from its binding up to the next one of its name."""

    name: str
    lines: range


class CalleeSymbol(NamedTuple):
    """A reference to another function of the module."""

    name: str


Symbol = VariableSymbol | CalleeSymbol


class SymbolFinder:
    """A finder of the symbols in one function.

    The `text` that its methods take is a line as it is shown, exact or compact.
    """

    def __init__(self, function: Function, lines: Sequence[str]) -> None:
        self._function, self._lines = function, lines
        self._naming = naming_of(function.dialect)
        self._variables: dict[tuple[str, int], VariableSymbol | None] = {}

    def at(self, number: int, text: str, column: int, functions: Container[str]) -> Symbol | None:
        """The symbol at a column of a line. `functions` are those that can be opened."""
        if self._naming is None:
            return None
        for found in _NAMED_CALLEE.finditer(text):
            start, end = found.span(found.lastindex or 0)
            if start <= column < end:
                return self._callee(text[start:end], functions)
        word = next((m for m in self._naming.word.finditer(text) if m.end() > column), None)
        if word is None or word.start() > column or word[0].startswith('"'):
            return None
        if text.endswith("def ", 0, word.start()):
            return None
        if (word[0], number) not in self._variables:
            self._variables[word[0], number] = self._variable(word[0], number, self._naming)
        return self._variables[word[0], number] or self._callee(word[0], functions)

    def uses(self, variable: VariableSymbol, number: int, text: str) -> list[Columns]:
        if self._naming is None or number not in variable.lines or variable.name not in text:
            return []
        return [
            word.span()
            for word in self._naming.word.finditer(text)
            if word[0] == variable.name and not text.endswith("def ", 0, word.start())
        ]

    def describe(self, symbol: Symbol, compact: bool) -> str:
        """The text of a tooltip."""
        if isinstance(symbol, CalleeSymbol):
            return f"Click to open {symbol.name}"
        line = self._lines[symbol.lines.start]
        if self._function.dialect == "tvmscript":
            kind = type_of(symbol.name, line)
        else:
            found = re.search(re.escape(symbol.name) + _TORCHSCRIPT_TYPE, line)
            kind = found[1] if found else ""
        if compact:
            kind = CompactForm(self._function).line(kind).text
        heading = f"{symbol.name}: {kind}" if kind else symbol.name
        return f"{heading}\nBound on line {symbol.lines.start + 1:,}"

    def _callee(self, identifier: str, functions: Container[str]) -> CalleeSymbol | None:
        name = dict(self._function.global_names).get(identifier, identifier)
        return CalleeSymbol(name) if name in functions else None

    def _variable(self, name: str, number: int, naming: NamingRules) -> VariableSymbol | None:
        lines = self._lines

        def binds(line: str) -> bool:
            size = _SYMBOLIC_SIZE.match(line)
            return name in ([size[1]] if size else naming.bound(line))

        def first_binding(numbers: range) -> int | None:
            return next((n for n in numbers if name in lines[n] and binds(lines[n])), None)

        home = first_binding(range(min(number, len(lines) - 1), -1, -1))
        if home is None:
            return None
        end = first_binding(range(number + 1, len(lines)))
        return VariableSymbol(name, range(home, end or len(lines)))
