"""How a printed TorchScript graph names values and refers to constants, for diffs."""

import re

from workbench.analysis.diff.naming import NamingRules

STRING = r'"(?:[^"\\]++|\\.)*+"'
VALUE = r"%[^\s,()]++"
_CONSTANT = re.compile(r"(?<=# )constant (\d+)$", re.MULTILINE)
_DECLARED = re.compile(rf"({VALUE}) : ")


def _bound(line: str) -> list[str]:
    return _DECLARED.findall(line.partition(" = ")[0])


NAMING = NamingRules(re.compile(f"({STRING}|{VALUE})"), _bound, _CONSTANT)
