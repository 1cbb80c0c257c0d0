"""What each numbered variable of a long function, such as `lv12`, is now called."""

from bisect import bisect_left
from string import digits

from msgspec import Struct

MAX_DIGITS = 8
PER_STEM = 10 ** (MAX_DIGITS + 1)
"""A variable's key is its stem's index times this, plus 0 for no number, or its number plus 1."""


class Renumbering(Struct, frozen=True):
    """The new key of each numbered variable, or -1 if it has gone. `old` is sorted."""

    stems: list[str]
    old: list[int]
    new: list[int]

    def new_name(self, name: str) -> str:
        """The variable's new name: "" if it was removed, and `name` itself for any other word."""
        stem = name.rstrip(digits)
        number = name[len(stem) :]
        if stem not in self.stems or len(number) > MAX_DIGITS:
            return name
        key = self.stems.index(stem) * PER_STEM + (int(number) + 1 if number else 0)
        place = bisect_left(self.old, key)
        if self.old[place : place + 1] != [key]:
            return name
        if self.new[place] < 0:
            return ""
        index, code = divmod(self.new[place], PER_STEM)
        return f"{self.stems[index]}{code - 1 if code else ''}"
