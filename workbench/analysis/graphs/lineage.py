"""Follows a node from snapshot to snapshot, forward and back."""

from msgspec import Struct

from workbench.analysis.graphs.matching import Side, match
from workbench.analysis.graphs.modules import Module
from workbench.model.graph import Graph, Node


class Holder(Struct, frozen=True):
    """A node that is the one followed, holds it, or is a part of it.

    `kernel` says that it calls one. `inside` is the line of its callee at which the followed op
    stands, where that is known.
    """

    index: int
    node: Node
    sure: bool
    kernel: bool = False
    inside: int | None = None


_Found = dict[int, tuple[bool, int | None]]
"""By node: whether the match is sure, and the line inside the node's callee."""


def trace(modules: list[Module], start: int, function: str, index: int) -> list[list[Holder]]:
    """For each module, what stands for node `index` of the function in `modules[start]`.

    Doubt is handed on: whatever follows from an unsure match is unsure.
    """
    found: dict[int, _Found] = {start: {index: (True, None)}}
    for step, stop in ((1, len(modules)), (-1, -1)):
        for here in range(start + step, stop, step):
            found[here] = _step(modules, here - step, here, function, found[here - step])
    trail: list[list[Holder]] = []
    blocks: set[str] = set()
    for here, module in enumerate(modules):
        trail.append([])
        for site, (sure, inside) in sorted(found[here].items()):
            node = module.graph(function).nodes[site]
            callee = module.legible(node.callee)
            if callee.form == "loops":
                # Block names are all that a kernel keeps of the kernels that it was fused from.
                if not blocks and len(found[here]) == 1:
                    blocks = {inner.name for inner in callee.nodes if inner.kind == "block"} - {""}
                inside = _line_of(callee, blocks)
            trail[-1].append(Holder(site, node, sure, callee.form == "loops", inside))
    return trail


def _line_of(kernel: Graph, blocks: set[str]) -> int | None:
    lines = [node.line for node in kernel.nodes if node.kind == "block" and node.name in blocks]
    return lines[-1] if lines else None


def _step(modules: list[Module], source: int, target: int, function: str, known: _Found) -> _Found:
    if not known or modules[source].digest(function) == modules[target].digest(function):
        return known
    old, new = match(modules[min(source, target)], modules[max(source, target)], function)
    ours, theirs = (old, new) if source < target else (new, old)
    found: _Found = {}
    for index, atom in enumerate(ours.atoms):
        if atom.site in known and not atom.incidental:
            was_sure, line = known[atom.site]
            if atom.inlined and line and line != atom.node.line:
                continue
            if counterpart := ours.partners.get(index) or _stand_in(ours, theirs, index):
                other, sure = counterpart
                heir = theirs.atoms[other]
                inside = heir.node.line if heir.inlined and heir.site not in found else None
                sure = was_sure and sure and found.get(heir.site, (True,))[0]
                found[heir.site] = sure, inside
    return found


def _stand_in(ours: Side, theirs: Side, index: int) -> tuple[int, bool] | None:
    """A guess for an atom with no partner: what took its place in the nearest user that has one,
    as a folded constant or a twin does, or else that user itself.
    """
    seen, queue = {index}, [index]
    for lost in queue:
        for user, slot in ours.users[lost]:
            if user in ours.partners and slot < ours.atoms[user].arity:
                heir = ours.partners[user][0]
                operands = theirs.atoms[heir].operands
                if len(operands) == ours.atoms[user].arity:
                    taken = operands[slot]
                    twin = theirs.traits[taken].what == ours.traits[lost].what
                    heir = taken if twin or taken not in theirs.partners else heir
                return heir, False
            if user not in seen and slot < ours.atoms[user].arity:
                seen.add(user)
                queue.append(user)
    return None
