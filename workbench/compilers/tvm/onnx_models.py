"""ONNX models, through TVM's own importer. `onnx` is imported late, to keep the start short."""

from pathlib import Path
from typing import Any

from workbench.compilers.interface import explain
from workbench.model.errors import UserError
from workbench.model.ir import ModelInput
from workbench.storage import files

MAX_BYTES = 2**31
"""Protocol Buffers' own limit. Larger models keep their weights in other files."""


def inputs(path: Path) -> tuple[ModelInput, ...]:
    return _inputs(_read(path, weights=False))


def load(path: Path, shapes: dict[str, tuple[int, ...]]) -> Any:
    from tvm.relax.frontend.onnx import from_onnx

    model = _read(path, weights=True)
    _check_shapes(shapes, {found.name: found for found in _inputs(model)})
    try:
        return from_onnx(model, shape_dict={name: list(dims) for name, dims in shapes.items()})
    except Exception as error:
        raise UserError(f"TVM cannot import {path}. {explain(error)}") from None


def _read(path: Path, weights: bool) -> Any:
    import onnx

    files.check_size(path, MAX_BYTES)
    try:
        model = onnx.load(path, format="protobuf", load_external_data=weights)
    except Exception as error:
        raise UserError(f"Cannot read {path} as an ONNX model. {explain(error)}") from None
    if not model.HasField("graph"):
        raise UserError(f"{path} is not an ONNX model: it has no graph.")
    return model


def _inputs(model: Any) -> tuple[ModelInput, ...]:
    from onnx import TensorProto

    weights = {tensor.name for tensor in model.graph.initializer}
    return tuple(
        ModelInput(
            value.name,
            TensorProto.DataType.Name(value.type.tensor_type.elem_type).lower(),
            tuple(
                dim.dim_value if dim.HasField("dim_value") else dim.dim_param or "?"
                for dim in value.type.tensor_type.shape.dim
            ),
        )
        for value in model.graph.input
        if value.name not in weights
    )


def _check_shapes(shapes: dict[str, tuple[int, ...]], known: dict[str, ModelInput]) -> None:
    for name, dims in shapes.items():
        if name not in known:
            raise UserError(f"The model has no input {name}. It has {', '.join(known)}.")
        declared = known[name].shape
        if declared and len(dims) != len(declared):
            raise UserError(
                f"The input {name} has the shape {list(declared)}, so it takes "
                f"{len(declared)} sizes, not {len(dims)}."
            )
