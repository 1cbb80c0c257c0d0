"""Pipeline text: Python call syntax for steps, parsed against a catalogue and never evaluated."""

import ast
from typing import Any

import msgspec
from msgspec.structs import replace

from workbench.model import expressions
from workbench.model.catalogue import SEQUENTIAL, Catalogue, CatalogueEntry, Parameter, label_of
from workbench.model.errors import UserError
from workbench.model.pipeline import MAX_DEPTH, Call, SequentialStep, Step, Steps

OFF = "off"
_SEQUENTIAL_FIELDS = ("name", "opt_level", "required")
_LITERAL_TYPES: dict[str, tuple[type, ...]] = {
    "bool": (bool,),
    "int": (int,),
    "float": (int, float),
    "str": (str,),
    "path": (str,),
}


def parse_pipeline(text: str, catalogue: Catalogue) -> Steps:
    return _steps([expressions.parse(text.removeprefix("\ufeff"))], catalogue, 1)


def parse_instrument(text: str, catalogue: Catalogue) -> Call:
    name, call = _callee(expressions.parse(text))
    return _bind(catalogue.find_instrument(name), call, catalogue)


def new_call(entry: CatalogueEntry) -> Call:
    """A step for `entry`, with initial values for the required arguments that have a known one."""
    if entry.unavailable:
        raise UserError(f"{entry.id} cannot be used: {entry.unavailable}")
    return Call(entry.id, {p.name: p.example for p in entry.parameters if p.example})


def checked_argument(parameter: Parameter, source: str | ast.expr, catalogue: Catalogue) -> str:
    """The canonical text of an argument, once it is known to suit its parameter."""
    text = expressions.renamed(expressions.canonical(source), catalogue.find_value)
    value = expressions.literal(text)
    types = _LITERAL_TYPES.get(parameter.kind)
    if types and value not in (None, ...) and not isinstance(value, types):
        raise UserError(f"{parameter.name} takes {types[-1].__name__}, not {text}.")
    if parameter.kind == "path" and isinstance(value, str):
        return expressions.path_expression(value)
    return text


def missing_arguments(call: Call, entry: CatalogueEntry) -> list[str]:
    return [p.name for p in entry.parameters if p.required and p.name not in call.arguments]


def format_pipeline(steps: Steps, catalogue: Catalogue, separator: str = ", ") -> str:
    return separator.join(format_step(step, catalogue) for step in steps)


def format_step(step: Step, catalogue: Catalogue) -> str:
    if isinstance(step, SequentialStep):
        parts = [format_step(child, catalogue) for child in step.steps] + sequential_keywords(step)
    else:
        parts = format_arguments(step, catalogue.entry(step.id))
    text = f"{step.id}({', '.join(parts)})" if parts else step.id
    return text if step.enabled else f"{OFF}({text})"


def sequential_keywords(step: SequentialStep) -> list[str]:
    """`name=...` for each setting of a Sequential that is not the default."""
    given = msgspec.json.decode(msgspec.json.encode(replace(step, steps=())))
    return [f"{key}={given[key]!r}" for key in _SEQUENTIAL_FIELDS if key in given]


def format_arguments(call: Call, entry: CatalogueEntry | None) -> list[str]:
    """The arguments as they stand between the parentheses of a Python call."""
    left = dict(call.arguments)
    positional: list[str] = []
    for parameter in entry.parameters if entry else ():
        if parameter.variadic and parameter.name in left:
            items = expressions.parse(left[parameter.name])
            if isinstance(items, ast.List | ast.Tuple):
                del left[parameter.name]
                ahead = entry.parameters[: entry.parameters.index(parameter)] if entry else ()
                positional = [left.pop(p.name, str(p.default)) for p in ahead]
                positional += map(ast.unparse, items.elts)
    return positional + [f"{name}={text}" for name, text in left.items()]


def _steps(nodes: list[ast.expr], catalogue: Catalogue, depth: int) -> Steps:
    steps: list[Step] = []
    for node in nodes:
        if isinstance(node, ast.List | ast.Tuple):
            steps += _steps(node.elts, catalogue, depth)
        else:
            steps.append(_step(node, catalogue, depth))
    return tuple(steps)


def _step(node: ast.expr, catalogue: Catalogue, depth: int) -> Step:
    name, call = _callee(node)
    if name == OFF and len(call.args) == 1 and not call.keywords:
        return replace(_step(call.args[0], catalogue, depth), enabled=False)
    if label_of(name).lower() != SEQUENTIAL.lower():
        return _bind(catalogue.find_pass(name), call, catalogue)
    if depth > MAX_DEPTH:
        raise UserError(f"Sequentials nest at most {MAX_DEPTH} deep.")
    settings: dict[str, Any] = {}
    for word in call.keywords:
        if word.arg not in _SEQUENTIAL_FIELDS:
            raise UserError(f"Sequential takes {', '.join(_SEQUENTIAL_FIELDS)}; not {word.arg}.")
        settings[str(word.arg)] = expressions.literal(expressions.canonical(word.value))
    try:
        sequential = msgspec.convert(settings, SequentialStep)
    except msgspec.ValidationError as error:
        raise UserError(f"Sequential: {error}.") from None
    return replace(sequential, steps=_steps(call.args, catalogue, depth + 1))


def _callee(node: ast.expr) -> tuple[str, ast.Call]:
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    name = expressions.dotted(call.func)
    if name is None:
        raise UserError("Expected names or calls with commas between, such as `A, B(level=2)`.")
    return name, call


def _bind(entry: CatalogueEntry, call: ast.Call, catalogue: Catalogue) -> Call:
    new_call(entry)
    given: dict[str, ast.expr] = {}
    rest = list(call.args)
    for parameter in entry.parameters:
        if rest and parameter.variadic:
            given[parameter.name], rest = ast.List(rest), []
        elif rest:
            given[parameter.name] = rest.pop(0)
    known = {parameter.name: parameter for parameter in entry.parameters}
    takes = f"It takes {', '.join(known) or 'no arguments'}."
    if rest:
        raise UserError(f"{entry.label} was given too many arguments. {takes}")
    for word in call.keywords:
        if word.arg is None or word.arg not in known:
            raise UserError(f"{entry.label} has no parameter {word.arg}. {takes}")
        if word.arg in given:
            raise UserError(f"{entry.label} was given {word.arg} twice.")
        given[word.arg] = word.value
    try:
        arguments = {n: checked_argument(known[n], node, catalogue) for n, node in given.items()}
    except UserError as error:
        raise UserError(f"{entry.label}: {error}") from None
    return Call(entry.id, arguments)
