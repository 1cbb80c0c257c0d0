"""`workbench tune` against stock MetaSchedule, the untuned `fast` preset and ONNX Runtime.

`TUNE_ROWS` names the rows to measure, and `TUNE_SECONDS` is the budget for a whole model. All is in
float32, on one thread, for this CPU.

The time to the first trial is from the start of a fresh process to the first record on disk. For
the best kernel, stock `tune_tir` gets a builder that waits for its imports, or it builds nothing.
Both winners are then exported, compared with each other, and timed in turns.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from tests import models
from tests.benchmarks import bench_fast, onnx_models
from tests.benchmarks.figures import Figure, medians
from workbench import api
from workbench.storage.tuning_database import RECORDS

TRIALS = 64
ROUNDS = 25
PATIENCE_SECONDS = 600
FAST = {"preset": "fast", "target": "native", "threads": 1}


def measure():
    os.environ["TVM_NUM_THREADS"] = "1"
    rows = {
        "first": _first_trial,
        "matmul": lambda folder: _best_kernel("matmul", folder),
        "convolution": lambda folder: _best_kernel("convolution", folder),
        "minilm": lambda folder: _whole_model("MiniLM", folder),
        "resnet": lambda folder: _whole_model("ResNet-18", folder),
    }
    for name in os.environ.get("TUNE_ROWS", "").split() or rows:
        with tempfile.TemporaryDirectory() as folder:
            yield from rows[name](Path(folder))


def kernel(name):
    """A feed-forward product of MiniLM, or a 3x3 convolution of ResNet-18 in NHWC."""
    import tvm
    from tvm import te, topi

    if name == "matmul":
        inputs = [te.placeholder((128, 384)), te.placeholder((384, 1536))]
        output = topi.matmul(*inputs)
    else:
        inputs = [te.placeholder((1, 28, 28, 128)), te.placeholder((3, 3, 128, 128))]
        output = topi.nn.conv2d_nhwc(*inputs, stride=1, padding=1, dilation=1)
    return tvm.IRModule({"main": te.create_prim_func([*inputs, output])})


def tune_with_stock(name, work_dir, trials):
    from tvm.s_tir import meta_schedule

    builder = meta_schedule.builder.LocalBuilder(timeout_sec=PATIENCE_SECONDS)
    meta_schedule.tune_tir(kernel(name), bench_fast.target_of(), work_dir, trials, builder=builder)


def _stock_command(name, work_dir, trials):
    call = f"tune_with_stock({name!r}, {str(work_dir)!r}, {trials})"
    return [sys.executable, "-c", f"from {__name__} import tune_with_stock; {call}"]


def _saved_kernel(name, folder):
    import tvm

    (folder / "kernel.json").write_text(tvm.ir.save_json(kernel(name)))
    return folder / "kernel.json"


def _first_trial(folder):
    """Stock measures a batch at a time, so it is asked for a batch of one."""
    options = [f"--{key}={value}" for key, value in FAST.items()]
    command = [sys.executable, "-m", "workbench", "tune", _saved_kernel("matmul", folder), *options]
    ours = _until_a_record([*command, "--work-dir", folder / "ours"], folder / "ours")
    stock = _until_a_record(_stock_command("matmul", folder / "stock", 1), folder / "stock")
    detail = f"{ours:.1f} s against {stock:.1f} s"
    yield Figure("first measured trial / stock tune_tir", ours / stock, 0.25, detail)


def _until_a_record(command, work_dir):
    began, records = time.perf_counter(), work_dir / RECORDS
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not (records.exists() and records.read_text().endswith("\n")):
            assert process.poll() is None, f"{command} ended without a record."
            assert time.perf_counter() - began < PATIENCE_SECONDS
            time.sleep(0.05)
        taken = time.perf_counter() - began
        assert json.loads(records.read_text().splitlines()[0])[1][1][0] < 1e10, "It failed."
        return taken
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in (*process.children(recursive=True), process):
                member.kill()
        process.wait()


def _best_kernel(name, folder):
    import tvm
    from tvm.s_tir import meta_schedule

    saved, library = folder / "tuned.pwb", folder / "tuned.so"
    with api.Session() as session:
        source = _saved_kernel(name, folder)
        result = session.tune(source, folder / "ours", trials=TRIALS, save_project=saved, **FAST)
        assert session.build(saved, library).check.outcome == "agrees"
    subprocess.run(_stock_command(name, folder / "stock", TRIALS), check=True, capture_output=True)
    database = meta_schedule.database.JSONDatabase(work_dir=str(folder / "stock"))
    target = bench_fast.target_of()
    best = meta_schedule.tir_integration.compile_tir(database, kernel(name), target)
    tvm.compile(best.mod, target).export_library(str(folder / "stock.so"))

    random = np.random.default_rng(0)
    shapes = [[int(size) for size in param.ty.shape] for param in kernel(name)["main"].params]
    inputs = [random.standard_normal(shape, "float32") for shape in shapes]
    contestants, outputs = {}, []
    for key, path in (("ours", library), ("stock", folder / "stock.so")):
        arguments = [tvm.runtime.tensor(array) for array in inputs]
        timer = tvm.runtime.load_module(str(path)).time_evaluator("main", tvm.cpu(), number=10)
        contestants[key] = lambda timer=timer, arguments=arguments: float(timer(*arguments).mean)
        outputs.append(arguments[-1])
    times = medians(contestants, ROUNDS)
    np.testing.assert_allclose(outputs[0].numpy(), outputs[1].numpy(), atol=1e-2)
    detail = f"{_listed(times)}; {result.trials} trials of ours"
    title = f"best {name} after {TRIALS} trials / stock MetaSchedule's"
    yield Figure(title, times["ours"] / times["stock"], 0.9, detail)


def _whole_model(name, folder):
    import onnx
    import tvm

    seconds = float(os.environ.get("TUNE_SECONDS", 600))
    model = onnx.load(models.minilm().path) if name == "MiniLM" else onnx_models.resnet18()
    source, saved, feed = folder / "model.onnx", folder / "tuned.pwb", bench_fast.feed_of(model)
    onnx.save(model, source)
    options = {**FAST, "shapes": {key: value.shape for key, value in feed.items()}}
    with api.Session() as session:
        result = session.tune(source, folder / "db", seconds=seconds, save_project=saved, **options)
        assert session.build(saved, folder / "tuned.so").check.outcome == "agrees"
        assert session.build(source, folder / "untuned.so", **options).check.outcome == "agrees"

    arguments = [tvm.runtime.tensor(value) for value in feed.values()]
    runs = {"ONNX Runtime": bench_fast.onnx_runtime(model.SerializeToString(), feed, threads=1)}
    for key in ("tuned", "untuned"):
        library = tvm.runtime.load_module(str(folder / f"{key}.so"))
        main = tvm.relax.VirtualMachine(library, tvm.cpu())["main"]
        runs[key] = lambda main=main: main(*arguments)
    times = medians({key: bench_fast.timed(run, pause=0) for key, run in runs.items()}, ROUNDS)
    title, detail = f"{name} after {seconds:g} s", f"{_listed(times)}; {result.trials} trials"
    yield Figure(f"{title} / untuned fast", times["tuned"] / times["untuned"], 0.95, detail)
    yield Figure(f"{title} / ONNX Runtime", times["tuned"] / times["ONNX Runtime"])


def _listed(times):
    return ", ".join(f"{key} {seconds * 1e3:.2f} ms" for key, seconds in times.items())
