"""How many builds it takes to locate a wrong pass in MiniLM's default pipeline.

A plugin's pass that skews the arithmetic is planted at three places in turn: before legalization,
after fusion, and last. The builds are the requests for one that reach the worker, up to the moment
that the culprit is named; reduction is left out. The worst of the three is held to
2 + ceil(log2(passes)). The pipeline without the plant must be found to have no fault, in 3 builds:
the input, the result, and the deployable build that ships.
"""

import math
import time

from msgspec.structs import replace

from tests import faults, models
from tests.benchmarks.figures import Figure
from workbench.api.diagnosis.diagnoser import Diagnoser
from workbench.api.jobs import JobContext
from workbench.model import wording
from workbench.model.pipeline import Call
from workbench.model.project import Project
from workbench.protocol.jobs import BuildModule
from workbench.protocol.runs import ExpandPreset
from workbench.runner.pool import WorkerPool


class CountingJobs(JobContext):
    builds = 0

    def ask(self, request, *rest, **named):
        self.builds += isinstance(request, BuildModule)
        return super().ask(request, *rest, **named)


def located(pool, project):
    began = time.perf_counter()
    with CountingJobs(pool) as jobs:
        found = Diagnoser(jobs, project).locate()
    return found, jobs.builds, wording.duration(time.perf_counter() - began)


def measure():
    with WorkerPool() as pool:
        project = Project(models.minilm(), plugins=(faults.PLANTED,))
        with JobContext(pool) as jobs:
            steps = jobs.ask(ExpandPreset(project, "default"), project)
        found, builds, took = located(pool, replace(project, pipeline=steps))
        assert found.kind == "none", found.message
        yield Figure("clearing MiniLM's default pipeline", builds, 3, took, " builds")

        labels, counts, details = [step.label for step in steps], [], []
        for place in (labels.index("LegalizeOps"), labels.index("FuseTIR") + 1, len(steps)):
            pipeline = (*steps[:place], Call("planted.SkewSums"), *steps[place:])
            found, builds, took = located(pool, replace(project, pipeline=pipeline))
            assert found.kind == "wrong-result", found.message
            assert found.run.step_path(found.culprit) == (place,)
            counts.append(builds)
            details.append(f"step {place + 1}: {builds} in {took}")
        allowed = 2 + math.ceil(math.log2(len(pipeline)))
        name = f"locating a wrong pass among {len(pipeline)} on MiniLM"
        yield Figure(name, max(counts), allowed, "; ".join(details), " builds")
