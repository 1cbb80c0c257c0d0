"""ONNX models, through TVM's own importer. `onnx` is imported late, to keep the start short."""

import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.compilers.interface import Report, explain
from workbench.model.errors import UserError
from workbench.model.ir import Loaded, ModelInput, Note
from workbench.storage import files

MAX_BYTES = 2**31
"""Protocol Buffers' own limit. Larger models keep their weights in other files."""


def inputs(path: Path) -> tuple[ModelInput, ...]:
    return _inputs(_read(path))


def load(path: Path, shapes: dict[str, tuple[int, ...]], report: Report) -> tuple[Any, Loaded]:
    from tvm.relax.frontend.onnx import from_onnx

    model = _read(path)
    declared = {found.name: found for found in _inputs(model)}
    _check_shapes(shapes, declared)
    _check_operators(model, path)
    reads = _read_weights(model, path)
    open_shapes = ", ".join(
        f"{name}[{', '.join(map(str, found.shape))}]"
        for name, found in declared.items()
        if name not in shapes and any(isinstance(size, str) for size in found.shape)
    )
    advice = (
        f"These shapes stay symbolic: {open_shapes}. "
        "Fix them with File > Input Shapes, or with --shape NAME=1,32."
    ) * bool(open_shapes)
    report(f"Importing {len(model.graph.node):,} ONNX nodes", 0, 0)
    try:
        module = from_onnx(model, shape_dict={name: list(dims) for name, dims in shapes.items()})
    except Exception as error:
        message = f"TVM cannot import {path}{_culprit(error)}. {explain(error)}\n{advice}"
        raise UserError(message.strip()) from None
    return module, Loaded(0, (Note(advice),) if advice else (), reads=reads)


def _culprit(error: Exception) -> str:
    """The importer does not say which node it was converting, but its frame still holds it."""
    nodes = [
        frame.f_locals["node"]
        for frame, _ in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_name == "_construct_nodes" and "node" in frame.f_locals
    ]
    return "".join(f", at the {n.op_type} node {n.name or n.output[0]}" for n in nodes[-1:])


def _nodes(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _nodes(attribute.g)


def _check_operators(model: Any, path: Path) -> None:
    """Before the weights are read, and in branches too, where the importer does not look."""
    from tvm.relax.frontend.onnx.onnx_frontend import _get_convert_map

    known = {*_get_convert_map(), "If", "Constant"}
    unknown = {
        f"{node.domain}.{node.op_type}".lstrip(".")
        for node in _nodes(model.graph)
        if node.op_type not in known
    }
    if unknown:
        raise UserError(
            f"{path} uses operators that TVM's importer does not support: "
            f"{', '.join(sorted(unknown))}."
        )


def _read_weights(model: Any, path: Path) -> tuple[str, ...]:
    """Bring external data into the model, and give the files that held it."""
    from onnx import external_data_helper as external

    names = {
        str(path.parent / external.ExternalDataInfo(tensor).location)
        for tensor in external._get_all_tensors(model)
        if external.uses_external_data(tensor)
    }
    if missing := sorted(name for name in names if not Path(name).is_file()):
        raise UserError(f"{path.name} keeps its weights in {missing[0]}, which is not there.")
    try:
        external.load_external_data_for_model(model, str(path.parent))
    except Exception as error:
        raise UserError(f"Cannot read the weights of {path}. {explain(error)}") from None
    return tuple(sorted(names))


def _read(path: Path) -> Any:
    import onnx

    files.check_size(path, MAX_BYTES)
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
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
