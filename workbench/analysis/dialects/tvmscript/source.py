"""What the Relax and TIR readers share: the text of expressions, and types in a short form."""

import ast
import re

from workbench.analysis.dialects.tvmscript.constants import REFERENCE, by_reference
from workbench.model.ir import Function

_REFERENCE = re.compile(REFERENCE)
_TYPED_INTEGER = re.compile(r"T\.u?int\d+\((-?\d+)\)")
_DECORATOR = re.compile(r"^@([\w.]+)", re.MULTILINE)
_MODULES = ("Module", "cls")


def is_relax(text: str) -> bool:
    """Whether the text is a Relax function. Declarations of symbolic sizes may come before it."""
    decorator = _DECORATOR.search(text)
    return decorator is not None and decorator[1] == "R.function"


def dotted(expression: ast.expr) -> str:
    """The name that is referred to or called, such as `R.nn.relu`, or ""."""
    if isinstance(expression, ast.Call):
        expression = expression.func
    if isinstance(expression, ast.Attribute):
        return f"{dotted(expression.value)}.{expression.attr}"
    return expression.id if isinstance(expression, ast.Name) else ""


def string(expression: ast.expr) -> str:
    value = expression.value if isinstance(expression, ast.Constant) else None
    return value if isinstance(value, str) else ""


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((given.value for given in call.keywords if given.arg == name), None)


class FunctionSource:
    """The text of a printed function, with helpers that spell its expressions and types."""

    def __init__(self, function: Function) -> None:
        self.constants = by_reference(function)
        self._global_names = dict(function.global_names)
        # The parser counts columns in bytes.
        self._lines = function.text.encode().splitlines()
        self._types: dict[bytes, str] = {}

    def text(self, node: ast.expr | ast.stmt | ast.keyword) -> str:
        """Its first line, with `T.int64(4)` shortened to `4` and metadata given by its value."""
        text = _TYPED_INTEGER.sub(r"\1", self._bytes(node).decode())
        return _REFERENCE.sub(self._described, text) if "metadata[" in text else text

    def reference(self, expression: ast.expr) -> str:
        """The expression's text if it is an item of `metadata`; otherwise ""."""
        match expression:
            case ast.Subscript(value=ast.Subscript(value=ast.Name(id="metadata"))):
                return self._bytes(expression).decode()
        return ""

    def global_name(self, expression: ast.expr) -> str:
        """The function that an expression names, as `f`, `Module.f` or `"f"`; otherwise ""."""
        if isinstance(expression, ast.Attribute) and dotted(expression.value) in _MODULES:
            identifier = expression.attr
        elif isinstance(expression, ast.Name):
            identifier = expression.id
        else:
            return string(expression)
        return self._global_names.get(identifier, identifier)

    def type(self, annotation: ast.expr | None) -> str:
        """A tensor or buffer is given as `float32[1, 32]`."""
        if annotation is None:
            return ""
        key = self._bytes(annotation)
        if key not in self._types:
            self._types[key] = self._type(annotation)
        return self._types[key]

    def array_type(self, call: ast.Call, default: str) -> str:
        """The short type for a call that takes a shape and a dtype."""
        given = [*call.args, *filter(None, [keyword(call, "dtype")])]
        dtype = next(filter(None, map(string, given)), default)
        if shape := next((a for a in call.args if isinstance(a, ast.Tuple | ast.List)), None):
            return f"{dtype}[{', '.join(map(self._extent, shape.elts))}]"
        rank = keyword(call, "ndim")
        if isinstance(rank, ast.Constant) and isinstance(rank.value, int) and rank.value < 100:
            return f"{dtype}[{', '.join('?' * rank.value)}]"
        return f"{dtype}[…]"

    def _extent(self, extent: ast.expr) -> str:
        """The text of an extent. TVM quotes an expression in a signature, but not in a body."""
        return _TYPED_INTEGER.sub(r"\1", string(extent)) or self.text(extent)

    def _described(self, reference: re.Match[str]) -> str:
        constant = self.constants.get(reference[0])
        return f"<{constant.type} {constant.digest}>" if constant else reference[0]

    def _type(self, annotation: ast.expr) -> str:
        match annotation, dotted(annotation):
            case (ast.List(elts=fields), _) | (ast.Call(args=fields), "R.Tuple"):
                return f"({', '.join(map(self.type, fields))})"
            case ast.Attribute(), "R.Tuple":
                return "()"
            case ast.Call() as call, "R.Tensor":
                return self.array_type(call, "?")
            case ast.Call() as call, "T.Buffer":
                return self.array_type(call, "float32")
        return self.text(annotation).removeprefix("R.").removeprefix("T.")

    def _bytes(self, node: ast.expr | ast.stmt | ast.keyword) -> bytes:
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        return self._lines[node.lineno - 1][node.col_offset : end]
