"""An ONNX model as ONNX's own runtimes run it, and the names that it gives its values."""

from collections.abc import Callable, Collection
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

ONNX_RUNTIME = "ONNX Runtime"
EVALUATOR = "ONNX's reference evaluator"


def runtimes(path: Path) -> list[ReferenceRuntime]:
    return [
        ReferenceRuntime(ONNX_RUNTIME, partial(_onnx_runtime, path), partial(_optimized, path)),
        ReferenceRuntime(EVALUATOR, partial(_reference_evaluator, path)),
    ]


def names(path: Path) -> ModelNames:
    model = graph_only(path)
    return ModelNames(
        inputs=tuple(value.name for value in onnx_inputs(model)),
        outputs=tuple(value.name for value in model.graph.output),
    )


def initializers(path: Path, wanted: Collection[str]) -> dict[str, Any]:
    model = graph_only(path)
    tensors = [tensor for tensor in model.graph.initializer if tensor.name in wanted]
    if tensors:
        read_external_data(model, path)
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}


def graph_only(path: Path) -> Any:
    return onnx.load(path, format="protobuf", load_external_data=False)


def session_of(runtime: str, model: Any) -> Any:
    """The runtime's session for a model. ONNX Runtime also takes the path of one."""
    if runtime == EVALUATOR:
        from onnx.reference import ReferenceEvaluator

        return ReferenceEvaluator(model)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Its own rewrites are one more compiler that could be wrong.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model if isinstance(model, str) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def _onnx_runtime(path: Path) -> Function:
    model = graph_only(path)
    return _function(session_of(ONNX_RUNTIME, _with_weights(model, path)), model)


def _optimized(path: Path, arguments: Arguments, threads: int) -> Callable[[], object]:
    import onnxruntime

    model, options = graph_only(path), onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    source = _with_weights(model, path)
    session = onnxruntime.InferenceSession(
        source if isinstance(source, str) else source.SerializeToString(),
        options,
        providers=["CPUExecutionProvider"],
    )
    pairs = zip(onnx_inputs(model), arguments, strict=True)
    return partial(session.run, None, {value.name: np.array(given) for value, given in pairs})


def _with_weights(model: Any, path: Path) -> Any:
    size = sum(file.stat().st_size for file in [path, *read_external_data(model, path)])
    # ONNX Runtime refuses external data behind a symbolic link, so give it the bytes if they fit.
    return model if size < onnx.checker.MAXIMUM_PROTOBUF else str(path)


def _reference_evaluator(path: Path) -> Function:
    model = graph_only(path)
    read_external_data(model, path)
    return _function(session_of(EVALUATOR, model), model)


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
