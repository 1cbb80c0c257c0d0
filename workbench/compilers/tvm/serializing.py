"""Puts an IRModule in a content store, with each large tensor in a file of its own.

TVM's JSON holds tensors in Base64, which is slow, and the snapshots of a run share most of theirs.
So a large constant is replaced by a small one that holds the digest of its tensor.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tvm
import tvm_ffi
from tvm import relax

from workbench.compilers.interface import explain
from workbench.compilers.serializing import ModuleSerializer
from workbench.compilers.tvm import renames
from workbench.model.errors import UserError
from workbench.model.stored_module import Digest, StoredModule
from workbench.storage.content_store import ContentStore

_MIN_ELEMENTS = 1024
"""A tensor with fewer stays in the module's JSON."""
_DIGEST_SHAPE = (32,)
_NAME = "tensor"


class TvmSerializer(ModuleSerializer):
    """A serializer of IRModules. It writes each tensor once, and modules share what it reads."""

    def __init__(self, store: ContentStore) -> None:
        super().__init__(store)
        self._tensors: dict[Digest, Any] = {}
        # By address. Each entry holds its tensor, so that the address is not used again.
        self._digests: dict[int, tuple[Any, Digest]] = {}

    def save(self, module: Any) -> StoredModule:
        tensors: dict[Digest, None] = {}

        def placeholder(tensor: Any) -> Any:
            if math.prod(tensor.shape) < _MIN_ELEMENTS or tensor.device != tvm.cpu():
                return None
            digest = self._save_tensor(tensor)
            tensors[digest] = None
            return tvm.runtime.tensor(np.frombuffer(bytes.fromhex(digest), "uint8"))

        try:
            text = tvm.ir.save_json(with_tensors_replaced(module, placeholder))
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"TVM cannot serialize the module. {explain(error)}") from None
        return StoredModule(self.store.put(text.encode()), tuple(tensors))

    def load(self, stored: StoredModule) -> Any:
        digests = set(stored.tensors)

        def original(tensor: Any) -> Any:
            if tuple(tensor.shape) != _DIGEST_SHAPE or str(tensor.dtype) != "uint8":
                return None
            digest = tensor.numpy().tobytes().hex()
            return self._load_tensor(digest) if digest in digests else None

        module = tvm.ir.load_json(self.store.get(stored.digest).decode())
        return with_tensors_replaced(module, original) if digests else module

    def _save_tensor(self, tensor: Any) -> Digest:
        address = tensor.__chandle__()
        if address not in self._digests:
            digest = self.store.put(tvm.runtime.save_param_dict({_NAME: tensor}))
            self._digests[address] = (tensor, digest)
            self._tensors.setdefault(digest, tensor)
        return self._digests[address][1]

    def _load_tensor(self, digest: Digest) -> Any:
        if digest not in self._tensors:
            tensor = tvm.runtime.load_param_dict_from_file(str(self.store.path(digest)))[_NAME]
            self._tensors[digest] = tensor
            self._digests[tensor.__chandle__()] = (tensor, digest)
        return self._tensors[digest]


def with_tensors_replaced(module: Any, replacement: Callable[[Any], Any]) -> Any:
    """A copy in which each constant keeps its type. `replacement` gives None to keep a tensor."""
    replaced: dict[int, Any] = {}

    def visit(constant: Any) -> Any:
        # Passes tell constants apart by identity, so one that is used twice must stay one.
        address = constant.__chandle__()
        if address not in replaced:
            value = renames.constant_value(constant)
            tensor = replacement(value) if isinstance(value, tvm_ffi.Tensor) else None
            made = tvm.ir.GenericConst
            replaced[address] = constant if tensor is None else made(tensor, constant.ty)
        return replaced[address]

    copy = module.clone()
    for var, function in module.functions.items():
        if isinstance(function, relax.Function):
            copy[var] = tvm_ffi.structural_map(function, (tvm.ir.GenericConst, visit))
    return copy
