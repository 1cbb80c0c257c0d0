"""A Relax function as dataflow: a node for each parameter, constant and binding."""

import ast
from collections.abc import Sequence

from msgspec.structs import replace

from workbench.analysis.dialects.tvmscript.source import FunctionSource, dotted, keyword, string
from workbench.model.graph import GraphNode, Kind
from workbench.model.ir import Constant

DECLARATIONS = ("R.output", "R.func_attr", "R.func_name", "R.func_ret_ty")
_CALLS_FIRST_ARGUMENT = ("call_tir", "vm.call_tir_dyn", "call_dps_packed", "make_closure")
_PACKED = ("call_packed", "call_pure_packed", "call_builtin_with_ctx", "call_inplace_packed")
TYPE_KEYWORDS = ("out_ty", "ty_args")
_LITERALS = ("R.shape", "R.prim_value", "R.str", "R.dtype", "R.ExternFunc")
_NOT_OPS = (*_LITERALS, "R.const", "R.tuple", "R.device")
_BOOKKEEPING = (
    "builtin.alloc_",
    "memory.alloc_",
    "memory.kill_",
    "vm.alloc_",
    "vm.kill_",
    "null_value",
    "vm.builtin.alloc_",
    "vm.builtin.check_",
    "vm.builtin.match_",
    "vm.builtin.make_shape",
    "vm.builtin.make_prim_value",
)


class RelaxReader:
    """A reader that turns a printed Relax function into a dataflow graph."""

    def __init__(self, source: FunctionSource) -> None:
        self._source = source
        self._nodes: list[GraphNode] = []
        self._scope: dict[str, int] = {}
        self._constant_nodes: dict[str, int] = {}
        self._parent: int | None = None

    def read(self, function: ast.FunctionDef) -> list[GraphNode]:
        for given in function.args.args:
            type_ = self._source.type(given.annotation)
            node = GraphNode("input", "input", given.lineno, given.arg, type_, parent=self._parent)
            self._scope[given.arg] = self._add(node)
        self._body(function.body)
        return self._nodes

    def _add(self, node: GraphNode) -> int:
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _body(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                    self._bind(value, name, self._source.type(statement.annotation))
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    if not declares_symbol(value):
                        self._bind(value, name)
                case ast.Expr(value=value) if dotted(value) not in DECLARATIONS:
                    self._bind(value)
                case ast.With(body=body):
                    self._body(body)
                case ast.If():
                    self._branch(statement)
                case ast.FunctionDef():
                    self._closure(statement)
                case ast.Return(value=ast.expr() as value):
                    self._apply("output", "return", value, [value])

    def _bind(self, value: ast.expr, name: str = "", type_: str = "") -> int:
        match value:
            case ast.Call(args=[]) if dotted(value) == "R.tuple":
                index = self._apply("op", "tuple", value, [], name, type_)
            case ast.Call() if is_op(value):
                index = self._call(value, name, type_)
            case ast.Tuple(elts=fields):
                index = self._apply("op", "tuple", value, fields, name, type_)
            case ast.Subscript(value=whole, slice=item) if not self._source.reference(value):
                op = f"item {self._source.text(item)}"
                index = self._apply("op", op, value, [whole], name, type_)
            case ast.Call() | ast.BinOp() if dotted(value) != "R.const":
                op = dotted(value).removeprefix("R.") if dotted(value) in _LITERALS else "scalar"
                index = self._apply("bookkeeping", op, value, [value], name, type_)
            case _:
                index = self._apply("alias", "alias", value, [value], name, type_)
        if name:
            self._scope[name] = index
        return index

    def _call(self, call: ast.Call, name: str, type_: str) -> int:
        op, callee, arguments = dotted(call).removeprefix("R."), "", call.args
        if self._is_closure(call.func):
            op, arguments = "call", [call.func, *arguments]
        elif callee := self._source.global_name(call.func):
            op = "call"
        elif op.startswith(_CALLS_FIRST_ARGUMENT) and arguments:
            if not self._is_closure(arguments[0]):
                callee = self._source.global_name(arguments[0])
            arguments = arguments[1:] if callee else arguments
        elif op in _PACKED and arguments and string(arguments[0]):
            op, arguments = string(arguments[0]), arguments[1:]
        elif op == "match_cast":
            arguments = arguments[:1]
        kind: Kind = "call" if callee else "bookkeeping" if op.startswith(_BOOKKEEPING) else "op"
        type_ = type_ or self._source.type(keyword(call, "out_ty"))
        named = [given for given in call.keywords if given.arg not in TYPE_KEYWORDS]
        index = self._apply(kind, op or "call", call, [*arguments, *named], name, type_, callee)
        if not name and kind != "bookkeeping":
            self._fill_destinations(index)
        return index

    def _fill_destinations(self, index: int) -> None:
        """A lowered kernel returns nothing. Its results are the fresh tensors that it is given."""
        call = self._nodes[index]
        given = [self._nodes[operand] for operand in call.operands]
        fresh = [node for node in given if node.op.endswith("alloc_tensor")]
        self._scope.update((node.name, index) for node in fresh)
        types = ", ".join(node.type for node in fresh)
        self._nodes[index] = replace(call, type=f"({types})" if len(fresh) > 1 else types)

    def _apply(
        self,
        kind: Kind,
        op: str,
        place: ast.expr,
        arguments: Sequence[ast.expr | ast.keyword],
        name: str = "",
        type_: str = "",
        callee: str = "",
    ) -> int:
        operands: list[int] = []
        attributes = []
        for argument in arguments:
            found = self._values(argument.value if isinstance(argument, ast.keyword) else argument)
            operands += found
            if not found or _is_literal(argument):
                attributes.append(self._source.text(argument))
        if kind in ("alias", "output") and len(operands) == 1:
            type_ = type_ or self._nodes[operands[0]].type
        text, parent = ", ".join(attributes), self._parent
        return self._add(
            GraphNode(kind, op, place.lineno, name, type_, text, callee, parent, tuple(operands))
        )

    def _values(self, expression: ast.expr) -> list[int]:
        """The nodes that an argument stands for. Constants and nested calls are added here."""
        match expression:
            case ast.Name(id=name):
                return [self._scope[name]] if name in self._scope else []
            case ast.Tuple(elts=fields) | ast.List(elts=fields):
                return [index for field in fields for index in self._values(field)]
            case ast.Call(args=[value, *rest]) if dotted(expression) == "R.const":
                type_ = f"{''.join(map(string, rest))}[]"
                text = self._source.text(value)
                return [self._add(GraphNode("constant", "constant", value.lineno, "", type_, text))]
            case ast.Subscript() if reference := self._source.reference(expression):
                return [self._constant(reference, expression.lineno)]
            case ast.Call() if is_op(expression):
                return [self._bind(expression)]
            case ast.Subscript() if self._uses_values(expression):
                return [self._bind(expression)]
            case ast.Call() | ast.BinOp() | ast.UnaryOp() | ast.Compare() | ast.BoolOp():
                # A shape or a scalar is no op, but it may be made from values.
                children = ast.iter_child_nodes(expression)
                return [i for c in children if isinstance(c, ast.expr) for i in self._values(c)]
        return []

    def _uses_values(self, expression: ast.expr) -> bool:
        return any(isinstance(n, ast.Name) and n.id in self._scope for n in ast.walk(expression))

    def _constant(self, reference: str, line: int) -> int:
        if reference not in self._constant_nodes:
            constant = self._source.constants.get(reference, Constant(reference, "", 0))
            node = GraphNode("constant", "constant", line, "", constant.type, constant.digest)
            self._constant_nodes[reference] = self._add(node)
        return self._constant_nodes[reference]

    def _is_closure(self, called: ast.expr) -> bool:
        """A variable may have the name of a global function, so its type decides."""
        index = self._scope.get(called.id) if isinstance(called, ast.Name) else None
        return index is not None and self._nodes[index].type.startswith("Callable")

    def _branch(self, statement: ast.If) -> None:
        """Read an `if`.

        Both branches end by binding the same name, which is the result of the `if`.
        """
        outer = self._parent
        self._parent = self._apply("branch", "if", statement.test, [statement.test])
        otherwise = GraphNode("branch", "else", parent=self._parent)
        self._body(statement.body)
        results = [len(self._nodes) - 1]
        if statement.orelse:
            self._parent = self._add(replace(otherwise, line=statement.orelse[0].lineno - 1))
            self._body(statement.orelse)
            results.append(len(self._nodes) - 1)
        self._parent = outer
        last = self._nodes[-1]
        joined = GraphNode("op", "if result", last.line, last.name, last.type, parent=outer)
        self._scope[last.name] = self._add(replace(joined, operands=tuple(results)))

    def _closure(self, function: ast.FunctionDef) -> None:
        node = GraphNode("block", "function", function.lineno, function.name, "Callable")
        outer = self._parent
        self._parent = self._scope[function.name] = self._add(replace(node, parent=outer))
        self.read(function)
        self._parent = outer


def declares_symbol(value: ast.expr) -> bool:
    """Whether the statement only declares a symbol, as `n = T.int64()` and `cls = Module` do."""
    if isinstance(value, ast.Call):
        return not value.args and dotted(value).startswith("T.")
    return dotted(value) == "Module"


def is_op(call: ast.Call) -> bool:
    """Whether it is a Relax call. Types, shapes and scalars are written as calls too."""
    name = dotted(call)
    is_type = name.startswith("R.") and name[2:3].isupper()
    return not (is_type or name in _NOT_OPS or name.startswith(("T.", "I.")))


def _is_literal(argument: ast.expr | ast.keyword) -> bool:
    """Whether it is a shape or a scalar expression, which its operands alone do not describe."""
    value = argument.value if isinstance(argument, ast.keyword) else argument
    if isinstance(value, ast.Call):
        return dotted(value) != "R.const" and not is_op(value)
    return isinstance(value, ast.BinOp | ast.UnaryOp | ast.Compare | ast.BoolOp)
