"""A trace as Python. TVM's own `as_python` escapes no string, and needs a trace that replays."""

import json
import keyword
import math
import re
import zlib
from typing import Any

from workbench.model.traces import index_maps
from workbench.model.traces.checks import shape_fault
from workbench.model.traces.kinds import INDEX_MAPS, KINDS
from workbench.model.traces.trace import NONE, Instruction, Trace, is_index_map, is_text

_RESERVED = ("sch", "tvm", "T", "float")
_FLAGS = ("preserve_", "disable_", "assume_")
_SIDES = {0: '"read"', 1: '"write"'}
_VARIADIC = ("loops", "ordered_loops")
_LEADING = (
    *("block", "block_or_loop", "scope_block", "loop", "target", "name", "candidates"),
    *("factors", "thread_axis", "ann_key", "ann_val", "read_buffer_index", "write_buffer_index"),
)
_LAST = {"ann_val", "consumer_blocks"}
"""Inputs that the method takes after its attributes."""
_DEFAULTS = {
    "consumer_blocks": "[]",
    "preserve_unit_iters": "True",
    "preserve_unit_loops": "False",
    "disable_predication": "False",
    "assume_injective_transform": "False",
    "pad_value": "None",
    "index": "-1",
}


def line(instruction: Instruction, brief: bool = False) -> str:
    """One statement. What cannot be a call is a comment that holds the JSON.

    A `brief` one leaves out defaults, and the names of the arguments that come first.
    """
    if shape_fault(instruction):
        parts = [instruction.kind, instruction.inputs, instruction.attrs, instruction.outputs]
        return f"# {json.dumps(parts)}"
    kind, given, bare = KINDS[instruction.kind], [], brief
    for name, text in arguments(instruction).items():
        if name in _VARIADIC:
            given.append(text[1:-1])
        elif not brief or _DEFAULTS.get(name) != text:
            bare = bare and name in _LEADING
            given.append(text if bare else f"{name}={text}")
    call = f"sch.{kind.method}({', '.join(given)})"
    names = ", ".join(map(identifier, instruction.outputs))
    comma = "," if kind.listed and len(instruction.outputs) == 1 else ""
    return f"{names}{comma} = {call}" if names else call


def arguments(instruction: Instruction) -> dict[str, str]:
    """Python for each parameter of the instruction's method."""
    values = instruction.named_inputs() | instruction.named_attrs()
    spelled = {name: _input(value) for name, value in instruction.named_inputs().items()}
    spelled |= {name: literal(value) for name, value in instruction.named_attrs().items()}
    for name, value in values.items():
        if name in INDEX_MAPS and isinstance(value, str):
            spelled[name] = _index_map(value, paired=name == "gen_new_ranges")
        elif name.startswith(_FLAGS):
            spelled[name] = str(bool(value))
        elif name == "buf_type" and isinstance(value, int):
            spelled[name] = _SIDES.get(value, spelled[name])
        elif name == "probs" and isinstance(value, list):
            spelled[name] = literal([float(p) if isinstance(p, int) else p for p in value])
    if "buffer" in spelled:
        spelled["buffer"] = f"({spelled.pop('buf_type')}, {spelled['buffer']})"
    for name in _LAST & spelled.keys():
        spelled[name] = spelled.pop(name)
    return spelled | ({"decision": literal(instruction.decision)} if instruction.decided else {})


def script(trace: Trace) -> str:
    """A module whose `apply_trace(sch)` does what the trace does."""
    imports = ["import tvm", "from tvm import tirx as T"]
    if any(instruction.kind == "Tensorize" for instruction in trace):
        imports.insert(1, "import tvm.s_tir.tensor_intrin")
    body = [f"    {text}" for text in map(line, trace)] or ["    pass"]
    return "\n".join([*imports, "", "", "def apply_trace(sch: tvm.s_tir.Schedule):", *body, ""])


def identifier(name: str) -> str:
    """A valid identifier for a variable, since a trace file may use any name."""
    plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
    if plain and not keyword.iskeyword(name) and name not in _RESERVED:
        return name
    return f"x{zlib.crc32(ascii(name).encode()):08x}"


def literal(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if value.isprintable() else repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(k)}: {literal(v)}' for k, v in value.items())}}}"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)


def _input(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_input, value))}]"
    if not isinstance(value, str):
        return literal(value)
    if is_text(value):
        return literal(value[1:-1])
    if is_index_map(value):
        return _index_map(value)
    return NONE if value == NONE else identifier(value)


def _index_map(text: str, paired: bool = False) -> str:
    return index_maps.as_lambda(text, identifier, paired) or f"tvm.ir.load_json({literal(text)})"
