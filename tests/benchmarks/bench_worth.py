"""How much sooner Worth has built its variants on two cores than on one.

The pipeline is the default one, on MiniLM and on the 32-layer transformer. Four of its steps are
switched off in turn, which makes five variants with the pipeline as it is. The time is that of
`build_variants`: loading the input, then running, building and checking each variant. Timing the
models is left out, because it has the machine to itself however many cores there are.

Each contestant is a process of its own, whose CPU affinity gives it one core or two, and whose
pool sizes itself from that. Every round has a new pool, with workers that have started but never
seen the model. The contestants take turns, and medians are compared.
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial

from msgspec.structs import replace

from tests import models
from tests.benchmarks.figures import Figure, medians
from workbench.api.ablation import build_variants, steps_called
from workbench.api.jobs import JobContext
from workbench.model import wording
from workbench.model.project import Project
from workbench.protocol.runs import DescribeCompiler, ExpandPreset
from workbench.runner.pool import WorkerPool
from workbench.runner.worker import Worker

ROUNDS = 3
STEPS = ("FoldConstant", "FuseOps", "RewriteDataflowReshape", "StaticPlanBlockMemory")


def measure():
    with tempfile.TemporaryDirectory() as folder:
        yield _compare("MiniLM", models.minilm())
        yield _compare("32 layers", models.transformer(folder, 32))


def _compare(name, source):
    cores = sorted(os.sched_getaffinity(0))
    assert len(cores) >= 2, "This benchmark needs two cores."
    project = Project(source)
    with Worker() as worker:
        project = replace(
            project, pipeline=worker.submit(ExpandPreset(project, "default")).result()
        )
    times = medians({count: partial(_on, cores[:count], project) for count in (1, 2)}, ROUNDS)
    detail = f"{wording.duration(times[2])} / {wording.duration(times[1])}"
    title = f"{name}: building for Worth of four steps on two cores, over one"
    return Figure(title, times[2] / times[1], 0.65, detail)


def _on(cores, project):
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, os.sched_setaffinity, (0, cores)) as process:
        return process.submit(_build, project).result()


def _build(project):
    steps = steps_called(STEPS, project.pipeline)
    assert len(steps) == 4
    with WorkerPool() as pool, JobContext(pool) as jobs:
        with ExitStack() as leases:
            for _ in range(pool.size):
                slot = leases.enter_context(jobs.lease(project))
                slot.worker.submit(DescribeCompiler(project)).result()
        began = time.perf_counter()
        built = build_variants(jobs, project, steps)
        seconds = time.perf_counter() - began
    assert [variant.check.outcome for variant, _ in built] == ["agrees"] * 5, built
    return seconds
