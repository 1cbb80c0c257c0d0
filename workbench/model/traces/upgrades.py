"""Brings a trace that an earlier TVM wrote up to today's instructions. The JSON has no version,
so each instruction is judged by its shape.
"""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from workbench.model import wording
from workbench.model.traces import index_maps
from workbench.model.traces.kinds import GET_BLOCK, KINDS
from workbench.model.traces.trace import Instruction, Trace, is_index_map

_GAINED: dict[str, tuple[Any, ...]] = {  # Trailing attributes, with the values that were implied.
    "Split": (True, False),
    "Fuse": (True,),
    "Blockize": (True,),
    "Tensorize": (True,),
    "ComputeAt": (-1,),
    "ReverseComputeAt": (-1,),
    "TransformLayout": (None, False),
}
_TODAYS_GRAPH = (0, 27)
_LOCAL_STAGE = "manifest_shared_memory_local_stage"
_BINARY = ("Add", "Sub", "Mul", "Div", "Mod", "FloorDiv", "FloorMod", "Min", "Max")
_OPERATIONS = {
    "bitwise_and": "BitwiseAnd",
    "bitwise_or": "BitwiseOr",
    "bitwise_xor": "BitwiseXor",
    "shift_left": "LShift",
    "shift_right": "RShift",
}


def upgraded(trace: Trace) -> tuple[Trace, list[str]]:
    """The trace, and a sentence on each kind of change that it needed."""
    changes: Counter[str] = Counter()
    result = []
    for instruction in trace:
        latest = instruction
        for change, latest in _upgrades(instruction):  # noqa: B007
            changes[change] += 1
        result.append(latest)
    notes = [
        f"Upgraded {wording.plural(count, 'instruction')} of an older TVM: {change}."
        for change, count in changes.items()
    ]
    return tuple(result), notes


def _upgrades(old: Instruction) -> Iterator[tuple[str, Instruction]]:
    kind = old.kind
    if kind == "GetBlock":
        yield f"GetBlock is now {GET_BLOCK}", replace(old, kind=GET_BLOCK)
    if kind in ("CacheRead", "CacheWrite") and len(old.inputs) == 1:
        yield f"{kind} gained consumer_blocks=[]", replace(old, inputs=(*old.inputs, []))
    if kind in ("Annotate", "Unannotate") and old.attrs == (f"tir.{_LOCAL_STAGE}",):
        yield f"tir.{_LOCAL_STAGE} is now under tirx", replace(old, attrs=(f"tirx.{_LOCAL_STAGE}",))
    if kind == "TransformLayout" and len(old.inputs) == 1 and len(old.attrs) > 2:
        inputs, attrs = (*old.inputs, old.attrs[2]), old.attrs[:2] + old.attrs[3:]
        old = replace(old, inputs=inputs, attrs=attrs)
        yield "TransformLayout takes its index_map as an input", old
    if kind in _GAINED and 0 < (lack := len(KINDS[kind].attrs) - len(old.attrs)) <= len(
        _GAINED[kind]
    ):
        gained = dict(zip(KINDS[kind].attrs[-lack:], _GAINED[kind][-lack:], strict=True))
        old = replace(old, attrs=(*old.attrs, *gained.values()))
        yield f"{kind} gained {', '.join(f'{k}={v}' for k, v in gained.items())}", old
    inputs, attrs = tuple(map(_index_map, old.inputs)), tuple(map(_index_map, old.attrs))
    if (inputs, attrs) != (old.inputs, old.attrs):
        yield (
            "its IndexMap was converted to the current JSON encoding",
            replace(old, inputs=inputs, attrs=attrs),
        )


def _index_map(value: Any) -> Any:
    """An old IndexMap respelled. Anything else, readable or not, is left for the checks."""
    if not (isinstance(value, str) and is_index_map(value) and "IndexMap" in value):
        return value
    try:
        document = json.loads(value)
        if "root" in document:
            return _InstructionUpgrader(list(map(_from_text_fields, document["nodes"]))).of(
                document["root"]
            )
        # Workers run this too, and the interpreter of a user's own TVM may lack `packaging`.
        release = tuple(map(int, document["metadata"]["tvm_version"].split(".")[:2]))
        if release < _TODAYS_GRAPH:
            return _InstructionUpgrader(document["nodes"]).of(document["root_index"])
    except index_maps.DAMAGE:
        pass
    return value


def _from_text_fields(node: Any) -> dict[str, Any]:
    """A node of the graph that TVM wrote before it had tvm-ffi, in the later layout."""
    data = node.get("attrs", node.get("repr_str", node.get("data", ())))
    return {"type": node["type_key"], "data": data}


class _InstructionUpgrader:
    """A converter of an earlier TVM's instructions into today's."""

    def __init__(self, nodes: list[Any]) -> None:
        self._old = nodes
        self._new: list[Any] = [{"type": "None"}]
        self._done = {0: 0}

    def of(self, root: int) -> str:
        return json.dumps({"root_index": self._node(root), "nodes": self._new})

    def _add(self, kind: str, data: Any) -> int:
        self._new.append({"type": kind, "data": data})
        return len(self._new) - 1

    def _node(self, index: str | int) -> int:
        if int(index) not in self._done:
            self._done[int(index)] = self._add(*self._respell(self._old[int(index)]))
        return self._done[int(index)]

    def _data(self, index: str | int) -> Any:
        return self._old[int(index)]["data"]

    def _respell(self, node: Any) -> tuple[str, Any]:
        kind, old = node["type"].rpartition(".")[2], node["data"]
        if kind == "String":
            return "ffi.String", old
        if kind == "Array":
            return "ffi.Array", [self._node(item) for item in old]
        if kind == "IndexMap":
            names = ("initial_indices", "final_indices", "inverse_index_map")
            return index_maps.ROOT_TYPE, {name: self._node(old.get(name, 0)) for name in names}
        dtype = old.get("dtype") or self._data(old["ty"])["dtype"]
        typed = {"span": 0, "ty": self._add("ir.PrimType", {"span": 0, "dtype": dtype})}
        if kind in ("Var", "SizeVar"):
            return "ir.Var", typed | {"name": self._node(old["name"])}
        if kind == "IntImm":
            return "ir.IntImm", typed | {"value": self._add("int", int(old["value"]))}
        if kind == "FloatImm":
            return "ir.FloatImm", typed | {"value": float(old["value"])}
        if kind == "Cast":
            return "prim.Cast", typed | {"value": self._node(old["value"])}
        if kind in _BINARY:
            a, b = old["a"], old["b"]
        else:
            kind = _OPERATIONS[self._data(old["op"]).rpartition(".")[2]]
            a, b = self._data(old["args"])
        return f"prim.{kind}", typed | {"a": self._node(a), "b": self._node(b)}
