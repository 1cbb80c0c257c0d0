"""A function, or a module's calls, as nodes. Nothing here belongs to one compiler."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

Form = Literal["dataflow", "loops", "calls"]
"""Values that flow between ops; a kernel's tree of loops and blocks; or functions and calls."""

Kind = Literal[
    "input",
    "output",
    "constant",
    "buffer",
    "op",
    "call",
    "branch",
    "loop",
    "block",
    "statement",
    "function",
    "alias",
    "bookkeeping",
]
"""An `alias` hands its operand on. `bookkeeping` allocates, frees or checks."""

Relation = Literal["data", "holds", "reads", "writes", "calls"]


class GraphNode(Struct, frozen=True, array_like=True, gc=False):
    """A node of a function's graph.

    `op` says what it does, and `name` is the value that it binds. `line` counts from 1.

    Nodes refer to each other by index. `operands` are the values that it takes, the buffers that
    it reads, or a function's callers; `parent` is the loop, block or branch that it stands in.
    `attributes` is the text of its other arguments, or what identifies a constant's value.
    `callee` may name something outside the module.
    """

    kind: Kind
    op: str
    line: int = 0
    name: str = ""
    type: str = ""
    attributes: str = ""
    callee: str = ""
    parent: int | None = None
    operands: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()

    @property
    def title(self) -> str:
        return self.callee or self.op

    @property
    def item(self) -> int | None:
        """In every dialect the op `tuple` packs its operands, and `item N` takes one out."""
        word, _, number = self.op.partition(" ")
        return int(number) if word == "item" and number.isdecimal() else None


class Graph(Struct, frozen=True):
    """The graph of a function, or of the calls in a module.

    Nodes are in the order of the text, so outside a call graph each refers to earlier ones.
    """

    form: Form
    nodes: list[GraphNode]

    def edges(self) -> Iterator[tuple[int, int, Relation]]:
        """Each source, target and relation once."""
        relation = _OPERANDS[self.form]
        for index, node in enumerate(self.nodes):
            if node.parent is not None:
                yield node.parent, index, "holds"
            for operand in dict.fromkeys(node.operands):
                yield operand, index, relation
            for buffer in node.writes:
                yield index, buffer, "writes"

    def at_line(self, line: int) -> int | None:
        """The last node that this line of the text defines, or else the nearest one above."""
        above = [(node.line, i) for i, node in enumerate(self.nodes) if 0 < node.line <= line]
        return max(above)[1] if above else None


_OPERANDS: dict[Form, Relation] = {"dataflow": "data", "loops": "reads", "calls": "calls"}
