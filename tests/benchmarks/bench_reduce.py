"""How small a fault is made, and what a diagnosis costs on large models.

Each figure is of the `workbench` command, in a process of its own. The planted fault takes two ops
to show, and runs ahead of the `zero` pipeline's passes. The 200 ops are a seeded random graph with
the pair in one place. The 500 MB are 30 matrices of an ONNX model with the pair after the 20th.
Memory is the peak of the process tree's proportional set size, sampled every 50 ms. The
transformers are diagnosed with the default pipeline, which has no fault.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests import faults, models
from tests.benchmarks.figures import Figure
from workbench.model import wording

PLANTED = (
    *("--plugin", str(faults.DATA / "planted_pair.py")),
    *("--pipeline", "DropDivisor, LegalizeOps, AnnotateTIROpPattern, FuseOps, FuseTIR"),
)


class Finished(NamedTuple):
    result: dict
    seconds: float
    peak_bytes: int


def workbench(*arguments):
    command = [sys.executable, "-m", "workbench", *map(str, arguments), "--json"]
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as out:
        process = psutil.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                tree = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in tree))
            time.sleep(0.05)
        out.seek(0)
        return Finished(json.load(out), time.perf_counter() - began, peak)


def two_hundred_ops(folder):
    choose, lines = random.Random(0), ["mixer = R.nn.softmax(w, axis=0)", "v1 = R.negative(x)"]
    for n in range(2, 200):
        other = f"v{choose.randrange(max(n - 6, 1), n)}"
        usual = ["R.sin({})", "R.tanh({})", f"R.maximum({{}}, {other})", "R.matmul({}, mixer)"]
        call = {130: "R.divide({}, R.const(3.0))", 131: "R.erf({})"}.get(n, choose.choice(usual))
        lines.append(f"v{n} = {call.format(f'v{n - 1}')}")
    lines[-1] = "v199 = R.add(v198, v131)"  # The ops in between would wash the fault out.
    body = ["with R.dataflow():", *(f"    {line}" for line in lines), "    R.output(v199)"]
    parameters = 'x: R.Tensor((16, 64), "float32"), w: R.Tensor((64, 64), "float32")'
    return models.written(folder, faults.relax_module(parameters, *body, "return v199")).path


def heavy_model(folder):
    import onnx

    from tests.benchmarks.onnx_models import GraphWriter

    graph, x = GraphWriter(x=[1, 2048]), "x"
    for layer in range(30):
        x = graph.linear(x, 2048, 2048, bias=False)
        if layer == 19:
            x = graph.Erf(graph.Div(x, 3.0))
    onnx.save(graph.model(x), Path(folder, "heavy.onnx"))
    return Path(folder, "heavy.onnx")


def reduced(name, folder, *source):
    script = Path(folder, "reproducer.py")
    script.unlink(missing_ok=True)
    done = workbench("diagnose", *source, *PLANTED, "--reproducer", script)
    assert done.result["culprit"] == "planted_pair.DropDivisor", done.result
    size, text = done.result["reduced"], script.read_text()
    written = sum(file.stat().st_size for file in Path(folder).glob("reproducer.*"))
    detail = f"of {size['before']}, in {wording.duration(done.seconds)}"
    yield Figure(f"a fault of two ops in {name}, reduced", size["after"], 10, detail, " ops")
    yield Figure("its reproducer", text.count("\n"), 99, unit=" lines")
    yield Figure("its reproducer, with any file beside it", written / 1000, 20, unit=" kB")


def small_cases(folder):
    minilm = models.minilm()
    shapes = (f"--shape={name}={','.join(map(str, size))}" for name, size in minilm.shapes.items())
    yield from reduced("200 ops", folder, two_hundred_ops(folder))
    yield from reduced("MiniLM", folder, minilm.path, *shapes)


def memory(folder):
    model, script = heavy_model(folder), Path(folder, "heavy.py")
    run = workbench("run", model, *PLANTED)
    done = workbench("diagnose", model, *PLANTED, "--reproducer", script)
    assert done.result["kind"] == "wrong-result" and script.exists(), done.result
    detail = f"{wording.size(done.peak_bytes)} in {wording.duration(done.seconds)}"
    name = "peak memory of a reproducer with 500 MB of weights, over run's"
    yield Figure(name, done.peak_bytes / run.peak_bytes, 1.5, detail)


def scaling(folder):
    small, large = (
        workbench("diagnose", models.transformer(folder, layers).path, "--preset", "default")
        for layers in (32, 320)
    )
    assert small.result["kind"] == large.result["kind"] == "none", (small, large)
    detail = f"{wording.duration(large.seconds)} and {wording.duration(small.seconds)}"
    yield Figure("diagnosis of 320 layers, over 32", large.seconds / small.seconds, 10, detail)


def measure():
    for part in (small_cases, memory, scaling):
        with tempfile.TemporaryDirectory() as folder:
            yield from part(folder)
