"""How TVMScript names variables and refers to constants, for diffs."""

import re

from workbench.analysis.diff.naming import Naming

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_CONSTANT = r'metadata\["ir\.GenericConst"\]\[(%s\d+)\]'
_NAME = r"(?<![\w.])(?![RTI]\.)[^\W\d]\w*+(?!=[^=])"
_NAMES = r"(\w++(?:, \w++)*+)"
# `n = T.int64()` declares a size that the signature has named in quotes, so its name matters.
_BINDING = re.compile(rf" *+(?:for {_NAMES} in |{_NAMES}(?:: | = (?!T\.u?int\d+\(\)$)))")
_ALIASES = re.compile(rf" as \(?{_NAMES}\)?:$")
_PARAMETER = re.compile(rf"{_STRING}|\b(\w++): ")


def _bound(line: str) -> list[str]:
    found = _BINDING.match(line)
    if not found and line.endswith(":"):
        if line.lstrip().startswith("def "):
            return [name for name in _PARAMETER.findall(line) if name]
        found = _ALIASES.search(line)
    return found[found.lastindex or 0].split(", ") if found else []


NAMING = Naming(
    re.compile(f"({_CONSTANT % '?:'}|{_STRING}|{_NAME})"), _bound, re.compile(_CONSTANT % "")
)
