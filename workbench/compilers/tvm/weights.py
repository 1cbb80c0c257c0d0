"""Finds a module's weights, and replaces them with random values.

A weight is any tensor but a scalar, wherever it is: in a constant, an attribute or an annotation.
Scalars are part of the program, and TVM prints them in the IR.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import tvm
import tvm_ffi

from workbench.compilers.abilities.anonymizing import Anonymizing
from workbench.compilers.interface import Module, explain
from workbench.compilers.tvm import renames
from workbench.compilers.tvm.export.loading import faithful_text
from workbench.model.errors import UserError
from workbench.model.project import Input
from workbench.model.redaction import file_name
from workbench.protocol.reports import PublicModule

_TENSOR, _SOURCE_NAME = "ffi.Tensor", "ir.SourceName"
_OPAQUE = ("ffi.Module", "ffi.Bytes")


def json_without_weights(module: Any) -> str | None:
    """The module as TVM's JSON, or None if that would hold weights or compiled code."""
    # Most weights are constants, and finding one saves encoding them all.
    constants: list[Any] = []
    for function in module.functions.values():
        tvm_ffi.structural_walk(function, (tvm.ir.GenericConst, constants.append))
    if any(map(_is_weight, map(renames.constant_value, constants))):
        return None
    text = str(tvm.ir.save_json(module))
    for node in json.loads(text)["nodes"]:
        if node["type"] in _OPAQUE or (
            node["type"] == _TENSOR and _is_weight(_decoded(node["data"]))
        ):
            return None
    return text


class TvmAnonymizing(Anonymizing):
    """The Anonymizing implementation for TVM, which replaces weights with random values."""

    def anonymize(self, module: Module, folder: Path) -> PublicModule:
        random = np.random.default_rng(0)

        @cache  # Equal weights stay equal, which passes that merge constants depend on.
        def replaced(data: str) -> str:
            return _random_like(data, random)

        try:
            text, graph = str(module.script()), json.loads(tvm.ir.save_json(module))
            changed = False
            for node in graph["nodes"]:
                if node["type"] == _TENSOR:
                    changed |= replaced(node["data"]) != node["data"]
                    node["data"] = replaced(node["data"])
                elif node["type"] == _SOURCE_NAME:
                    node["data"] = file_name(node["data"])
                elif node["type"] in _OPAQUE:
                    raise ValueError("it holds compiled code or raw bytes")
        except Exception as error:
            raise UserError(f"The module's weights cannot be replaced. {explain(error)}") from None
        if not changed and not _embeds_source_names(module):
            return PublicModule(text, copy=None)
        file = folder / "module.json"
        file.write_text(json.dumps(graph), encoding="utf-8")
        return PublicModule(text, copy=Input(str(file)))


def _embeds_source_names(module: Any) -> bool:
    """Whether a script would hold the module, or its metadata, as JSON with source locations."""
    text = faithful_text(module)
    return text is None or _SOURCE_NAME in text


def _is_weight(value: Any) -> bool:
    return isinstance(value, tvm_ffi.Tensor) and len(value.shape) > 0


def _decoded(data: str) -> Any:
    """The tensor of a node of TVM's JSON."""
    graph = {"root_index": 0, "nodes": [{"type": _TENSOR, "data": data}]}
    return tvm_ffi.serialization.from_json_graph_str(json.dumps(graph))


def _random_like(data: str, random: np.random.Generator) -> str:
    """A tensor of the same shape and dtype. Both are as TVM's JSON encodes one."""
    values = _decoded(data).numpy()
    if not values.ndim or not values.size:
        return data
    if values.dtype.kind in "biu":
        made = random.integers(0, 2, values.shape).astype(values.dtype)  # Valid as indices.
    else:
        normal = random.standard_normal(values.shape) / math.sqrt(values.size / len(values))
        # A variance, for one, must not turn negative.
        made = (np.abs(normal) if (values >= 0).all() else normal).astype(values.dtype)
    return str(json.loads(tvm.ir.save_json(tvm.runtime.tensor(made)))["nodes"][0]["data"])
