"""Edits of a blueprint. A new node starts from what is in scope, so that it builds as it is."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, count

from workbench.model.builder import blueprint, scopes
from workbench.model.builder.blueprint import BlueprintNode, Kind, Place
from workbench.model.builder.scopes import SPECS, Variable


def additions(root: BlueprintNode, selected: Place) -> list[tuple[Kind, Place]]:
    """What can be added at the selection, and where each would go.

    That is at the end of a selected scope, or after a selected statement, but in its rank.
    """
    is_scope = bool(SPECS[blueprint.at(root, selected).kind].holds)
    parent = selected if is_scope else selected[:-1]
    ranks = [SPECS[child.kind].rank for child in blueprint.at(root, parent).children]
    wanted = len(ranks) if is_scope else selected[-1] + 1

    def index(rank: int) -> int:
        return min(max(wanted, sum(r < rank for r in ranks)), sum(r <= rank for r in ranks))

    return [(kind, (*parent, index(SPECS[kind].rank))) for kind in scopes.offered(root, parent)]


def added(root: BlueprintNode, kind: Kind, place: Place) -> BlueprintNode:
    blank = blueprint.spliced(root, place, 0, BlueprintNode(kind))
    return blueprint.spliced(blank, place, 1, _fresh(blank, kind, place))


def with_text(root: BlueprintNode, place: Place, name: str, text: str) -> BlueprintNode:
    """Set a field. If that renames something to an unused name, its uses are renamed too."""
    node, edited = blueprint.at(root, place), blueprint.with_field(root, place, name, text)
    if name not in ("name", "variables"):
        return edited
    old, new = node.items(name), blueprint.at(edited, place).items(name)
    changed = [(a, b) for a, b in zip(old, new, strict=False) if a != b]
    if len(old) != len(new) or len(changed) != 1:
        return edited
    [(was, now)] = changed
    if not now.isidentifier() or now in _names_around(root, place):
        return edited
    use = re.compile(rf"""(?<![\w.'"]){re.escape(was)}(?![\w('"]|\s*=[^=])""")
    for there, user in blueprint.walk(root):
        for field in SPECS[user.kind].fields:
            if use.search(user.get(field.name)):
                meant = scopes.usable(root, there, field).get(was)
                if meant and meant.node is node and (len(place) == 1 or there[0] == place[0]):
                    respelled = use.sub(now, user.get(field.name))
                    edited = blueprint.with_field(edited, there, field.name, respelled)
    return edited


def _names_around(root: BlueprintNode, place: Place) -> set[str]:
    """The names of the module's functions, or of everything in the function that `place` is in."""
    inside = (node for _, node in blueprint.walk(root.children[place[0]]))
    nodes = root.children if len(place) == 1 else inside
    return {name for node in nodes for name in (*node.items("name"), *node.items("variables"))}


def neighbour(root: BlueprintNode, place: Place, step: int) -> Place | None:
    """The sibling that a node may swap with."""
    if not place:
        return None
    siblings, other = blueprint.at(root, place[:-1]).children, place[-1] + step
    if not 0 <= other < len(siblings):
        return None
    same_rank = SPECS[siblings[other].kind].rank == SPECS[siblings[place[-1]].kind].rank
    return (*place[:-1], other) if same_rank else None


def swapped(root: BlueprintNode, a: Place, b: Place) -> BlueprintNode:
    first, second = sorted((a, b))
    return blueprint.spliced(root, first, 2, blueprint.at(root, second), blueprint.at(root, first))


def _fresh(root: BlueprintNode, kind: Kind, place: Place) -> BlueprintNode:
    scope = scopes.variables(root, place)
    taken = _names_around(root, place)

    def having(*roles: scopes.Role) -> list[Variable]:
        return [variable for variable in scope.values() if variable.role in roles]

    def unused(names: Iterable[str], stem: str) -> str:
        name = next(n for n in chain(names, (f"{stem}{i}" for i in count(1))) if n not in taken)
        taken.add(name)
        return name

    def axes(loops: list[Variable]) -> Iterator[BlueprintNode]:
        for loop in loops:
            yield BlueprintNode(
                "axis", {"name": unused([f"v{loop.name}"], "v"), "value": loop.name}
            )

    values, buffers, indexes = having("value"), having("buffer"), having("loop", "axis")
    sizes = next((v.node.items("shape") for v in values[:1] + buffers[-1:]), []) or ["4", "4"]
    shape = ", ".join(sizes)
    match kind:
        case "function":
            fields = {"name": unused(["main"], "function")}
        case "prim_func" | "block":
            fields = {"name": unused([], "kernel" if kind == "prim_func" else "block")}
            return BlueprintNode(kind, fields, tuple(axes(having("loop"))))
        case "tensor":
            fields = {"name": unused("xyzw", "x"), "shape": shape}
        case "buffer" | "alloc":
            fields = {"name": unused("ABCD", "B"), "shape": shape}
        case "op":
            last = values[-1].name if values else "const(1.0)"
            fields = {"name": unused([], "lv"), "op": "nn.relu", "arguments": last}
        case "call_tir":
            callee = [*scopes.kernels(root).values()][-1]
            inputs = sum(child.kind == "buffer" for child in callee.node.children) - 1
            arguments = ", ".join(value.name for value in values[::-1][:inputs][::-1])
            fields = {"name": unused([], "lv"), "function": callee.name, "arguments": arguments}
        case "loop":
            extents = sizes[len(indexes) :] or ["4"]
            names = ", ".join(unused("ijk", "i") for _ in extents)
            fields = {"variables": names, "extents": ", ".join(extents)}
        case "axis":
            bound = {sibling.get("value") for sibling in blueprint.at(root, place[:-1]).children}
            free = [variable for variable in having("loop") if variable.name not in bound]
            return next(
                axes(free),
                BlueprintNode(kind, {"name": unused([], "v"), "value": "0", "extent": "1"}),
            )
        case "store" if buffers:
            rank = len(buffers[-1].node.items("shape"))
            spatial = [index.name for index in indexes if index.node.get("kind") != "reduce"]
            at = ", ".join([*spatial, *["0"] * rank][:rank])
            fields = {"buffer": buffers[-1].name, "indices": at, "value": "0"}
        case _:
            fields = {}
    return BlueprintNode(kind, fields)


def _node(kind: Kind, /, *children: BlueprintNode, **fields: str) -> BlueprintNode:
    return BlueprintNode(kind, fields, children)


_MATMUL = _node(
    "prim_func",
    _node("buffer", name="A", shape="32, 16"),
    _node("buffer", name="B", shape="16, 8"),
    _node("buffer", name="C", shape="32, 8"),
    _node(
        "loop",
        _node(
            "block",
            _node("axis", name="vi", value="i"),
            _node("axis", name="vj", value="j"),
            _node("axis", name="vk", value="k", kind="reduce"),
            _node("init", _node("store", buffer="C", indices="vi, vj", value="0")),
            _node("store", buffer="C", indices="vi, vj", value="C[vi, vj] + A[vi, vk] * B[vk, vj]"),
            name="product",
        ),
        variables="i, j, k",
        extents="32, 8, 16",
    ),
    name="matmul",
)

_MLP = _node(
    "function",
    _node("tensor", name="x", shape="4, 16"),
    _node("tensor", name="w1", shape="16, 32"),
    _node("tensor", name="b1", shape="32"),
    _node("tensor", name="w2", shape="32, 10"),
    _node("tensor", name="b2", shape="10"),
    _node(
        "dataflow",
        _node("op", name="product1", op="matmul", arguments="x, w1"),
        _node("op", name="layer1", op="add", arguments="product1, b1"),
        _node("op", name="hidden", op="nn.relu", arguments="layer1"),
        _node("op", name="product2", op="matmul", arguments="hidden, w2"),
        _node("op", name="logits", op="add", arguments="product2, b2"),
    ),
    name="main",
)

STARTS = {
    "Empty module": _node("module"),
    "Matmul in TIR": _node("module", _MATMUL),
    "Two-layer MLP in Relax": _node("module", _MLP),
}
