"""The syntax rules that a diff needs from a dialect.

Without them, lines are compared as plain text.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from workbench.model.ir import Constant, Function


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
