"""How TVMScript names variables and refers to constants, for diffs."""

import re

from workbench.analysis.dialects.tvmscript.constants import REFERENCE, by_reference
from workbench.analysis.diff.naming import NamingRules

_STRING = r'"(?:[^"\\]++|\\.)*+"'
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


NAMING = NamingRules(
    word=re.compile(f"({REFERENCE}|{_STRING}|{_NAME})"),
    bound=_bound,
    constant=re.compile(f"({REFERENCE})"),
    constants=by_reference,
)
