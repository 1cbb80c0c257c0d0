"""The rules of TVM's GraphPartitioner, applied only to learn which of them refuses a binding.

TVM tries to merge each binding, and everything on the way, into its post-dominator: the first
binding that all of its uses lead to. What really fused is never taken from here.
"""

from typing import Literal, NamedTuple

from workbench.analysis.dialects.tvmscript.bindings import RelaxBinding
from workbench.analysis.fusion.patterns import PatternKind


class FusionRefusal(NamedTuple):
    """The rule that kept a binding from its post-dominator, `sink`.

    `anchor` is the out-elementwise-fusable call of the binding's group, if it has one. `blocker`
    is the binding on the way whose kind does not fit, and `blocker_anchor` that of its group.
    `size` is how many bindings the group would have had.
    """

    rule: Literal["no-post-dominator", "pattern", "depth"]
    sink: int | None = None
    anchor: int | None = None
    blocker: int | None = None
    blocker_anchor: int | None = None
    size: int = 0


def may_fuse(source: PatternKind, user: PatternKind, is_sink: bool = True) -> bool:
    """Whether a group of the kind `source` may take in a later binding of the kind `user`."""
    if source == PatternKind.OUT_ELEMENTWISE_FUSABLE:
        return user == PatternKind.ELEMENTWISE
    if source <= PatternKind.BROADCAST:
        return user <= (PatternKind.REDUCTION if is_sink else PatternKind.INJECTIVE)
    return source in (PatternKind.INJECTIVE, PatternKind.TUPLE) and user <= PatternKind.INJECTIVE


class RulePartition:
    """The groups that FuseOps's rules give for a function, and the refusal of each last binding."""

    def __init__(self, bindings: list[RelaxBinding], kinds: list[PatternKind], limit: int) -> None:
        self.kinds, self._limit = kinds, limit
        self.refusals: dict[int, FusionRefusal] = {}
        self.users: list[list[int]] = [[] for _ in bindings]
        for index, binding in enumerate(bindings):
            # TVM records no edge into a match_cast.
            for source in binding.variables if binding.kind != "match_cast" else ():
                self.users[source].append(index)
        self._parents = list(range(len(bindings)))
        self._sizes = [1] * len(bindings)
        self._anchors = {
            i: i for i, kind in enumerate(kinds) if kind == PatternKind.OUT_ELEMENTWISE_FUSABLE
        }
        sinks = self._post_dominators(bindings)
        for phase in (0, 1):
            for index, sink in enumerate(sinks):
                self._try(index, sink, phase)

    def root(self, index: int) -> int:
        """The last binding of the group."""
        while self._parents[index] != index:
            self._parents[index] = self._parents[self._parents[index]]
            index = self._parents[index]
        return index

    def _post_dominators(self, bindings: list[RelaxBinding]) -> list[int | None]:
        sinks: list[int | None] = [None] * len(bindings)
        for index in reversed(range(len(bindings))):
            binding, users = bindings[index], self.users[index]
            if users and binding.in_dataflow and not binding.is_block_output:
                sink: int | None = users[0]
                other: int | None
                for other in users[1:]:
                    while sink is not None and other is not None and sink != other:
                        if sink < other:
                            sink = sinks[sink]
                        else:
                            other = sinks[other]
                    sink = sink if sink == other else None
                sinks[index] = sink
        return sinks

    def _try(self, index: int, sink: int | None, phase: int) -> None:
        anchor = self._anchors.get(index)
        kind = self.kinds[index] if anchor is None else PatternKind.OUT_ELEMENTWISE_FUSABLE
        if sink is None:
            self.refusals[index] = FusionRefusal("no-post-dominator", anchor=anchor)
            return
        # Injective ops wait for the second phase, so that a convolution takes its users first.
        waits = phase == 0 and kind in (PatternKind.INJECTIVE, PatternKind.TUPLE)
        if waits or (phase == 1 and anchor is not None) or self.root(index) == self.root(sink):
            return
        path, seen = [index], {index}
        for member in path:
            for user in self.users[member]:
                if user in seen:
                    continue
                if not self._admits(kind, user, is_sink=user == sink):
                    theirs = self._anchors.get(self.root(user))
                    self.refusals[index] = FusionRefusal("pattern", sink, anchor, user, theirs)
                    return
                seen.add(user)
                if user != sink:
                    path.append(user)
        size = self._sizes[self.root(sink)] + sum(self._sizes[member] for member in path)
        if size > self._limit:
            self.refusals[index] = FusionRefusal("depth", sink, anchor, size=size)
            return
        for member in path:
            self._merge(self.root(member), self.root(sink))

    def _admits(self, kind: PatternKind, user: int, is_sink: bool) -> bool:
        """TVM looks at the user's own kind, and at the kind of the group that it is in by now."""
        root = self.root(user)
        if not may_fuse(kind, self.kinds[user], is_sink):
            return False
        if root in self._anchors:
            return is_sink and kind <= PatternKind.BROADCAST
        if kind == PatternKind.OUT_ELEMENTWISE_FUSABLE:
            return self.kinds[root] <= PatternKind.BROADCAST
        return may_fuse(kind, self.kinds[root], is_sink)

    def _merge(self, child: int, parent: int) -> None:
        if child != parent:
            self._parents[child] = parent
            self._sizes[parent] += self._sizes[child]
            if child in self._anchors:
                self._anchors[parent] = self._anchors[child]
