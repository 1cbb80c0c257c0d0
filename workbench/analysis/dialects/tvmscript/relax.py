"""A Relax function as dataflow: a node for each parameter, constant and binding."""

import ast
from collections.abc import Sequence

from msgspec.structs import replace

from workbench.analysis.dialects.tvmscript.source import (
    Source,
    dotted,
    global_name,
    keyword,
    string,
)
from workbench.model.graph import Kind, Node
from workbench.model.ir import Constant

_DECLARATIONS = ("R.output", "R.func_attr", "R.func_name", "R.func_ret_ty")
_CALLS_FIRST_ARGUMENT = ("call_tir", "vm.call_tir_dyn", "call_dps_packed", "make_closure")
_PACKED = ("call_packed", "call_pure_packed", "call_builtin_with_ctx", "call_inplace_packed")
_TYPE_KEYWORDS = ("out_ty", "ty_args")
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
    def __init__(self, source: Source, constants: Sequence[Constant]) -> None:
        self._source, self._constants = source, constants
        self._nodes: list[Node] = []
        self._scope: dict[str, int] = {}
        self._constant_nodes: dict[int, int] = {}
        self._parent: int | None = None

    def read(self, function: ast.FunctionDef) -> list[Node]:
        for given in function.args.args:
            type_ = self._source.type(given.annotation)
            node = Node("input", "input", given.lineno, given.arg, type_, parent=self._parent)
            self._scope[given.arg] = self._add(node)
        self._body(function.body)
        return self._nodes

    def _add(self, node: Node) -> int:
        self._nodes.append(node)
        return len(self._nodes) - 1

    def _body(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                    self._bind(value, name, self._source.type(statement.annotation))
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    if not _declares_symbol(value):
                        self._bind(value, name)
                case ast.Expr(value=value) if dotted(value) not in _DECLARATIONS:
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
            case ast.Call() if dotted(value) != "R.const":
                index = self._call(value, name, type_)
            case ast.Tuple(elts=fields):
                index = self._apply("op", "tuple", value, fields, name, type_)
            case ast.Subscript(value=whole, slice=item) if _constant_number(value) is None:
                op = f"item {self._source.text(item)}"
                index = self._apply("op", op, value, [whole], name, type_)
            case _:
                index = self._apply("alias", "alias", value, [value], name, type_)
        if name:
            self._scope[name] = index
        return index

    def _call(self, call: ast.Call, name: str, type_: str) -> int:
        op, callee, arguments = dotted(call).removeprefix("R."), "", call.args
        if self._is_closure(call.func):
            op, arguments = "call", [call.func, *arguments]
        elif callee := global_name(call.func):
            op = "call"
        elif op.startswith(_CALLS_FIRST_ARGUMENT) and arguments and global_name(arguments[0]):
            callee, arguments = global_name(arguments[0]), arguments[1:]
        elif op in _PACKED and arguments and string(arguments[0]):
            op, arguments = string(arguments[0]), arguments[1:]
        elif op == "match_cast":
            arguments = arguments[:1]
        kind: Kind = "call" if callee else "bookkeeping" if op.startswith(_BOOKKEEPING) else "op"
        type_ = type_ or self._source.type(keyword(call, "out_ty"))
        named = [given for given in call.keywords if given.arg not in _TYPE_KEYWORDS]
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
            if not found:
                attributes.append(self._source.text(argument))
        if kind in ("alias", "output") and len(operands) == 1:
            type_ = type_ or self._nodes[operands[0]].type
        text, parent = ", ".join(attributes), self._parent
        return self._add(
            Node(kind, op, place.lineno, name, type_, text, callee, parent, tuple(operands))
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
                return [self._add(Node("constant", "constant", value.lineno, "", type_, text))]
            case ast.Subscript() if (number := _constant_number(expression)) is not None:
                return [self._constant(number, expression.lineno)]
            case ast.Call() | ast.Subscript() if self._uses_values(expression):
                return [self._bind(expression)]
        return []

    def _uses_values(self, expression: ast.expr) -> bool:
        return any(isinstance(n, ast.Name) and n.id in self._scope for n in ast.walk(expression))

    def _constant(self, number: int, line: int) -> int:
        if number not in self._constant_nodes:
            known = number < len(self._constants)
            constant = self._constants[number] if known else Constant(f"#{number}", "", 0)
            node = Node("constant", "constant", line, "", constant.type, constant.digest)
            self._constant_nodes[number] = self._add(node)
        return self._constant_nodes[number]

    def _is_closure(self, called: ast.expr) -> bool:
        """A variable may have the name of a global function, so its type decides."""
        index = self._scope.get(called.id) if isinstance(called, ast.Name) else None
        return index is not None and self._nodes[index].type.startswith("Callable")

    def _branch(self, statement: ast.If) -> None:
        """Both arms end by binding one name, which then stands for whichever ran."""
        outer = self._parent
        self._parent = self._apply("branch", "if", statement.test, [statement.test])
        otherwise = Node("branch", "else", parent=self._parent)
        self._body(statement.body)
        results = [len(self._nodes) - 1]
        if statement.orelse:
            self._parent = self._add(replace(otherwise, line=statement.orelse[0].lineno - 1))
            self._body(statement.orelse)
            results.append(len(self._nodes) - 1)
        self._parent = outer
        last = self._nodes[-1]
        joined = Node("op", "if result", last.line, last.name, last.type, parent=outer)
        self._scope[last.name] = self._add(replace(joined, operands=tuple(results)))

    def _closure(self, function: ast.FunctionDef) -> None:
        node = Node("block", "function", function.lineno, function.name, "Callable")
        outer = self._parent
        self._parent = self._scope[function.name] = self._add(replace(node, parent=outer))
        self.read(function)
        self._parent = outer


def _declares_symbol(value: ast.expr) -> bool:
    """As `n = T.int64()` and `cls = Module` do."""
    if isinstance(value, ast.Call):
        return not value.args and dotted(value).startswith("T.")
    return dotted(value) == "Module"


def _constant_number(expression: ast.expr) -> int | None:
    match expression:
        case ast.Subscript(
            value=ast.Subscript(value=ast.Name(id="metadata"), slice=key),
            slice=ast.Constant(value=int(number)),
        ) if string(key).endswith("Const"):
            return number
    return None
