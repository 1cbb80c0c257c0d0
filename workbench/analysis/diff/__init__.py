"""How two versions of a function differ, once renumbered variables and constants are set aside.

`naming` knows the syntax, and `normalizing` finds each line's shape and variables with it.
`alignment` matches lines of equal shape, `pairing` sets the edited ones opposite each other, and
`functions` then checks every operand. `long_functions` has shortcuts past all that. `rows`, `words`
and `finding` serve any display.
"""
