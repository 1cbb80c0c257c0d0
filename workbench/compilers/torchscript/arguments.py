"""Works out an example for each argument: from the user's shapes, the input's own examples, the
graph's types, and how the graph uses the argument.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from workbench.compilers.torchscript.printing import attributes_of
from workbench.compilers.torchscript.scripted import Argument, Scripted
from workbench.model import wording
from workbench.model.errors import UserError, suggest

_NUMBERS = {"int": "int64", "float": "float64", "bool": "bool"}
_REARRANGING = re.compile(
    "aten::(view|reshape|flatten|squeeze|unsqueeze|t|transpose|permute|expand|repeat|slice|select"
    "|contiguous|clone|detach|to)"
)
"""Ops whose result holds the values of their first operand."""


def arguments_of(
    mod: Scripted, schema: Any, examples: Sequence[Any], shapes: Mapping[str, tuple[int, ...]]
) -> tuple[Argument, ...]:
    """`schema` has the names and defaults. `examples` may stop short of the last argument."""
    skip = int(mod.owner is not None)
    formals, inputs = schema.arguments[skip:], list(mod.graph.inputs())[skip:]
    if len(examples) > len(formals):
        takes = wording.plural(len(formals), "argument")
        raise UserError(f"example_inputs has {len(examples)} values, and {mod.name} takes {takes}.")
    rows, floating = _index_bounds(mod)[skip:], floating_dtype(mod.owner)
    arguments = []
    for index, (formal, value) in enumerate(zip(formals, inputs, strict=True)):
        name = formal.name
        # A printed graph has only the names of its values, which end in a count.
        if name not in shapes and [_stem(f.name) for f in formals].count(_stem(name)) == 1:
            name = _stem(name)
        declared = Argument(name, "Tensor", "int64" if rows[index] else floating, below=rows[index])
        argument = _argument(declared, formal, value.type(), examples[index : index + 1])
        if name in shapes and "Tensor" in (argument.type, _optional_of(value.type())):
            typed = argument if argument.type == "Tensor" else declared
            argument = typed._replace(shape=shapes[name], fixed=())
        arguments.append(argument)
    tensors = [argument.name for argument in arguments if argument.type == "Tensor"]
    if unknown := [name for name in shapes if name not in tensors]:
        hint = suggest(unknown[0], tensors) or f" It takes {', '.join(tensors) or 'none'}."
        raise UserError(f"{mod.name} takes no tensor called {unknown[0]}.{hint}")
    return tuple(arguments)


def _argument(tensor: Argument, formal: Any, type_: Any, example: Sequence[Any]) -> Argument:
    """Describe one argument.

    `tensor` is the default for a tensor of which nothing more is known.
    """
    if example and isinstance(given := example[0], torch.Tensor):
        counts = not given.is_floating_point() and given.dtype != torch.bool and given.numel()
        # Integers may index something, unless the example shows that they can be negative.
        below = tensor.below or (int(given.max()) + 1 if counts and given.min() >= 0 else None)
        return tensor._replace(dtype=_name(given.dtype), shape=tuple(given.shape), below=below)
    if isinstance(type_, torch.TensorType):
        sizes, dtype = type_.sizes(), type_.dtype()
        shape = None if sizes is None else tuple(sizes)
        return tensor._replace(dtype=_name(dtype) if dtype else tensor.dtype, shape=shape)
    fixed = tuple(example) or ((formal.default_value,) if formal.has_default_value() else ())
    return Argument(tensor.name, str(type_), _NUMBERS.get(str(type_), ""), fixed=fixed)


def _optional_of(type_: Any) -> str:
    return str(type_.getElementType()) if isinstance(type_, torch.OptionalType) else ""


def _index_bounds(mod: Scripted) -> list[int | None]:
    """For each input of the graph, the rows of the smallest embedding that it indexes."""
    graph = mod.graph.copy()
    torch._C._jit_pass_inline(graph)
    known = attributes_of(graph, mod.owner)

    def rows(table: Any) -> int:
        weight = known[table.unique()][1] if table.unique() in known else table.toIValue()
        return len(weight) if isinstance(weight, torch.Tensor) else 1

    def bound(value: Any) -> int | None:
        tables, holders = [], [value]
        while holders:
            for use in holders.pop().uses():
                if use.user.kind() == "aten::embedding" and use.offset == 1:
                    tables.append(use.user.inputsAt(0))
                elif use.offset == 0 and _REARRANGING.fullmatch(use.user.kind()):
                    holders.append(use.user.output())
        return min(map(rows, tables), default=None)

    return list(map(bound, graph.inputs()))


def floating_dtype(owner: Any) -> str:
    weights = () if owner is None else torch.jit._recursive.wrap_cpp_module(owner).parameters()
    return next((_name(w.dtype) for w in weights if w.is_floating_point()), "float32")


def _stem(name: str) -> str:
    return re.sub(r"(?<=\D)\.\d+$", "", name)


def _name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")
