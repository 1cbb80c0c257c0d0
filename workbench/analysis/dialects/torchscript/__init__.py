"""A TorchScript graph as dataflow, with the blocks of branches and loops nested in their nodes.

Plain constants would join almost every op to every other, so they are shown as attributes.
"""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from workbench.analysis.dialects.torchscript.lines import Block, Statement, parse
from workbench.model.graph import Graph, GraphNode, Kind
from workbench.model.ir import Constant, Function

_KINDS: dict[str, Kind] = {
    "prim::If": "branch",
    "prim::Loop": "loop",
    "prim::GetAttr": "bookkeeping",
}


def read(function: Function) -> Graph:
    reader = _GraphReader(function.constants)
    root = parse(function.text)
    reader.block(root, None)
    reader.add(GraphNode("output", "return", root.end), root.results)
    return Graph("dataflow", reader.nodes)


class _GraphReader:
    """A reader that turns the statements of a printed graph into dataflow nodes."""

    def __init__(self, constants: Sequence[Constant]) -> None:
        self.nodes: list[GraphNode] = []
        self._constants = constants
        self._values: dict[str, int] = {}
        self._literals: dict[str, GraphNode] = {}

    def add(self, node: GraphNode, operands: Sequence[str] = ()) -> int:
        """A call takes even its literals as nodes, so that they line up with its parameters."""
        taken, spelled = list(node.operands), [node.attributes] if node.attributes else []
        for name in operands:
            if name in self._values:
                taken.append(self._values[name])
            elif name in self._literals and node.kind in ("call", "output"):
                taken.append(self.add(replace(self._literals[name], parent=node.parent)))
            elif name in self._literals:
                spelled.append(self._literals[name].attributes)
        if node.kind == "output" and len(taken) == 1:
            node = replace(node, type=self.nodes[taken[0]].type)
        self.nodes.append(replace(node, operands=tuple(taken), attributes=", ".join(spelled)))
        return len(self.nodes) - 1

    def block(self, block: Block, parent: int | None) -> None:
        for line, name, type_ in block.parameters:
            self._values[name] = self.add(
                GraphNode("input", "input", line, name, type_, parent=parent)
            )
        for statement in block.statements:
            self._statement(statement, parent)

    def _statement(self, statement: Statement, parent: int | None) -> None:
        op, results, operands = statement.op, statement.results, statement.operands
        name, type_ = results[0] if len(results) == 1 and not statement.blocks else ("", "")
        kind = _KINDS.get(op, "block" if statement.blocks else "op")
        node = GraphNode(kind, op, statement.line, name, type_, statement.attributes, parent=parent)
        word, _, rest = statement.remark.partition(" ")
        if word == "constant" and re.fullmatch(r"[0-9]{1,9}", rest):
            known = self._constants[int(rest) : int(rest) + 1]
            constant = known[0] if known else Constant(f"#{rest}", type_, 0)
            node = GraphNode(
                "constant", "constant", node.line, name, constant.type, constant.digest
            )
            node, operands = replace(node, parent=parent), []
        elif op == "prim::Constant":
            text = statement.attributes.partition("=")[2] or "None"
            text = str(text != "0") if type_ == "bool" else text
            self._literals[name] = GraphNode("constant", "constant", node.line, name, type_, text)
            return
        elif word == "calls":
            op = re.sub(r"_\d+$", "", op)
            node = replace(node, kind="call", op=op, callee=rest, attributes="")
        elif op == "prim::CallFunction" and operands and operands[0] in self._literals:
            callee, operands = self._literals[operands[0]].attributes.strip('"'), operands[1:]
            node = replace(node, kind="call", callee=callee)
        elif word == "=":
            node = replace(node, attributes=f"{node.attributes}, {rest}")
        index = self.add(node, operands)
        if name:
            self._values[name] = index
        else:
            self._results(statement, index)

    def _results(self, statement: Statement, whole: int) -> None:
        """Reads a node's blocks, and gives each of its results a node."""
        parent, blocks = self.nodes[whole].parent, statement.blocks
        for number, block in enumerate(blocks):
            holder = whole
            if number and statement.op == "prim::If":
                holder = self.add(GraphNode("branch", "else", block.line, parent=whole))
            self.block(block, holder)
            if statement.op == "prim::Loop":
                self.add(GraphNode("output", "next", block.end, parent=whole), block.results)
        line = blocks[-1].end if blocks else statement.line
        for number, (name, type_) in enumerate(statement.results):
            # A loop's block gives its condition first, so count from the end.
            place = number - len(statement.results)
            given = [block.results[place] for block in blocks if -place <= len(block.results)]
            op = "if result" if statement.op == "prim::If" else f"item {number}"
            node = GraphNode("op", op, line, name, type_, parent=parent, operands=(whole,))
            self._values[name] = self.add(node, given)
