"""A trace: instructions as TVM's JSON spells them, each with its decision."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from workbench.model.traces import index_maps
from workbench.model.traces.kinds import GET_BLOCK, KINDS, POSTPROC

NONE = "None"
UNBOUND = "_"
"""The output that TVM leaves empty: the outer factor of a loop with no constant extent."""


class Instruction(Struct, frozen=True):
    """One instruction of a schedule trace, with its decision.

    Among `inputs`, a bare string is a variable, NONE is None, a string in quotes is text, and
    one in braces is an IndexMap. With no `decision`, TVM samples one.
    """

    kind: str
    inputs: tuple[Any, ...] = ()
    attrs: tuple[Any, ...] = ()
    outputs: tuple[str, ...] = ()
    decision: Any = UNSET

    @property
    def decided(self) -> bool:
        return self.decision is not UNSET

    def named_inputs(self) -> dict[str, Any]:
        """For a known kind. Those that a variadic parameter takes are one list."""
        names = KINDS[self.kind].inputs
        fixed = len(names) - KINDS[self.kind].variadic
        values = [*self.inputs[:fixed], list(self.inputs[fixed:])]
        return {name.lstrip("*"): value for name, value in zip(names, values, strict=False)}

    def named_attrs(self) -> dict[str, Any]:
        return dict(zip(KINDS[self.kind].attrs, self.attrs, strict=False))

    def uses(self) -> Iterator[str]:
        """The variables that it reads, inside lists and IndexMaps too."""
        return _variables(self.inputs)

    def renamed(self, names: dict[str, str]) -> "Instruction":
        def rename(text: str) -> str:
            return index_maps.renamed(text, names) if is_index_map(text) else names.get(text, text)

        outputs = tuple(names.get(name, name) for name in self.outputs)
        return replace(self, inputs=tuple(map_strings(self.inputs, rename)), outputs=outputs)


Trace = tuple[Instruction, ...]


def is_text(value: str) -> bool:
    return len(value) > 1 and value[0] == value[-1] == '"'


def is_index_map(value: str) -> bool:
    return value[:1] == "{" and value[-1] == "}"


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    """An input with `change` applied to its strings. TVM takes what a dict holds as it is."""
    if isinstance(value, str):
        return change(value)
    return [map_strings(v, change) for v in value] if isinstance(value, list | tuple) else value


def as_json(trace: Trace) -> list[Any]:
    """What `Trace.apply_json_to_schedule` takes."""
    return [
        [[i.kind, list(i.inputs), list(i.attrs), list(i.outputs)] for i in trace],
        [[index, i.decision] for index, i in enumerate(trace) if i.decided],
    ]


def postproc_start(trace: Trace) -> int:
    """The index of the first instruction of post-processing; with none, the length."""
    return next((n for n, i in enumerate(trace) if i.kind == POSTPROC), len(trace))


def functions_named(trace: Trace) -> list[str]:
    return list(dict.fromkeys(i.attrs[1] for i in trace if _names_function(i)))


def aimed_at(trace: Trace, function: str) -> Trace:
    return tuple(
        replace(i, attrs=(i.attrs[0], function)) if _names_function(i) else i for i in trace
    )


def with_decisions(trace: Trace, decisions: dict[int, Any]) -> Trace:
    """The trace with these decisions set. UNSET clears a decision."""
    return tuple(
        replace(i, decision=decisions[n]) if n in decisions else i for n, i in enumerate(trace)
    )


def _names_function(instruction: Instruction) -> bool:
    attrs = instruction.attrs
    return instruction.kind == GET_BLOCK and len(attrs) == 2 and isinstance(attrs[1], str)


def _variables(values: Any) -> Iterator[str]:
    for value in values:
        if isinstance(value, list):
            yield from _variables(value)
        elif not isinstance(value, str) or value == NONE or is_text(value):
            continue
        elif is_index_map(value):
            yield from index_maps.free_variables(value)
        else:
            yield value
