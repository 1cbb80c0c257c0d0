"""Checks whether a line is still nested in the same blocks."""

from workbench.analysis.diff.normalizing import NormalizedFunction


class NestingTracker:
    """A tracker of the blocks that enclose each line on the two sides of a diff.

    Taking a block away, or putting one around, shows on the line that opens it and not on its
    whole body. A line that enters or leaves a block which both sides have is a change.

    Give it the opposite lines from the top down. `shifted` says that the difference in indentation
    between the last two is not what it was between the two before.
    """

    def __init__(self, old: NormalizedFunction, new: NormalizedFunction) -> None:
        self.shifted = False
        self._old, self._new = old, new
        self._shift = 0
        self._forward = {-1: -1}
        self._taken = {-1}

    def agree(self, i: int, j: int) -> bool:
        old, new = self._old, self._new
        shift = new.indents[j] - old.indents[i]
        self.shifted, self._shift = shift != self._shift, shift
        if old.shapes[i].endswith(":") == new.shapes[j].endswith(":"):
            self._forward[i] = j
            self._taken.add(j)
        i, j = old.parents[i], new.parents[j]
        while i not in self._forward:
            i = old.parents[i]
        while j not in self._taken:
            j = new.parents[j]
        return self._forward[i] == j
