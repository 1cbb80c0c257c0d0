"""A PrimFunc as its tree of loops and blocks, with the buffers that each part reads and writes."""

import ast
from collections.abc import Iterable

from msgspec.structs import replace

from workbench.analysis.dialects.tvmscript.source import Source, dotted, global_name, string
from workbench.model.graph import Kind, Node

_CALLS_FIRST_ARGUMENT = ("T.call_packed", "T.call_cpacked", "T.call_extern", "T.call_ffi_kernel")
_MAKES_BUFFER = ("T.Buffer", "T.decl_buffer", "T.match_buffer", "T.alloc_", "T.sblock_alloc_")
_DECLARATIONS = ("T.func_attr", "T.sblock_attr", "T.axis.", "T.where")


class TirReader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._nodes: list[Node] = []
        self._buffers: dict[str, int] = {}

    def read(self, function: ast.FunctionDef) -> list[Node]:
        root = self._add(Node("function", "kernel", function.lineno))
        for given in function.args.args:
            if given.annotation and dotted(given.annotation) == "T.Buffer":
                self._buffer(given.arg, given.lineno, self._source.type(given.annotation))
        self._body(function.body, root)
        return self._nodes

    def _add(self, node: Node) -> int:
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _buffer(self, name: str, line: int, type_: str, attributes: str = "") -> None:
        self._buffers[name] = self._add(Node("buffer", "buffer", line, name, type_, attributes))

    def _used(self, expressions: Iterable[ast.AST]) -> tuple[int, ...]:
        names = (n.id for e in expressions for n in ast.walk(e) if isinstance(n, ast.Name))
        return tuple(dict.fromkeys(self._buffers[n] for n in names if n in self._buffers))

    def _body(self, statements: list[ast.stmt], parent: int) -> None:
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
                        node = Node("branch", "else", otherwise[0].lineno - 1, parent=branch)
                        self._body(otherwise, self._add(node))
                case ast.Assign(value=value) | ast.Expr(value=value) if (
                    dotted(value) == "T.launch_thread"
                ):
                    # Printed without `with` when it holds all that follows.
                    parent = self._scope(value, parent)
                case _:
                    self._statement(statement, parent)

    def _loop(self, target: ast.expr, over: ast.expr, parent: int) -> int:
        text, how = self._source.text, dotted(over).removeprefix("T.")
        call = over if isinstance(over, ast.Call) else ast.Call(over, [over], [])
        op = "for" if how in ("range", "grid", "serial") else how or "for"
        extent = (" × " if how == "grid" else " to ").join(map(text, call.args))
        attributes = ", ".join(map(text, call.keywords))
        reads = self._used(call.args)
        return self._add(
            Node("loop", op, over.lineno, text(target), extent, attributes, "", parent, reads)
        )

    def _scope(self, opener: ast.expr, parent: int) -> int:
        op = dotted(opener).removeprefix("T.")
        arguments = opener.args if isinstance(opener, ast.Call) else []
        name = string(arguments[0]) if arguments else ""
        rest = ", ".join(map(self._source.text, arguments[bool(name) :]))
        if op == "launch_thread":
            return self._add(Node("loop", op, opener.lineno, name, rest, parent=parent))
        kind: Kind = "bookkeeping" if op == "attr" else "block"
        op = "block" if op == "sblock" else op
        return self._add(Node(kind, op, opener.lineno, name, "", rest, parent=parent))

    def _guard(self, kind: Kind, op: str, test: ast.expr, parent: int) -> int:
        node = Node(kind, op, test.lineno, attributes=self._source.text(test), parent=parent)
        return self._add(replace(node, operands=self._used([test])))

    def _statement(self, statement: ast.stmt, parent: int) -> None:
        value = getattr(statement, "value", None)
        called = dotted(value) if isinstance(value, ast.Call) else ""
        text = self._source.text(statement)
        node = Node("bookkeeping", "let", statement.lineno, attributes=text, parent=parent)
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
            case ast.Assign(targets=[ast.Subscript() as target], value=stored):
                reads, writes = self._used([stored, target.slice]), self._heads([target])
                self._add(
                    replace(node, kind="statement", op="store", operands=reads, writes=writes)
                )
            case ast.Assert():
                self._add(replace(node, op="assert"))
            case _:
                node = replace(node, operands=self._used([value] if value else []))
                if callee := _callee(statement):
                    node = replace(node, kind="call", op="call", callee=callee)
                elif called == "T.attr":
                    node = replace(node, op="attr")
                elif not isinstance(statement, ast.Assign | ast.AnnAssign):
                    op = called.removeprefix("T.") or type(statement).__name__.lower()
                    node = replace(node, kind="statement", op=op)
                self._add(node)

    def _heads(self, regions: Iterable[ast.expr]) -> tuple[int, ...]:
        """The buffers that are indexed, without those that their indexes read."""
        return self._used(r.value if isinstance(r, ast.Subscript) else r for r in regions)


def _callee(statement: ast.stmt) -> str:
    for call in ast.walk(statement):
        if isinstance(call, ast.Call):
            if dotted(call).startswith(_CALLS_FIRST_ARGUMENT):
                # `call_extern` takes the result's dtype before the name.
                position = int(dotted(call) == "T.call_extern")
                return "".join(map(string, call.args[position : position + 1]))
            if name := global_name(call.func):
                return name
    return ""
