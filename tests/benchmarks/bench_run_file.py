"""Running the default pipeline and saving the run, against the same run under TVM's DumpIR.

The models are MiniLM and the 32-layer transformer.
Both sides have TVM imported and the module parsed. The workbench is timed in the application,
from asking for a run to having its file on disk, with the IR before and after every pass printed
afresh. The baseline runs `relax.get_default_pipeline` with DumpIR in a process of its own. They
take turns after one warm-up round, and medians are compared. Bytes are those of the run file over
those of DumpIR's folder.
"""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests import models
from tests.benchmarks.bench_pipeline import plain_module, silence
from tests.benchmarks.figures import Figure, medians
from workbench.model import wording
from workbench.model.project import Project
from workbench.protocol.runs import ExpandPreset
from workbench.runner.engine import Engine
from workbench.runner.worker import Worker
from workbench.storage import run_file

ROUNDS = 7


def measure():
    with tempfile.TemporaryDirectory() as folder:
        yield from _compare("MiniLM", models.minilm())
        yield from _compare("32 layers", models.transformer(folder, 32))


def _compare(model, source):
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        Worker() as worker,
        ProcessPoolExecutor(1, spawn, silence) as plain,
    ):
        file = Path(folder, "run.pwbrun")
        project = Project(source, worker.submit(ExpandPreset(Project(source), "default")).result())
        engine = Engine(worker)
        sizes = {}

        def saved():
            # Runs that print nothing have the worker forget what it printed in the last round.
            for _ in range(2):
                engine.run(Project(source)).finished.result()
            began = time.perf_counter()
            run_file.save(engine.printed(engine.run(project).finished.result()).result(), file)
            seconds = time.perf_counter() - began
            sizes["saved"] = file.stat().st_size
            return seconds

        def dumped():
            seconds, sizes["dumped"] = plain.submit(_dump, source).result()
            return seconds

        medians({"saved": saved, "dumped": dumped}, 1)
        times = medians({"saved": saved, "dumped": dumped}, ROUNDS)
        run = run_file.load(file)
        assert run.status == "ok" and len(run.archive.listings) == run.snapshots

    for what, of, spell, limit in (
        ("time", times, wording.duration, 1.0),
        ("bytes", sizes, wording.size, 0.25),
    ):
        detail = f"{spell(of['saved'])} / {spell(of['dumped'])}"
        name = f"{model}: run and save over DumpIR, {what}"
        yield Figure(name, of["saved"] / of["dumped"], limit, detail)


def _dump(source):
    import tvm

    module = plain_module(source.path, tuple(source.shapes.items()))
    with tempfile.TemporaryDirectory() as folder, tvm.target.Target("llvm") as target:
        began = time.perf_counter()
        with tvm.transform.PassContext(instruments=[tvm.instrument.DumpIR(folder)]):
            tvm.relax.get_default_pipeline(target)(module)
        seconds = time.perf_counter() - began
        return seconds, sum(file.stat().st_size for file in Path(folder).iterdir())
