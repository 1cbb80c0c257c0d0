"""An ONNX model as ONNX's own runtimes run it, and the names that it gives its values."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from workbench.compilers.abilities.evaluation import (
    Arguments,
    Function,
    ModelNames,
    ReferenceRuntime,
)
from workbench.compilers.tvm.inputs.onnx_import import onnx_inputs, read_external_data


def runtimes(path: Path) -> list[ReferenceRuntime]:
    return [
        ReferenceRuntime("ONNX Runtime", partial(_onnx_runtime, path)),
        ReferenceRuntime("ONNX's reference evaluator", partial(_reference_evaluator, path)),
    ]


def names(path: Path) -> ModelNames:
    model = _graph_only(path)
    return ModelNames(
        inputs=tuple(value.name for value in onnx_inputs(model)),
        outputs=tuple(value.name for value in model.graph.output),
    )


def initializers(path: Path, wanted: Collection[str]) -> dict[str, Any]:
    model = _graph_only(path)
    tensors = [tensor for tensor in model.graph.initializer if tensor.name in wanted]
    if tensors:
        read_external_data(model, path)
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def _graph_only(path: Path) -> Any:
    return onnx.load(path, format="protobuf", load_external_data=False)


def _onnx_runtime(path: Path) -> Function:
    import onnxruntime

    model = _graph_only(path)
    size = sum(file.stat().st_size for file in [path, *read_external_data(model, path)])
    # ONNX Runtime refuses external data behind a symbolic link, so give it the bytes if they fit.
    source = model.SerializeToString() if size < onnx.checker.MAXIMUM_PROTOBUF else str(path)
    options = onnxruntime.SessionOptions()
    # Its own rewrites are one more compiler that could be wrong.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    return _function(session, model)


def _reference_evaluator(path: Path) -> Function:
    from onnx.reference import ReferenceEvaluator

    model = _graph_only(path)
    read_external_data(model, path)
    return _function(ReferenceEvaluator(model), model)


def _function(session: Any, model: Any) -> Function:
    inputs = [value.name for value in onnx_inputs(model)]

    def run(arguments: Arguments) -> list[Any]:
        feed = {name: np.array(value) for name, value in zip(inputs, arguments, strict=True)}
        with np.errstate(all="ignore"):
            results = session.run(None, feed)
        # TVM gives a sequence as a tuple, whose fields count as outputs.
        sequences = (result if isinstance(result, list) else [result] for result in results)
        return [np.asarray(array) for sequence in sequences for array in sequence]

    return run
