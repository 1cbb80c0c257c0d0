"""What the Builder composes: a tree of scopes and statements, as plain data."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

COMPOSING = "compose modules in the Builder"

MAX_DEPTH = 16
"""Each scope is exported as a `with` statement, and Python nests only 20 of those."""

Kind = Literal[
    "module",
    "function",
    "tensor",
    "dataflow",
    "op",
    "call_tir",
    "prim_func",
    "buffer",
    "alloc",
    "loop",
    "block",
    "axis",
    "init",
    "store",
]

Place = tuple[int, ...]
"""The indexes that lead from the module to a node."""


class BlueprintNode(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A scope or a statement of a blueprint.

    `fields` hold what the user typed, right or wrong. They are checked when it is built.
    """

    kind: Kind
    fields: dict[str, str] = {}
    children: "tuple[BlueprintNode, ...]" = ()

    def get(self, field: str) -> str:
        return self.fields.get(field, "").strip()

    def items(self, field: str) -> list[str]:
        """The items of a field that lists names or sizes, with or without brackets."""
        return self.get(field).strip("()[]").replace(",", " ").split()


def walk(node: BlueprintNode, place: Place = ()) -> Iterator[tuple[Place, BlueprintNode]]:
    """The node and all below it, parents first."""
    yield place, node
    for index, child in enumerate(node.children):
        yield from walk(child, (*place, index))


def depth(node: BlueprintNode) -> int:
    return max(len(place) for place, _ in walk(node))


def lineage(root: BlueprintNode, place: Place) -> list[BlueprintNode]:
    """The nodes from the module down to `place`, or as far as that leads."""
    nodes = [root]
    for index in place:
        if index >= len(nodes[-1].children):
            break
        nodes.append(nodes[-1].children[index])
    return nodes


def at(root: BlueprintNode, place: Place) -> BlueprintNode:
    return lineage(root, place)[-1]


def spliced(root: BlueprintNode, place: Place, count: int, *nodes: BlueprintNode) -> BlueprintNode:
    """The tree with `count` siblings, from `place` on, replaced by `nodes`."""
    index, children = place[0], root.children
    if len(place) > 1:
        count, nodes = 1, (spliced(children[index], place[1:], count, *nodes),)
    return replace(root, children=(*children[:index], *nodes, *children[index + count :]))


def with_field(root: BlueprintNode, place: Place, name: str, text: str) -> BlueprintNode:
    node = at(root, place)
    fields = {key: value for key, value in (node.fields | {name: text}).items() if value}
    return spliced(root, place, 1, replace(node, fields=fields))


class BlueprintPreview(Struct, frozen=True):
    """The module that a blueprint builds, as printed IR and as the program that builds it.

    Where it cannot be built, `fault` says why and `place` says where.
    """

    text: str = ""
    program: str = ""
    fault: str | None = None
    place: Place = ()
