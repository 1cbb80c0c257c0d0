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
    """The runtime's session for a model. ONNX Runtime also takes its path or its bytes."""
    if runtime == EVALUATOR:
        from onnx.reference import ReferenceEvaluator

        return ReferenceEvaluator(model)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Its own rewrites are one more compiler that could be wrong.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source = model if isinstance(model, str | bytes) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def _onnx_runtime(path: Path) -> Function:
    inputs, source = _inputs_and_source(path)
    return _function(session_of(ONNX_RUNTIME, source), inputs)


def _optimized(path: Path, arguments: Arguments, threads: int) -> Callable[[], object]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    inputs, source = _inputs_and_source(path)
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    pairs = zip(inputs, arguments, strict=True)
    return partial(session.run, None, {name: np.array(given) for name, given in pairs})


def _inputs_and_source(path: Path) -> tuple[list[str], bytes | str]:
    """The names of the inputs, and the model as ONNX Runtime is to read it.

    The parsed model ends here, so that its weights are not held beside the runtime's.
    """
    model = graph_only(path)
    inputs = [value.name for value in onnx_inputs(model)]
    external = read_external_data(model, path)
    size = sum(file.stat().st_size for file in [path, *external])
    # ONNX Runtime refuses external data behind a symbolic link, so give it the bytes if they fit.
    if external and size < onnx.checker.MAXIMUM_PROTOBUF:
        return inputs, model.SerializeToString()
    return inputs, str(path)


def _reference_evaluator(path: Path) -> Function:
    model = graph_only(path)
    read_external_data(model, path)
    return _function(session_of(EVALUATOR, model), [value.name for value in onnx_inputs(model)])


def _function(session: Any, inputs: list[str]) -> Function:
    def run(arguments: Arguments) -> list[Any]:
        feed = {name: np.array(value) for name, value in zip(inputs, arguments, strict=True)}
        with np.errstate(all="ignore"):
            results = session.run(None, feed)
        # TVM gives a sequence as a tuple, whose fields count as outputs.
        sequences = (result if isinstance(result, list) else [result] for result in results)
        return [np.asarray(array) for sequence in sequences for array in sequence]

    return run
