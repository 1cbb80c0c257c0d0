"""What TVMScript's `metadata[...]` references stand for: tensors, long strings and other objects.

Only the printer knows how it numbers them, and it tells only by writing them all out as JSON. So
each tensor is first replaced by a small placeholder that holds its description.
"""

import ast
import math
import zlib
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

import numpy as np
import tvm
import tvm_ffi
from msgspec import msgpack
from msgspec.structs import replace
from tvm_ffi.serialization import from_json_graph_str

from workbench.compilers.tvm import renames
from workbench.model.ir import Constant

_OPENING, _CLOSING = 'metadata = tvm.ir.load_json("""', '""")\n'
_MARK = b"workbench placeholder\0"

Value = TypeVar("Value")


class GenerationCache(Generic[Value]):
    """A cache whose keys are large objects: it drops those unused between two calls of `age`."""

    def __init__(self) -> None:
        self._young: dict[Hashable, Value] = {}
        self._old: dict[Hashable, Value] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        if key not in self._young:
            self._young[key] = self._old.pop(key) if key in self._old else make()
        return self._young[key]

    def age(self) -> None:
        self._young, self._old = {}, self._young


class TensorPlaceholders(GenerationCache[tuple[Any, Any]]):
    """A cache of the placeholder for each tensor, so that weights are hashed once."""

    def put_in(self, node: Any) -> Any:
        """A copy of a function, or of a module without functions, which prints the same."""
        callback = ((tvm.ir.GenericConst, tvm_ffi.Tensor), self._placeholder)
        if not isinstance(node, tvm.IRModule):
            node = tvm_ffi.structural_map(node, callback, order="pre")
        # TVM's mutators skip attributes, where keep_params_in_input puts the weights.
        for key, value in list(node.attrs.items()) if node.attrs else ():
            if isinstance(value, tvm_ffi.Array | tvm_ffi.Map | tvm_ffi.Tensor):
                node = node.with_attr(key, tvm_ffi.structural_map(value, callback, order="pre"))
        return node

    def _placeholder(self, value: Any) -> Any:
        # By address, since == on a constant goes through slow Python. The cache holds the value, so
        # that its address stays its own.
        return self.get(value.__chandle__(), lambda: (value, _placeholder(value)))[1]


def _placeholder(value: Any) -> Any:
    tensor = _payload(value)
    if not isinstance(tensor, tvm_ffi.Tensor) or not len(tensor.shape):
        return value  # The printer spells most scalars out.
    data = tvm.runtime.tensor(np.frombuffer(_MARK + msgpack.encode(_described(tensor)), "uint8"))
    return data if tensor is value else tvm.ir.GenericConst(data, value.ty)


def split(script: str) -> tuple[str, tuple[Constant, ...]]:
    """The text that `script(show_meta=True)` gave, less its metadata, and what that holds."""
    if not script.startswith(_OPENING):
        return script, ()
    saved, _, text = script.removeprefix(_OPENING).partition("}" + _CLOSING)
    metadata = from_json_graph_str(ast.literal_eval(f'"""{saved}}}"""'))
    return text, tuple(
        replace(_constant(_payload(value)), reference=f'metadata["{kind}"][{index}]')
        for kind, values in sorted(metadata.items())
        for index, value in enumerate(values)
    )


def digest(value: Any) -> str:
    """TVM's structural hash, which is the same in every process."""
    return f"{tvm_ffi.structural_hash(value, map_free_vars=True) % 2**64:016x}"


def _payload(value: Any) -> Any:
    return renames.constant_value(value) if isinstance(value, tvm.ir.GenericConst) else value


def _constant(value: Any) -> Constant:
    if isinstance(value, tvm_ffi.Tensor) and str(value.dtype) == "uint8":
        data = value.numpy().tobytes()
        if data.startswith(_MARK):
            return msgpack.decode(data.removeprefix(_MARK), type=Constant)
    return _described(value)


def _described(value: Any) -> Constant:
    """TVM hashes bytes so weakly that [4.0, 1.0] and [1.0, 2.0] collide, so a checksum follows its
    hash. The hash stays first, as older run files have only that.
    """
    if not isinstance(value, tvm_ffi.Tensor):
        text = getattr(value, "value", value)
        checksum = f"{zlib.crc32(text.encode()):08x}" if isinstance(text, str) else ""
        return Constant(digest(value) + checksum, type(value).__name__, 0)
    checksum = f"{zlib.crc32(value.numpy().reshape(-1).view('uint8')):08x}"
    shape, dtype = tuple(value.shape), value.dtype
    size = (math.prod(shape) * dtype.bits * dtype.lanes + 7) // 8
    return Constant(digest(value) + checksum, f"{dtype}{list(shape)}", size)
