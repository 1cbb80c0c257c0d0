"""What each `metadata[...]` in a printed function refers to."""

import re
from functools import lru_cache

from workbench.model.ir import Constant, Function

REFERENCE = r'metadata\["[\w.]+"\]\[\d+\]'
_RELAX_CONSTANT = re.compile(r'metadata\["[\w.]+Const(?:ant)?"\]\[(\d+)\]')
_ATTRIBUTES = re.compile(r"^ *[RT]\.func_attr\(.*", re.MULTILINE)


@lru_cache(maxsize=8)
def by_reference(function: Function) -> dict[str, Constant]:
    """Map each `metadata[...]` reference to its value, leaving out those that were not recorded."""
    if any(constant.reference for constant in function.constants):
        return {constant.reference: constant for constant in function.constants}
    # Older run files list only the Relax constants of the body, in the order of first use.
    body = _ATTRIBUTES.sub("", function.text)
    numbers = {found[0]: int(found[1]) for found in _RELAX_CONSTANT.finditer(body)}
    if any(map(_RELAX_CONSTANT.search, _ATTRIBUTES.findall(function.text))):
        return dict(zip(numbers, function.constants, strict=False))
    known = len(function.constants)
    return {reference: function.constants[n] for reference, n in numbers.items() if n < known}
