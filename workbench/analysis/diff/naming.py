"""All that a diff knows of an IR's syntax. Without it, text is compared as it stands."""

import importlib
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from workbench.members import names_in
from workbench.model.ir import Constant, Function

_DIALECTS = "workbench.analysis.dialects"


def _by_index(function: Function) -> dict[str, Constant]:
    return {str(index): constant for index, constant in enumerate(function.constants)}


class NamingRules(NamedTuple):
    """The rules by which a dialect names variables and refers to constants.

    A dialect's package offers them as `naming.NAMING`. The dialect's blocks are indented, and a
    line that opens one ends in a colon.

    `word` has one group, and finds whatever may be a variable. It also takes in string literals
    and references to constants whole, so that nothing is looked for inside them. `bound` gives the
    names that a line binds. The group of `constant` is a key of what `constants` gives.
    """

    word: re.Pattern[str]
    bound: Callable[[str], list[str]]
    constant: re.Pattern[str]
    constants: Callable[[Function], Mapping[str, Constant]] = _by_index


@lru_cache
def naming_of(dialect: str) -> NamingRules | None:
    if dialect not in names_in(_DIALECTS):
        return None
    try:
        naming: NamingRules = importlib.import_module(f"{_DIALECTS}.{dialect}.naming").NAMING
    except ModuleNotFoundError:
        return None
    return naming
