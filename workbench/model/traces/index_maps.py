"""IndexMaps, which a trace holds as TVM's JSON object graph inside a string."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

ROOT_TYPE = "tirx.IndexMap"
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What reading a graph that is not as TVM writes it may raise."""

_MAX_SPELLING = 10_000
_OPERATORS = {  # with Python's precedence
    "BitwiseOr": ("|", 1),
    "BitwiseXor": ("^", 2),
    "BitwiseAnd": ("&", 3),
    "LShift": ("<<", 4),
    "RShift": (">>", 4),
    "Add": ("+", 5),
    "Sub": ("-", 5),
    "Mul": ("*", 6),
    "FloorDiv": ("//", 6),
    "FloorMod": ("%", 6),
}
_FUNCTIONS = {"Min": "min", "Max": "max", "Div": "truncdiv", "Mod": "truncmod"}
_ATOM = 9


class _ObjectGraph:
    """The nodes of TVM's JSON encoding of an object."""

    def __init__(self, text: str) -> None:
        self.document = json.loads(text)
        self.nodes = self.document["nodes"]
        root = self.nodes[self.document["root_index"]]
        if root["type"] != ROOT_TYPE:
            raise ValueError(root["type"])
        self.initial = self.data(root["data"]["initial_indices"])
        self.final = self.data(root["data"]["final_indices"])

    def data(self, index: int) -> Any:
        return self.nodes[index]["data"]

    def free(self) -> list[Any]:
        """The fields of each variable that is no parameter of the map."""
        bound = set(self.initial)
        variables = (n for n, node in enumerate(self.nodes) if node["type"] == "ir.Var")
        return [self.data(n) for n in variables if n not in bound]


def is_readable(value: object) -> bool:
    try:
        return isinstance(value, str) and bool(_ObjectGraph(value).final)
    except DAMAGE:
        return False


def free_variables(text: str) -> list[str]:
    """The trace's variables that the map refers to, such as a sampled tile size."""
    try:
        graph = _ObjectGraph(text)
        return [str(graph.data(variable["name"])) for variable in graph.free()]
    except DAMAGE:
        return []


def renamed(text: str, names: dict[str, str]) -> str:
    if all(names.get(name, name) == name for name in free_variables(text)):
        return text
    graph = _ObjectGraph(text)
    for variable in graph.free():
        name = graph.data(variable["name"])
        variable["name"] = len(graph.nodes)
        graph.nodes.append({"type": "ffi.String", "data": names.get(name, name)})
    return json.dumps(graph.document)


def as_lambda(text: str, identifier: Callable[[str], str], paired: bool = False) -> str | None:
    """The map as Python, or None where it holds what has no spelling here.

    With `paired`, its results are grouped in twos, as the ends of ranges.
    """

    def operand(index: int, precedence: int) -> str:
        spelled, own = spell(index)
        return spelled if own >= precedence else f"({spelled})"

    @cache
    def spell(index: int) -> tuple[str, int]:
        kind, fields = graph.nodes[index]["type"].rpartition(".")[2], graph.data(index)
        if kind == "Var":
            return identifier(graph.data(fields["name"])), _ATOM
        if kind == "IntImm":
            return str(int(graph.data(fields["value"]))), _ATOM
        if kind in _OPERATORS:
            sign, level = _OPERATORS[kind]
            spelled = f"{operand(fields['a'], level)} {sign} {operand(fields['b'], level + 1)}"
        elif kind in _FUNCTIONS:
            both = f"{operand(fields['a'], 0)}, {operand(fields['b'], 0)}"
            spelled, level = f"T.{_FUNCTIONS[kind]}({both})", _ATOM
        else:
            spelled, level = typed(index), _ATOM
        if len(spelled) > _MAX_SPELLING:
            raise ValueError("too long")
        return spelled, level

    def typed(index: int) -> str:
        """A node with its type spelled out, which a result that is a constant needs."""
        kind, fields = graph.nodes[index]["type"].rpartition(".")[2], graph.data(index)
        dtype = json.dumps(graph.data(fields["ty"])["dtype"])
        if kind == "FloatImm":
            number = float(fields["value"])
            value = repr(number) if abs(number) < float("inf") else f'float("{number}")'
            return f"T.FloatImm({dtype}, {value})"
        if kind == "Cast":
            return f"T.Cast({dtype}, {operand(fields['value'], 0)})"
        if kind == "IntImm":
            return f"T.IntImm({dtype}, {operand(index, 0)})"
        raise ValueError(kind)

    try:
        graph = _ObjectGraph(text)
        constant = {n for n in graph.final if graph.nodes[n]["type"] == "ir.IntImm"}
        results = [typed(n) if n in constant else operand(n, 0) for n in graph.final]
        if paired:
            results = [f"({a}, {b})" for a, b in zip(results[::2], results[1::2], strict=True)]
        parameters = [operand(index, 0) for index in graph.initial]
    except DAMAGE:
        return None
    if len(set(parameters)) < len(parameters):
        return None
    comma = "," if len(results) == 1 else ""
    return f"lambda {', '.join(parameters)}: ({', '.join(results)}{comma})"
