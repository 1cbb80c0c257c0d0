"""Finds PyTorch's passes. Their bindings have no Python signature, only one in the docstring."""

import ast
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import torch

from workbench.compilers.torchscript.summaries import SUMMARIES
from workbench.model.catalogue import CatalogueEntry, Kind, Parameter

PREFIX = "jit."
_BINDING = "_jit_pass_"
_SIGNATURE = re.compile(r"^(?:\d+\. )?_\w+\((.*)\) -> .*$", re.MULTILINE)
_SUPPLIED = {"Graph": "GRAPH", "Module": "MODULE", "tuple": "EXAMPLES"}
_KINDS: dict[str, Kind] = {
    "bool": "bool",
    "int": "int",
    "float": "float",
    "str": "str",
    "object": "expression",
    "Sequence[str]": "expression",
    "Sequence[tuple[str, str]]": "expression",
}
_GROUPS = (
    ("ONNX export", "onnx"),
    ("Mobile", "^metal_|^vulkan_|mobile|prepack(ed|ing)"),
    ("Quantization", "quant|observer|prepack_unpack"),
    ("Frozen graphs", "frozen|^freeze$|for_inference"),
    ("Fusion", "fuse"),
    ("Shapes and types", "shape|^propagate_|refine"),
)


class PassBinding(NamedTuple):
    """The Python binding of one of PyTorch's passes.

    `formals` are all its parameters, in order. The workbench supplies those in `supplied`, each
    from the constant of `scripted` that is named there.
    """

    entry: CatalogueEntry
    formals: tuple[Parameter, ...]
    supplied: dict[str, str]

    def arranged(self, given: Mapping[str, Any], default: Any) -> list[Any]:
        """Positional arguments, up to the last one given. `default` makes one of an expression."""
        if unknown := [name for name in given if name not in [f.name for f in self.formals]]:
            raise TypeError(f"there is no parameter {unknown[0]}")
        count = max(index + 1 for index, f in enumerate(self.formals) if f.name in given)
        return [
            given[f.name] if f.name in given else default(f.default) for f in self.formals[:count]
        ]


@cache
def bindings() -> dict[str, PassBinding]:
    """By id: every pass that takes one graph or module, and otherwise only literals."""
    names = (name for name in dir(torch._C) if name.startswith(_BINDING))
    functions = {name.removeprefix(_BINDING): name for name in names} | {"freeze": "_freeze_module"}
    found = (next(_overloads(name, function), None) for name, function in sorted(functions.items()))
    return {binding.entry.id: binding for binding in found if binding}


def _overloads(name: str, function: str) -> Iterator[PassBinding]:
    for signature in _SIGNATURE.finditer(getattr(torch._C, function).__doc__ or ""):
        formals = tuple(map(_parameter, re.split(r", (?=\w+: )", signature[1])))
        supplied = {f.name: _SUPPLIED[f.annotation] for f in formals if f.annotation in _SUPPLIED}
        subjects = [kind for kind in supplied.values() if kind != "EXAMPLES"]
        own = tuple(formal for formal in formals if formal.name not in supplied)
        if len(subjects) != 1 or any(formal.annotation not in _KINDS for formal in own):
            continue
        on_module = subjects == ["MODULE"]
        groups = (group for group, pattern in _GROUPS if re.search(pattern, name))
        subject = "the module, whose state it may change" if on_module else "the graph"
        doc = f"Calls torch._C.{function} on {subject}."
        entry = CatalogueEntry(
            PREFIX + name,
            name,
            parameters=own,
            group=next(groups, "Module" if on_module else "Graph"),
            doc=f"{SUMMARIES[name]}\n\n{doc}" if name in SUMMARIES else doc,
        )
        yield PassBinding(entry, formals, supplied)


def _parameter(text: str) -> Parameter:
    name, _, rest = text.partition(": ")
    annotation, _, default = rest.partition(" = ")
    annotation = re.sub(r"\w+(?:::|\.)", "", annotation)
    annotation = re.sub(r"Supports(Int|Float)(?: \| SupportsIndex)?", r"\1", annotation)
    annotation = annotation.lower() if annotation in ("Int", "Float") else annotation
    if annotation == "str" and default and not isinstance(ast.literal_eval(default), str):
        default = ""  # One binding gives a string a list for its default, and cannot use it.
    kind = _KINDS.get(annotation, "expression")
    return Parameter(name, kind, annotation, required=not default, default=default or None)
