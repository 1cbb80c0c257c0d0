"""Which variable of the old function is which of the new."""

from collections import Counter
from itertools import chain

from workbench.analysis.diff.alignment import Stretch
from workbench.analysis.diff.reading import Reading

_SAME_USE = 0.6
_AS_MANY_USES = 0.15
_SAME_NAME = 0.05


class Counterparts:
    """A one-to-one match that grows as lines are set opposite each other, from the top down.

    Variables match by where they are bound, never just by where they are used, so that a changed
    operand cannot pass for a renaming.
    """

    def __init__(self, old: Reading, new: Reading, stretches: list[Stretch]) -> None:
        self._old, self._new = old, new
        self._forward: dict[int, int] = {}
        self._taken: set[int] = set()
        self._old_uses = Counter(chain.from_iterable(old.slots))
        self._new_uses = Counter(chain.from_iterable(new.slots))
        self._used_alike: set[tuple[int, int]] = set()
        for i, j, length in stretches:
            for these, those in zip(
                old.slots[i : i + length], new.slots[j : j + length], strict=True
            ):
                self._used_alike.update(zip(these, those, strict=False))

    def kinship(self, i: int, j: int) -> float:
        """What speaks for pairing two lines, apart from their text: how their results are used."""
        old, new = self._old, self._new
        if not (old.bound[i] and new.bound[j]):
            return 0.0
        u, v = old.bound[i][0], new.bound[j][0]
        return (
            _SAME_USE * ((u, v) in self._used_alike)
            + _AS_MANY_USES * (self._old_uses[u] == self._new_uses[v])
            + _SAME_NAME * (old.names[u] == new.names[v])
        )

    def agree(self, i: int, j: int) -> bool:
        """Match what two opposite lines bind, and say whether they then read the same."""
        old, new, forward = self._old, self._new, self._forward
        alike = old.shapes[i] == new.shapes[j]
        these, those = old.bound[i], new.bound[j]
        if not alike and len(these) + len(those) > 2:
            named = {new.names[v]: v for v in those}
            for u in these:
                if old.names[u] in named:
                    self._link(u, named[old.names[u]])
            rest = (
                [u for u in these if u not in forward],
                [v for v in those if v not in self._taken],
            )
            for u, v in zip(*rest, strict=True) if len(rest[0]) == len(rest[1]) else ():
                self._link(u, v)
        elif len(these) == len(those):
            forward.update(zip(these, those, strict=True))
            self._taken.update(those)
        if alike and [forward.get(u) for u in old.slots[i]] != new.slots[j]:
            return self._moved(i, j)
        return alike

    def aliases(self, i: int, j: int) -> dict[str, str]:
        """The new name of each variable on old line `i` that has one; "" if line `j` lacks it."""
        old, new = self._old, self._new
        present = set(new.slots[j])
        found = ((old.names[u], self._forward.get(u, -1)) for u in old.slots[i])
        named = ((name, new.names[v] if v in present else "") for name, v in found)
        return {name: alias for name, alias in named if name != alias}

    def _moved(self, i: int, j: int) -> bool:
        """Whether the operands that differ are only bound elsewhere now, in the same way."""
        old, new, forward = self._old, self._new, self._forward
        waiting = [(i, j)]
        trial: dict[int, int] = {}
        tried: set[int] = set()
        while waiting:
            i, j = waiting.pop()
            if old.shapes[i] != new.shapes[j] or len(old.slots[i]) != len(new.slots[j]):
                return False
            for u, v in zip(old.slots[i], new.slots[j], strict=True):
                if forward.get(u, trial.get(u)) == v:
                    continue
                if u in forward or u in trial or v in self._taken or v in tried:
                    return False
                trial[u] = v
                tried.add(v)
                waiting.append((old.homes[u], new.homes[v]))
        forward.update(trial)
        self._taken |= tried
        return True

    def _link(self, u: int, v: int) -> None:
        self._forward[u] = v
        self._taken.add(v)
