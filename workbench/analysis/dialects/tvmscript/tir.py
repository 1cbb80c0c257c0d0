"""A PrimFunc as its tree of loops and blocks, with the buffers that each part reads and writes."""

import ast
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.analysis.dialects.tvmscript.source import FunctionSource, dotted, string
from workbench.model.graph import GraphNode, Kind

_CALLS_FIRST_ARGUMENT = (
    "T.call_packed",
    "T.call_cpacked",
    "T.call_extern",
    "T.call_pure_extern",
    "T.call_ffi_kernel",
)
_MAKES_BUFFER = ("T.Buffer", "T.decl_buffer", "T.match_buffer", "T.alloc_", "T.sblock_alloc_")
_DECLARATIONS = ("T.func_attr", "T.sblock_attr", "T.axis.", "T.where")


class TirReader:
    """A reader that turns a printed PrimFunc into a graph of loops, blocks and buffers."""

    def __init__(self, source: FunctionSource) -> None:
        self._source = source
        self._nodes: list[GraphNode] = []
        self._buffers: dict[str, int] = {}
        self._declared: list[str] = []

    def read(self, function: ast.FunctionDef) -> list[GraphNode]:
        root = self._add(GraphNode("function", "kernel", function.lineno))
        for given in function.args.args:
            if given.annotation and dotted(given.annotation) == "T.Buffer":
                self._buffer(given.arg, given.lineno, self._source.type(given.annotation))
        self._body(function.body, root)
        return self._nodes

    def _add(self, node: GraphNode) -> int:
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _buffer(self, name: str, line: int, type_: str, attributes: str = "") -> None:
        self._buffers[name] = self._add(
            GraphNode("buffer", "buffer", line, name, type_, attributes)
        )
        self._declared.append(name)

    def _used(self, expressions: Iterable[ast.AST]) -> tuple[int, ...]:
        names = (n.id for e in expressions for n in ast.walk(e) if isinstance(n, ast.Name))
        return tuple(dict.fromkeys(self._buffers[n] for n in names if n in self._buffers))

    def _body(self, statements: list[ast.stmt], parent: int) -> None:
        # Once a buffer is out of scope, the printer may give its name to a variable.
        outer = len(self._declared)
        for statement in statements:
            match statement:
                case ast.For(target=target, iter=over, body=body):
                    self._body(body, self._loop(target, over, parent))
                case ast.With(items=[item, *_], body=body):
                    self._body(body, self._scope(item.context_expr, parent))
                case ast.While(test=test, body=body):
                    self._body(body, self._guard("loop", "while", test, parent))
                case ast.If(test=test, body=body, orelse=otherwise):
                    branch = self._guard("branch", "if", test, parent)
                    self._body(body, branch)
                    if otherwise:
                        node = GraphNode("branch", "else", otherwise[0].lineno - 1, parent=branch)
                        self._body(otherwise, self._add(node))
                case ast.Assign(value=value) | ast.Expr(value=value) if (
                    dotted(value) == "T.launch_thread"
                ):
                    # Printed without `with` when it holds all that follows.
                    parent = self._scope(value, parent)
                case _:
                    self._statement(statement, parent)
        while len(self._declared) > outer:
            self._buffers.pop(self._declared.pop(), None)

    def _loop(self, target: ast.expr, over: ast.expr, parent: int) -> int:
        text, how = self._source.text, dotted(over).removeprefix("T.")
        call = over if isinstance(over, ast.Call) else ast.Call(over, [over], [])
        op = "for" if how in ("range", "grid", "serial") else how or "for"
        extent = (" × " if how == "grid" else " to ").join(map(text, call.args))
        attributes = ", ".join(map(text, call.keywords))
        reads = self._used(call.args)
        return self._add(
            GraphNode("loop", op, over.lineno, text(target), extent, attributes, "", parent, reads)
        )

    def _scope(self, opener: ast.expr, parent: int) -> int:
        op = dotted(opener).removeprefix("T.")
        arguments = opener.args if isinstance(opener, ast.Call) else []
        name = string(arguments[0]) if arguments else ""
        rest = ", ".join(map(self._source.text, arguments[bool(name) :]))
        if op == "launch_thread":
            return self._add(GraphNode("loop", op, opener.lineno, name, rest, parent=parent))
        kind: Kind = "bookkeeping" if op == "attr" else "block"
        op = "block" if op == "sblock" else op
        return self._add(GraphNode(kind, op, opener.lineno, name, "", rest, parent=parent))

    def _guard(self, kind: Kind, op: str, test: ast.expr, parent: int) -> int:
        node = GraphNode(kind, op, test.lineno, attributes=self._source.text(test), parent=parent)
        index = self._add(replace(node, operands=self._used([test])))
        self._calls(test, index)
        return index

    def _statement(self, statement: ast.stmt, parent: int) -> None:
        value = getattr(statement, "value", None)
        called = dotted(value) if isinstance(value, ast.Call) else ""
        text = self._source.text(statement)
        node = GraphNode("bookkeeping", "let", statement.lineno, attributes=text, parent=parent)
        match statement:
            case _ if called.startswith(_DECLARATIONS):
                pass
            case ast.Expr(value=ast.Call(args=regions)) if called == "T.reads":
                self._nodes[parent] = replace(self._nodes[parent], operands=self._heads(regions))
            case ast.Expr(value=ast.Call(args=regions)) if called == "T.writes":
                self._nodes[parent] = replace(self._nodes[parent], writes=self._heads(regions))
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call() as call) if (
                called.startswith(_MAKES_BUFFER)
            ):
                type_ = self._source.array_type(call, "float32")
                self._buffer(name, call.lineno, type_, self._source.text(call))
            case ast.AnnAssign(target=ast.Name(id=name) as target, annotation=ast.Attribute()):
                # `acc: T.float32` allocates one element. A let is `x: T.let[T.float32] = ...`.
                dtype = self._source.type(statement.annotation)
                self._buffer(name, target.lineno, f"{dtype}[1]", f"T.alloc_scalar({dtype})")
                if value:
                    self._store(node, target, value)
            case ast.Assign(targets=[ast.Subscript() as target], value=stored):
                self._store(node, target, stored)
            case ast.Assign(targets=[ast.Name(id=name) as target], value=stored) if (
                name in self._buffers
            ):
                self._store(node, target, stored)
            case ast.Assign(targets=[ast.Name(id=name)], value=view) if base := self._viewed(view):
                self._buffer(
                    name, view.lineno, self._view_type(view, base), self._source.text(view)
                )
            case ast.Assert(test=test):
                self._add(replace(node, op="assert", operands=self._used([test])))
                self._calls(test, parent)
            case _:
                node = replace(node, operands=self._used([value] if value else []))
                callees = list(self._callees(statement))
                if callees:
                    node = replace(node, kind="call", op="call", callee=callees[0])
                elif called == "T.attr":
                    node = replace(node, op="attr")
                elif not isinstance(statement, ast.Assign | ast.AnnAssign):
                    op = called.removeprefix("T.") or type(statement).__name__.lower()
                    node = replace(node, kind="statement", op=op)
                self._add(node)
                self._calls(statement, parent, skipped=1)

    def _store(self, node: GraphNode, target: ast.expr, stored: ast.expr) -> None:
        indexes = [target.slice] if isinstance(target, ast.Subscript) else []
        reads, writes = self._used([stored, *indexes]), self._heads([target])
        index = self._add(
            replace(node, kind="statement", op="store", operands=reads, writes=writes)
        )
        for part in (stored, *indexes):
            self._calls(part, index)

    def _viewed(self, expression: ast.expr) -> GraphNode | None:
        """The buffer of which this is a view, as in `A.view(4, 4)` or `A.permute(1, 0)`."""
        name = dotted(expression.value if isinstance(expression, ast.Subscript) else expression)
        base, _, method = name.partition(".")
        return self._nodes[self._buffers[base]] if method and base in self._buffers else None

    def _view_type(self, view: ast.expr, base: GraphNode) -> str:
        arguments = view.args if isinstance(view, ast.Call) else []
        dtype = next(filter(None, map(string, arguments)), base.type.partition("[")[0])
        is_reshape = dotted(view).endswith(".view") and not any(map(string, arguments))
        return f"{dtype}[{', '.join(map(self._source.text, arguments)) if is_reshape else '…'}]"

    def _calls(self, place: ast.expr | ast.stmt, parent: int, skipped: int = 0) -> None:
        """Add a node for each function that is called inside an expression."""
        for callee in list(self._callees(place))[skipped:]:
            self._add(GraphNode("call", "call", place.lineno, callee=callee, parent=parent))

    def _callees(self, place: ast.AST) -> Iterator[str]:
        for call in ast.walk(place):
            if isinstance(call, ast.Call):
                name = self._source.global_name(call.func)
                if dotted(call).startswith(_CALLS_FIRST_ARGUMENT):
                    # `call_extern` takes the result's dtype before the name.
                    position = int(dotted(call).endswith("_extern"))
                    name = "".join(map(string, call.args[position : position + 1]))
                if name:
                    yield name

    def _heads(self, regions: Iterable[ast.expr]) -> tuple[int, ...]:
        """The buffers that are indexed, without those that their indexes read."""
        return self._used(r.value if isinstance(r, ast.Subscript) else r for r in regions)
