"""What watching a pipeline costs, and what reuse saves, on MiniLM and transformers of two sizes.

Bare TVM runs `relax.get_default_pipeline` in a process of its own that holds the parsed module,
as the worker does. The workbench is timed in the application, from asking for the run to having
all its spans. The contestants take turns after one warm-up round, and medians are compared.
On a shared machine that ratio is noisy, so each run is also compared with the time inside its own
passes. That is steady, but misses whatever slows the passes themselves.

Between rounds each run is written out, as the window does in idle time, and the worker then lets
go of it. Runs that follow each other with no pause are slower, because they share the heap; that
figure is held to the same limit.

Peak memory is the high-water mark of each process over loading and all rounds. The worker's
covers the runs that it keeps and printing every snapshot; bare TVM's excludes DumpIR. A forked
worker has not touched all the libraries' pages that its fork server has, so those are added.
TVM imports PyTorch where that is installed. The worker prevents this, and so does the baseline.

The edit switches the last step back on, after a run without it has been written out. It is timed
until the IR before and after that step is in the application. The full run is timed without any.
"""

import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import psutil
from msgspec.structs import replace

from tests import models
from tests.benchmarks.figures import Figure, medians
from workbench.model import edits, wording
from workbench.model.project import Project
from workbench.protocol.runs import ExpandPreset
from workbench.runner.engine import Engine
from workbench.runner.worker import Worker

WATCHING_LIMIT = 1.05
ROUNDS = 31
DUMP_ROUNDS = 3


def measure():
    with tempfile.TemporaryDirectory() as folder:
        yield from _compare("MiniLM", models.minilm())
        for layers in (32, 160):
            yield from _compare(f"{layers} layers", models.transformer(folder, layers))


def _compare(name, source):
    spawn = multiprocessing.get_context("spawn")
    with Worker() as worker, ProcessPoolExecutor(1, spawn, silence) as plain:
        engine = Engine(worker)
        pipeline = worker.submit(ExpandPreset(Project(source), "default")).result()
        project, overheads = Project(source, pipeline), []

        def bare(dump=False):
            return plain.submit(_bare, source, dump).result()

        def full():
            began = time.perf_counter()
            run = _finished(engine, project)
            seconds = time.perf_counter() - began
            overheads.append(seconds / sum(span.seconds for span in run.spans if not span.depth))
            engine.printed(run).result()
            return seconds

        contestants = {"bare": bare, "full": full}
        medians(contestants, 1)
        times = medians(contestants, ROUNDS)
        title = f"{name}: timeline and snapshots over bare TVM"
        yield _ratio(title, times, "full", "bare", WATCHING_LIMIT)
        yield Figure(f"{name}: a run over the time in its passes", statistics.median(overheads))

        times = medians({"bare": bare, "full": lambda: _finished(engine, project)}, 9)
        title = f"{name}: the same with no pause between runs"
        yield _ratio(title, times, "full", "bare", WATCHING_LIMIT)

        peaks = {"worker": _worker_peak(worker.pid), "bare": plain.submit(_peak, "self").result()}
        yield Figure(
            f"{name}: worker peak memory over bare TVM",
            peaks["worker"] / peaks["bare"],
            1.5,
            " / ".join(map(wording.size, peaks.values())),
        )

        times = medians({"bare": bare, "dump": lambda: bare(dump=True)}, DUMP_ROUNDS)
        yield _ratio(f"{name}: TVM's DumpIR over bare TVM", times, "dump", "bare")

        times = medians({"full": full, "edit": lambda: _edit(worker, project)}, 5)
        yield _ratio(
            f"{name}: last step edited and shown over a full run", times, "edit", "full", 0.2
        )


def _ratio(name, times, ours, baseline, at_most=None):
    detail = f"{wording.duration(times[ours])} / {wording.duration(times[baseline])}"
    return Figure(name, times[ours] / times[baseline], at_most, detail)


def _finished(engine, project, reuse=False):
    run = engine.run(project, reuse).finished.result()
    assert run.status == "ok", run.failure
    return run


def _edit(worker, project):
    engine = Engine(worker)  # A new one, so that the worker lets go of the full runs.
    last = project.pipeline[-1].uid
    without = replace(project, pipeline=edits.switch(project.pipeline, [last], False))
    engine.printed(_finished(engine, without)).result()

    began = time.perf_counter()
    run = _finished(engine, project, reuse=True)
    span = run.step_spans()[last]
    engine.printed(run, [span.before, span.after]).result()
    seconds = time.perf_counter() - began
    assert [s.step for s in run.spans if s.role == "step" and not s.reused] == [last]
    return seconds


def _worker_peak(pid):
    worker = psutil.Process(pid)
    server = worker.parent().parent()
    return _peak(pid) + max(server.memory_info().shared - worker.memory_info().shared, 0)


def _peak(pid):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def silence():
    """TVM warns of MiniLM's `take` in every round."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def _bare(source, dump):
    sys.modules.setdefault("torch", None)
    import tvm

    module = plain_module(source.path, tuple(source.shapes.items()))
    with tempfile.TemporaryDirectory() as folder, tvm.target.Target("llvm") as target:
        began = time.perf_counter()
        with tvm.transform.PassContext(instruments=[tvm.instrument.DumpIR(folder)] * dump):
            tvm.relax.get_default_pipeline(target)(module)
        return time.perf_counter() - began


@cache
def plain_module(path, shapes):
    import tvm

    if path.endswith(".json"):
        return tvm.ir.load_json(Path(path).read_text(encoding="utf-8"))
    import onnx
    from tvm.relax.frontend.onnx import from_onnx

    return from_onnx(onnx.load(path), shape_dict={name: list(dims) for name, dims in shapes})
