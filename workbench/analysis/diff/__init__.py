"""Diffs two versions of a function, ignoring renumbered variables and constants.

`naming` describes a dialect's syntax, and `normalizing` uses it to split each line into its shape
and its variables. `alignment` matches lines of equal shape, `pairing` pairs the edited lines, and
`functions` then checks every operand. `long_functions` has shortcuts for very long functions.
`rows`, `words` and `finding` prepare a diff for display and search.
"""
