"""A Relax function's bindings, with what FuseOps reads of them and a graph leaves out."""

import ast
import re
from dataclasses import dataclass, field
from typing import Literal

from workbench.analysis.dialects.tvmscript.relax import (
    DECLARATIONS,
    TYPE_KEYWORDS,
    declares_symbol,
    is_op,
)
from workbench.analysis.dialects.tvmscript.source import FunctionSource, dotted, is_relax, string
from workbench.model.ir import Function

KERNEL_CALLS = ("call_tir", "call_tir_inplace")
_OP_PATTERN = re.compile(r'^ *T\.func_attr\(.*"op_pattern": (?:T\.\w+\()?(\d+)', re.MULTILINE)

BindingKind = Literal["parameter", "call", "item", "tuple", "alias", "match_cast", "other"]


@dataclass
class RelaxBinding:
    """A parameter or a binding of a Relax function.

    `arguments` has the index of each argument's binding, or None for one that is no variable.
    `op` is empty for a call of a Relax function. `item` is the index that a TupleGetItem takes.
    """

    kind: BindingKind
    name: str
    line: int
    arguments: list[int | None] = field(default_factory=list)
    op: str = ""
    callee: str = ""
    item: int = 0
    in_dataflow: bool = False
    is_block_output: bool = False
    is_nested: bool = False
    """Whether it stands in a branch of an `if`, or in a local function."""

    @property
    def variables(self) -> list[int]:
        return [index for index in dict.fromkeys(self.arguments) if index is not None]


@dataclass
class RelaxBindings:
    """The bindings of one function in order, what it returns, and its attributes as text."""

    bindings: list[RelaxBinding] = field(default_factory=list)
    results: list[int | None] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)

    @property
    def is_primitive(self) -> bool:
        return self.attributes.get("Primitive", "0") not in ("0", "False")


def op_pattern(kernel: Function) -> int | None:
    """The attribute that AnnotateTIROpPattern gives a PrimFunc."""
    found = _OP_PATTERN.search(kernel.text)
    return int(found[1]) if found else None


def read_bindings(function: Function) -> RelaxBindings | None:
    """None for anything but a Relax function. Raises SyntaxError for text that is not Python."""
    if not is_relax(function.text):
        return None
    for statement in ast.parse(function.text).body:
        if isinstance(statement, ast.FunctionDef):
            return _BindingReader(FunctionSource(function)).read(statement)
    return None


class _BindingReader:
    """A reader that turns a printed Relax function into RelaxBindings."""

    def __init__(self, source: FunctionSource) -> None:
        self._source = source
        self._function = RelaxBindings()
        self._scope: dict[str, int] = {}
        self._in_dataflow = False
        self._depth = 0

    def read(self, definition: ast.FunctionDef) -> RelaxBindings:
        for given in definition.args.args:
            self._add(RelaxBinding("parameter", given.arg, given.lineno))
        self._body(definition.body)
        return self._function

    def _add(self, binding: RelaxBinding) -> int:
        binding.in_dataflow, binding.is_nested = self._in_dataflow, self._depth > 0
        self._scope[binding.name] = len(self._function.bindings)
        self._function.bindings.append(binding)
        return self._scope[binding.name]

    def _body(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                    self._bind(value, name)
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    if not declares_symbol(value):
                        self._bind(value, name)
                case ast.Expr(value=ast.Call() as call) if dotted(call) in DECLARATIONS:
                    self._declare(call)
                case ast.Expr(value=value):
                    self._bind(value, "_")
                case ast.With(body=body):
                    outer, self._in_dataflow = self._in_dataflow, True
                    self._body(body)
                    self._in_dataflow = outer
                case ast.If() | ast.FunctionDef():
                    self._nest(statement)
                case ast.Return(value=ast.expr() as value) if not self._depth:
                    self._function.results = self._leaves([value])

    def _declare(self, call: ast.Call) -> None:
        match dotted(call), call.args:
            case "R.output", outputs:
                for index in self._leaves(outputs):
                    if index is not None:
                        self._function.bindings[index].is_block_output = True
            case "R.func_attr", [ast.Dict(keys=keys, values=values)] if not self._depth:
                for key, value in zip(keys, values, strict=True):
                    self._function.attributes[string(key) if key else ""] = self._source.text(value)

    def _nest(self, statement: ast.If | ast.FunctionDef) -> None:
        self._depth += 1
        if isinstance(statement, ast.If):
            arguments = self._leaves([statement.test])
            for branch in (statement.body, statement.orelse):
                self._body(branch)
                arguments.append(len(self._function.bindings) - 1)
            name = self._function.bindings[-1].name
        else:
            self.read(statement)
            name, arguments = statement.name, []
        self._depth -= 1
        self._add(RelaxBinding("other", name, statement.lineno, arguments))

    def _bind(self, value: ast.expr, name: str) -> int:
        binding = RelaxBinding("other", name, value.lineno)
        match value:
            case ast.Call(args=[cast, *_]) if dotted(value) == "R.match_cast":
                binding.kind, binding.arguments = "match_cast", self._leaves([cast])
            case ast.Call() if is_op(value):
                self._describe_call(binding, value)
            case ast.Tuple(elts=fields):
                binding.kind, binding.arguments = "tuple", self._leaves(fields)
            case ast.Subscript(value=whole, slice=ast.Constant(value=int(item))):
                if not self._source.reference(value):
                    binding.kind, binding.item = "item", item
                    binding.arguments = self._leaves([whole])
            case ast.Name():
                binding.kind, binding.arguments = "alias", self._leaves([value])
        return self._add(binding)

    def _describe_call(self, binding: RelaxBinding, call: ast.Call) -> None:
        binding.kind = "call"
        arguments = [*call.args, *(k.value for k in call.keywords if k.arg not in TYPE_KEYWORDS)]
        if dotted(call).startswith("R."):
            binding.op = dotted(call).removeprefix("R.")
        else:
            binding.callee = self._source.global_name(call.func)
        if binding.op in KERNEL_CALLS and call.args:
            binding.callee, arguments = self._source.global_name(call.args[0]), call.args[1:2]
        binding.arguments = self._leaves(arguments)

    def _leaves(self, expressions: list[ast.expr]) -> list[int | None]:
        leaves: list[int | None] = []
        for expression in expressions:
            match expression:
                case ast.Name(id=name):
                    leaves.append(self._scope.get(name))
                case ast.Tuple(elts=fields):
                    leaves += self._leaves(fields)
                case ast.Subscript(value=ast.Name()):
                    leaves.append(self._bind(expression, "_"))
                case ast.Call() if is_op(expression):
                    leaves.append(self._bind(expression, "_"))
                case _:
                    leaves.append(None)
        return leaves
