"""The memory that the VM holds as it runs a model."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import tvm
import tvm_ffi

from workbench.compilers.tvm.profiling.kernel_work import tensor_bytes

_STRONG_COUNT = 0xFFFF_FFFF
"""In TVM's C ABI, an object starts with 64 bits whose lower half counts its references."""


class MemoryTracker:
    """A record of the VM's storages, which sees when the VM lets go of each.

    The bytecode's `null_value` calls would not tell, since a tensor or a view keeps its storage.
    """

    def __init__(self) -> None:
        self._storages: list[tuple[Any, int]] = []
        self._results: set[int] = set()
        self._resident: dict[int, int] = {}

    @property
    def resident_bytes(self) -> int:
        """Of the tensors that kernels were given and the VM did not allocate."""
        return sum(self._resident.values())

    def note_builtin(self, name: str, arguments: Sequence[Any], result: Any) -> None:
        if name == "vm.builtin.alloc_storage":
            shape = next(given for given in arguments if isinstance(given, tvm_ffi.Shape))
            dtype = next(given for given in arguments if isinstance(given, str))
            self._storages.append((result, math.prod(shape) * tvm_ffi.dtype(dtype).itemsize))
        elif name == "vm.builtin.alloc_tensor":
            self._results.add(result.data_ptr())

    def note_kernel(self, arguments: Sequence[Any]) -> None:
        for given in arguments:
            if isinstance(given, tvm.runtime.Tensor) and given.data_ptr() not in self._results:
                self._resident[given.data_ptr()] = tensor_bytes(given)

    def bytes_in_use(self) -> int:
        self._storages = [pair for pair in self._storages if _references(pair[0]) > 1]
        return sum(size for _, size in self._storages)


def _references(storage: Any) -> int:
    return ctypes.c_uint64.from_address(storage.__chandle__()).value & _STRONG_COUNT
