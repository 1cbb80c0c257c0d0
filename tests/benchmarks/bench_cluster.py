"""How much a second Dask worker gains, and what a job costs the scheduler and the client.

Two clusters on loopback, with one worker and with two, take turns at building a matrix product as
the `fast` preset schedules it. Each worker has one thread and is warm. The time over one worker's
must be 0.625 or less, which is 1.6 times the builds a second.

The cost of a job is the CPU time of the scheduler and of the client, over many jobs whose answer
the worker has ready. The bytes and the time of a trial are those of a real tuning on one worker,
after its first batch.
"""

import itertools
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
from msgspec.structs import replace

from tests.benchmarks.figures import Figure, medians
from tests.dask_cluster import LoopbackCluster
from workbench.api.builds import Build
from workbench.api.checking import workload_of
from workbench.api.jobs import JobContext
from workbench.api.options import Options, resolve
from workbench.api.tuning.model_tuner import ModelTuner
from workbench.api.tuning.on_cluster import on_cluster
from workbench.model.tuning import TuneConfig
from workbench.protocol.jobs import BuildSpec
from workbench.runner.pool import WorkerPool

ROUNDS = 3
BUILDS = 24
READY_JOBS = 200
TRIALS, WARM_TRIALS = 17, 5
MODEL = """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((128, 384), "float32"), w: R.Tensor((384, 1536), "float32")):
        return R.matmul(x, w)
"""


def measure():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        pool = stack.enter_context(WorkerPool())
        (folder / "model.py").write_text(MODEL)
        with JobContext(pool) as jobs:
            options = Options(preset="fast", target="native")
            project = resolve(jobs, folder / "model.py", options, print).project
        clusters = {}
        for count in (1, 2):
            (folder / str(count)).mkdir()
            clusters[count] = stack.enter_context(LoopbackCluster(folder / str(count)))
            clusters[count].start_workers(*"ab"[:count])
        builders = {n: partial(_builds, pool, project, dask) for n, dask in clusters.items()}
        times = medians(builders, ROUNDS)
        detail = (
            f"{BUILDS / times[2]:.2f} / {BUILDS / times[1]:.2f} builds a second, "
            f"which is {times[1] / times[2]:.2f}x"
        )
        yield Figure("building on two Dask workers, over one", times[2] / times[1], 0.625, detail)
        yield from _job_cost(pool, project, clusters[1])
        yield from _trial_cost(pool, project, clusters[1], folder / "tuning")


def _specs(jobs, project):
    """They differ in a size that the module does not use, so that none is found in a cache."""
    run = jobs.run(project)
    workload, module = workload_of(jobs, run), jobs.snapshot(run, run.final)
    for size in itertools.count(1):
        own = replace(workload, default_size=size)
        yield BuildSpec(own, module, "deployable", project.pipeline, to_be_run=False)


def _builds(pool, project, dask):
    with JobContext(pool) as jobs, on_cluster(jobs, project, dask.address, []):
        specs, build = _specs(jobs, project), partial(Build, jobs)
        list(jobs.map(build, itertools.islice(specs, jobs.size)))
        began = time.perf_counter()
        list(jobs.map(build, itertools.islice(specs, BUILDS)))
        return time.perf_counter() - began


def _job_cost(pool, project, dask):
    processes = {
        "scheduler": psutil.Process(dask.processes["scheduler"].pid),
        "client": psutil.Process(),
    }
    with JobContext(pool) as jobs, on_cluster(jobs, project, dask.address, []):
        spec = next(_specs(jobs, project))
        Build(jobs, spec)
        before = {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}
        for _ in range(READY_JOBS):
            Build(jobs, spec)
        spent = {name: sum(p.cpu_times()[:2]) - before[name] for name, p in processes.items()}
    for name, seconds in spent.items():
        yield Figure(f"CPU time of the {name} for a job", 1e3 * seconds / READY_JOBS, unit=" ms")


def _trial_cost(pool, project, dask, folder):
    moved, ended = {}, {}
    with JobContext(pool) as jobs:

        def on_progress(progress):
            (worker,) = jobs.cluster.workers
            moved.setdefault(progress.trials, worker.bytes_sent + worker.bytes_received)
            ended.setdefault(progress.trials, time.perf_counter())

        config = TuneConfig(str(folder), TRIALS, scheduler=dask.address)
        ModelTuner(jobs, project, config, on_progress).tune()
    count = TRIALS - WARM_TRIALS
    kilobytes = (moved[TRIALS] - moved[WARM_TRIALS]) / count / 1e3
    yield Figure("bytes to and from the worker for a trial", kilobytes, unit=" kB")
    seconds = (ended[TRIALS] - ended[WARM_TRIALS]) / count
    yield Figure("time of a trial on one worker, with the search", seconds, unit=" s")
