"""Static checks of a trace. Many of the errors that they find would crash or hang TVM."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import UNSET

from workbench.model import wording
from workbench.model.errors import suggest
from workbench.model.traces import index_maps, kinds
from workbench.model.traces.kinds import INDEX_MAPS, KINDS
from workbench.model.traces.trace import NONE, UNBOUND, Instruction, Trace

_INT32 = 2**31
_MAX_TILES = 64
_SCALARS = {str, int, bool}
_SAMPLING = set(filter(kinds.samples, KINDS))
_WITHOUT_MAPS = {
    (name, len(kind.attrs)): range(
        len(kind.inputs), _INT32 if kind.variadic else len(kind.inputs) + 1
    )
    for name, kind in KINDS.items()
    if not set(INDEX_MAPS) & {*kind.inputs, *kind.attrs}
}
"""The numbers of inputs that an instruction may have, by its kind and its number of attributes."""


class TraceError(NamedTuple):
    """An error in one instruction of a trace."""

    step: int
    message: str


def first_fault(trace: Trace) -> TraceError | None:
    defined: set[str] = set()
    for step, instruction in enumerate(trace):
        cause = None
        if not _is_plain(instruction, defined):
            cause = shape_fault(instruction) or next(_faults(instruction, defined), None)
        elif instruction.kind in _SAMPLING or instruction.decision is not UNSET:
            cause = next(_sampling_faults(instruction, instruction.named_attrs()), None)
        if cause:
            return TraceError(step, cause)
        for name in instruction.outputs:
            if name in defined or name == NONE:
                return TraceError(step, f"It defines {name[:80]!r} for the second time.")
            if name != UNBOUND:
                defined.add(name)
    return None


def shape_fault(instruction: Instruction) -> str | None:
    """Why its inputs and attributes cannot be matched with parameters."""
    name, inputs, attrs = instruction.kind, len(instruction.inputs), len(instruction.attrs)
    kind = KINDS.get(name)
    if kind is None:
        return f"TVM has no instruction called {name[:80]!r}.{suggest(name, KINDS)}"
    wanted = len(kind.inputs)
    # TVM records a reorder of no loops, and replays it.
    if inputs < wanted - (name == "Reorder") or (inputs > wanted and not kind.variadic):
        return f"It takes {wording.plural(wanted, 'input')}{_listed(kind.inputs)}, not {inputs}."
    if attrs != len(kind.attrs):
        count = wording.plural(len(kind.attrs), "attribute")
        return f"It takes {count}{_listed(kind.attrs)}, not {attrs}."
    return None


def argument_fault(kind: str, arguments: dict[str, Any]) -> str | None:
    """Why a primitive's arguments, keyed by parameter name, are invalid."""
    if missing := [n for n in KINDS[kind].attrs if kinds.samples(kind) and n not in arguments]:
        return f"It needs a value for {', '.join(missing)}."
    if cause := next(_argument_faults(kind, arguments), None):
        return cause
    if arguments.get("decision") is None:
        return None
    attrs = tuple(arguments[name] for name in KINDS[kind].attrs)
    return decision_fault(Instruction(kind, attrs=attrs), arguments["decision"])


def decision_fault(instruction: Instruction, decision: Any) -> str | None:
    """Why the decision of an otherwise valid instruction is invalid."""
    kind, attrs = instruction.kind, instruction.attrs
    if not kinds.samples(kind):
        wanted = "no decision"
    elif kind in kinds.TILES:
        factors = decision if isinstance(decision, list) and all(map(_whole, decision)) else []
        # TVM writes -1 for the outer factor of a loop with no constant extent.
        if len(factors) == attrs[0] and all(
            f > 0 or (f, n) == (-1, 0) for n, f in enumerate(factors)
        ):
            return None
        wanted = f"a list of {attrs[0]} whole factors of 1 or more"
    elif kind == kinds.CATEGORICAL:
        if _whole(decision) and 0 <= decision < len(attrs[0]):
            return None
        wanted = f"the index of a candidate, from 0 to {len(attrs[0]) - 1}"
    elif _whole(decision):
        return None
    else:
        wanted = "the index of a loop, -1 for the root, or -2 to inline"
    return f"Its decision is {_shown(decision)}, but it takes {wanted}."


def _is_plain(instruction: Instruction, defined: set[str]) -> bool:
    """Most instructions take known variables and scalars, so only their sampling can be wrong."""
    inputs, attrs = instruction.inputs, instruction.attrs
    for value in inputs:
        if not (value in defined if type(value) is str else type(value) is int and value > 0):
            return False
    for value in attrs:
        if type(value) not in _SCALARS:
            return False
    return len(inputs) in _WITHOUT_MAPS.get((instruction.kind, len(attrs)), ())


def _faults(instruction: Instruction, defined: set[str]) -> Iterator[str]:
    for name in instruction.uses():
        if name not in defined:
            yield f"It uses {name[:80]!r}, which no earlier instruction defines."
    values, attrs = instruction.named_inputs(), instruction.named_attrs()
    for name, value in values.items():
        if name != "factors" and _holds(value, (None, NONE)):
            yield f"Its {name} is None, or holds None."
    for name, value in attrs.items():
        if name != "pad_value" and _holds(value, (None,)):
            yield f"Its {name} is null, or holds null."
    values |= attrs
    for name in INDEX_MAPS:
        if values.get(name) is not None and not index_maps.is_readable(values[name]):
            yield f"Its {name} is not an IndexMap that this TVM can read."
    yield from _sampling_faults(instruction, values)


def _sampling_faults(instruction: Instruction, arguments: dict[str, Any]) -> Iterator[str]:
    yield from _argument_faults(instruction.kind, arguments)
    if instruction.kind in kinds.TILES and arguments["n"] != len(instruction.outputs):
        count = wording.plural(len(instruction.outputs), "output")
        yield f"Its n is {arguments['n']}, and it has {count}."
    if instruction.decided and (cause := decision_fault(instruction, instruction.decision)):
        yield cause


def _argument_faults(kind: str, attrs: dict[str, Any]) -> Iterator[str]:
    factors = attrs.get("factors")
    if isinstance(factors, list) and any(type(f) is int and f < 1 for f in factors):
        yield "One of its factors is 0 or less. Write None for one that TVM should infer."
    if kind == kinds.CATEGORICAL:
        candidates, probs = attrs["candidates"], attrs["probs"]
        if not (isinstance(candidates, list) and candidates and all(map(_whole, candidates))):
            yield f"Its candidates are {_shown(candidates)}, not a list of whole numbers."
        elif not (
            isinstance(probs, list)
            and len(probs) == len(candidates)
            and all(isinstance(p, int | float) and p >= 0 for p in probs)
            and any(probs)
        ):
            yield f"Its probs are {_shown(probs)}: it needs a probability for each candidate."
    elif kind in kinds.TILES:
        n = attrs["n"]
        if not _whole(n) or not 0 < n <= _MAX_TILES:
            yield f"Its n is {_shown(n)}. Give 1 to {_MAX_TILES}."
        elif kind == kinds.PERFECT_TILE:
            most = attrs["max_innermost_factor"]
            if not _whole(most) or (most < 1 and most != -1):
                yield f"Its max_innermost_factor is {_shown(most)}. Give 1 or more, or -1 for any."
        elif not (_whole(attrs["innerpart_factor"]) and attrs["innerpart_factor"] > 0):
            yield f"Its innerpart_factor is {_shown(attrs['innerpart_factor'])}. Give 1 or more."
        elif not (_whole(attrs["partition_pos"]) and 0 <= attrs["partition_pos"] < n):
            yield f"Its partition_pos is {_shown(attrs['partition_pos'])}. Give 0 to {n - 1}."


def _holds(value: Any, empty: tuple[str | None, ...]) -> bool:
    return any(_holds(v, empty) for v in value) if isinstance(value, list) else value in empty


def _whole(value: Any) -> bool:
    return type(value) is int and -_INT32 <= value < _INT32


def _listed(names: tuple[str, ...]) -> str:
    return f" ({', '.join(names)})" if names else ""


def _shown(value: Any) -> str:
    return json.dumps(value, default=repr)[:80]
