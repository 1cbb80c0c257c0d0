"""What the Builder composes: a tree of scopes and statements, as plain data."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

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


class Node(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """`fields` hold what the user typed, right or wrong. They are checked when it is built."""

    kind: Kind
    fields: dict[str, str] = {}
    children: "tuple[Node, ...]" = ()


def walk(node: Node, place: Place = ()) -> Iterator[tuple[Place, Node]]:
    """The node and all below it, parents first."""
    yield place, node
    for index, child in enumerate(node.children):
        yield from walk(child, (*place, index))


def depth(node: Node) -> int:
    return max(len(place) for place, _ in walk(node))
