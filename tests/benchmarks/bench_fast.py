"""The `fast` preset's exported library against ONNX Runtime at its full optimization, in float32.

Each model, target and number of threads gets a fresh process, because TVM's thread pool is sized
once. There the contestants take turns, and the medians of their wall times are compared. Each turn
is a pause, runs to wake the threads, and the timed run: idle pools spin for a while, and would
take cores from the next contestant. Outputs are checked against ONNX Runtime's first.

With two threads, ONNX Runtime has a process of its own. Beside TVM's pool, which pins threads to
cores, it ran slower on two threads than on one.

Stock TVM is the default pipeline for `llvm`. It is slow enough for one run to do. A build is timed
from the imported module to the exported library.
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from tests import models
from tests.benchmarks import onnx_models
from tests.benchmarks.figures import Figure, medians
from workbench.compilers.checks.agreement import baseline, difference

ROUNDS = 15
TOKENS = 128
PAUSE_SECONDS = 0.15
WARMING_SECONDS = 0.3
_SPAWN = multiprocessing.get_context("spawn")
_apart = {}

MODELS = {
    "MiniLM": (None, 1.0),
    "ResNet-18": (onnx_models.resnet18, 1.0),
    "MobileNet": (onnx_models.mobilenet, 1.3),
    "vision transformer": (onnx_models.vision_transformer, 1.3),
    "one-token decoder": (onnx_models.decoder, 1.3),
}
"""Each model's writer, and its bound on one thread."""


def measure():
    import psutil

    for model, (_, bound) in MODELS.items():
        yield from _in_new_process(model, "native", 1, bound)
    for model in ("MiniLM", "ResNet-18"):
        if psutil.cpu_count(logical=False) >= 2:
            yield from _in_new_process(model, "native", 2, 1.15)
        yield from _in_new_process(model, "haswell", 1, None)


def _in_new_process(*arguments):
    with ProcessPoolExecutor(1, _SPAWN) as process:
        return process.submit(_figures, *arguments).result()


def _figures(name, processor, threads, bound):
    os.environ["TVM_NUM_THREADS"] = str(threads)
    cores = os.sched_getaffinity(0)
    import onnx
    import tvm

    if processor == "haswell" and not tvm.target.codegen.target_has_features("avx2", target_of()):
        return []
    write = MODELS[name][0]
    model = write() if write else onnx.load(models.minilm().path)
    feed, source = feed_of(model), model.SerializeToString()
    shapes = {key: value.shape for key, value in feed.items()}
    target = target_of(processor, threads)
    is_main_row = (processor, threads) == ("native", 1)

    reference = onnx_runtime(source, feed, threads)
    fast, fast_build = _library(source, shapes, feed, target, fast=True)
    contestants = {"fast": fast, "ONNX Runtime": reference}
    if is_main_row and not write:
        contestants["symbolic"], _ = _library(source, {}, feed, target, fast=True)
    if find_spec("openvino"):
        contestants["OpenVINO"] = _openvino(source, feed, threads)
    for key in contestants.keys() & {"fast", "symbolic"}:
        _check(contestants[key], reference, feed)
    pause = PAUSE_SECONDS if threads > 1 else 0
    turns = {key: timed(run, pause) for key, run in contestants.items()}
    with ProcessPoolExecutor(1, _SPAWN, _start_apart, (source, feed, threads, cores)) as apart:
        if threads > 1:
            turns["ONNX Runtime"] = lambda: apart.submit(_turn_apart).result()
        times = medians(turns, ROUNDS)
    if is_main_row:
        stock, stock_build = _library(source, shapes, feed, "llvm", fast=False)
        times |= medians({"stock TVM": stock}, 1)

    title = f"{name}, {processor}, {threads} thread{'s' if threads > 1 else ''} / ONNX Runtime"
    detail = ", ".join(f"{key} {seconds * 1e3:.1f} ms" for key, seconds in times.items())
    figures = [Figure(title, times["fast"] / times["ONNX Runtime"], bound, detail)]
    if "symbolic" in times:
        ratio = times["symbolic"] / times["fast"]
        figures.append(Figure(f"{name} with a symbolic length / fixed", ratio, 1.3))
    if is_main_row:
        detail = f"{fast_build:.1f} s against {stock_build:.1f} s"
        figures.append(
            Figure(f"{name}, time to build / stock", fast_build / stock_build, 4, detail)
        )
    return figures


def _start_apart(source, feed, threads, cores):
    os.sched_setaffinity(0, cores)
    _apart["turn"] = timed(onnx_runtime(source, feed, threads), PAUSE_SECONDS)


def _turn_apart():
    return _apart["turn"]()


def target_of(processor="native", threads=1):
    import tvm

    name = tvm.target.codegen.llvm_get_system_cpu() if processor == "native" else processor
    return tvm.target.Target({"kind": "llvm", "mcpu": name, "num-cores": threads})


def feed_of(model):
    random = np.random.default_rng(0)
    if model.graph.input[0].name == "input_ids":
        return {
            "input_ids": random.integers(1000, 30_000, (1, TOKENS)),
            "attention_mask": np.ones((1, TOKENS), "int64"),
            "token_type_ids": np.zeros((1, TOKENS), "int64"),
        }
    dims = {value.name: value.type.tensor_type.shape.dim for value in model.graph.input}
    return {
        name: random.standard_normal([dim.dim_value for dim in shape], "float32")
        for name, shape in dims.items()
    }


def _library(source, shapes, feed, target, fast):
    """A function that runs the exported library, and the seconds that it took to build."""
    import onnx
    import tvm

    from workbench import cpu
    from workbench.compilers.tvm.inputs.onnx_import import to_relax

    mod = to_relax(onnx.load_from_string(source), shapes)
    with tempfile.TemporaryDirectory() as folder:
        path, began = str(Path(folder, "model.so")), time.perf_counter()
        pipeline = cpu.pipeline(target) if fast else "default"
        tvm.compile(mod, target, relax_pipeline=pipeline).export_library(path)
        seconds = time.perf_counter() - began
        main = tvm.relax.VirtualMachine(tvm.runtime.load_module(path), tvm.cpu())["main"]
    arguments = [tvm.runtime.tensor(value) for value in feed.values()]
    return lambda: main(*arguments), seconds


def onnx_runtime(source, feed, threads):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    return lambda inputs=feed: session.run(None, inputs)


def _openvino(source, feed, threads):
    import openvino

    core = openvino.Core()
    model = core.read_model(source)
    model.reshape({name: list(value.shape) for name, value in feed.items()})
    options = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(model, "CPU", options).create_infer_request()
    return lambda: request.infer(feed)


def _check(run, reference, feed):
    arguments, defaults = list(feed.values()), (None, None)
    expected = baseline(lambda a: reference(dict(zip(feed, a, strict=True))), arguments, defaults)
    result = run()
    outputs = [tensor.numpy() for tensor in ([result] if hasattr(result, "numpy") else result)]
    if message := difference(expected, outputs, arguments, defaults):
        raise AssertionError(f"The library disagrees with ONNX Runtime: {message}")


def timed(run, pause):
    def turn():
        time.sleep(pause)
        warm = time.perf_counter() + (WARMING_SECONDS if pause else 0)
        run()
        while time.perf_counter() < warm:
            run()
        began = time.perf_counter()
        run()
        return time.perf_counter() - began

    return turn
