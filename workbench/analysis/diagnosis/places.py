"""Where in the printed IR a compiler's message points."""

import re
from collections.abc import Iterator

from workbench.model.diagnosis import MessageLocation
from workbench.model.ir import Snapshot

_UNDERLINED = re.compile(r"^(?:\s*\d+ \|)?(.+)\n[\s|]*\^+", re.MULTILINE)
_CALL = re.compile(r"\b[A-Za-z_][\w.]*\([^()\n]*\)")
_VARIABLE = re.compile(r"\b(?:[Vv]ar(?:iable)?|DataflowVar|[Bb]uffer|[Bb]lock) [`'\"]?(\w+)")
_NAME = re.compile(r"[\w.]+")


def place_of(message: str, snapshot: Snapshot, after: bool) -> MessageLocation | None:
    """Find the line that a message is about.

    Messages have no positions, so this searches for the code and the variables that they quote.
    """
    words = _NAME.findall(message)
    named = [word for word in reversed(words) if word in snapshot]
    order = dict.fromkeys([*named, *snapshot])
    for pattern, last in _patterns(message):
        for name in list(order)[: 1 if named else None]:
            lines = enumerate(snapshot[name].text.splitlines(), 1)
            if hits := [number for number, line in lines if re.search(pattern, line)]:
                return MessageLocation(name, hits[-1 if last else 0], after)
    return MessageLocation(named[0], None, after) if named else None


def place_of_variable(variable: str, snapshot: Snapshot) -> MessageLocation:
    """Find a variable's binding in an imported model.

    Importers bind the model's result last, under another name.
    """
    lines = snapshot["main"].text.splitlines()
    bindings = {
        found[1]: number
        for number, line in enumerate(lines, 1)
        if (found := re.match(r"\s+(\w+): .* = ", line))
    }
    line = bindings.get(variable) or max(bindings.values(), default=None)
    return MessageLocation("main", line, after=False)


def _patterns(message: str) -> Iterator[tuple[str, bool]]:
    """The patterns to search for, best first, each with whether to take its last match or its
    first.
    """
    for code in (*_UNDERLINED.findall(message), *_CALL.findall(message)):
        yield re.escape(code.strip()), False
    for variable in _VARIABLE.findall(message):
        yield rf"(?<![\w.]){re.escape(variable)}\b", "not defined" in message
