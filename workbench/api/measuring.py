"""The Measure use case: build, check and time the schedules of one function."""

import time
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from workbench.api.builds import Build
from workbench.api.deployable import DeployableChecker
from workbench.api.environments import environment_of
from workbench.api.jobs import JobContext
from workbench.model.errors import UserError
from workbench.model.project import Context, Limits, Project
from workbench.model.stored_module import StoredModule
from workbench.model.traces.measurement import MeasureConfig, MeasuredSchedule
from workbench.model.traces.replay import ReplaySpec, seeds_after
from workbench.model.traces.trace import Trace
from workbench.protocol.jobs import BuildSpec, StoreKernel, Workload
from workbench.protocol.messages import Event, Progress
from workbench.protocol.traces import SampleVariant

_MIN_SECONDS = 60
_SLOWDOWN = 10
"""A variant is given up once it has taken this many times as long as the unscheduled function."""
_DRAWS = 20
"""How many times as many variants as are wanted are drawn, in search of different ones."""


class ScheduleTimer:
    """The measurements of one function. Each schedule is checked against the unscheduled one.

    `project` gives the context, the tolerances and the seed of the inputs.
    """

    def __init__(
        self, jobs: JobContext, setup: ReplaySpec, config: MeasureConfig, project: Project
    ) -> None:
        self._jobs, self._setup, self._config = jobs, setup, config
        context = project.context
        self._project = Project(
            context=Context(context.target, config=context.config, threads=context.threads),
            limits=Limits(megabytes=project.limits.megabytes),
            plugins=setup.plugins,
            checks=replace(project.checks, arrays=None, sizes={}),
        )
        self._limits: Limits | None = None
        environment = environment_of(jobs, self._project)
        self._workload = Workload(environment, self._stored((), target=None), config.size)
        self._checker = DeployableChecker(jobs, self._workload)

    def baseline(self) -> MeasuredSchedule:
        """The unscheduled function, which sets the time limit. Raises if it cannot be timed."""
        began = time.monotonic()
        measured = self._measure((), Progress("Unscheduled"))
        if measured.error:
            raise UserError(measured.error)
        seconds = round(max(_MIN_SECONDS, _SLOWDOWN * (time.monotonic() - began)))
        self._limits = replace(self._project.limits, seconds=seconds)
        return measured

    def scheduled(self) -> MeasuredSchedule:
        return self._measure(self._setup.trace, Progress("Scheduled"))

    def variants(self, count: int) -> Iterator[MeasuredSchedule]:
        """Sample up to `count` distinct variants of the trace.

        As in tuning, decisions that do not apply are sampled again. If too few variants are found,
        the last one that did not apply is returned at the end.
        """
        seen = [self._setup.trace]
        refused: list[MeasuredSchedule] = []

        def drawn() -> Iterator[tuple[Trace, Progress]]:
            for seed in islice(seeds_after(self._setup.seed), count * _DRAWS):
                if (made := len(seen) - 1) == count:
                    return
                request = SampleVariant(
                    replace(self._setup, seed=seed), self._project.context.target
                )
                try:
                    trace = self._jobs.ask(request, self._project, limits=self._limits)
                except UserError as error:
                    refused[:] = [MeasuredSchedule((), error=str(error))]
                    continue
                if trace not in seen:
                    seen.append(trace)
                    yield trace, Progress(f"Variant {made + 1} of {count}", made, count)

        # A server takes one client at a time.
        workers = 1 if self._config.remote else None
        yield from self._jobs.map(lambda pair: self._measure(*pair), drawn(), workers)
        if len(seen) <= count:
            yield from refused

    def _measure(self, trace: Trace, progress: Progress) -> MeasuredSchedule:
        def relay(event: Event) -> None:
            if isinstance(event, Progress):
                self._jobs.on_event(replace(progress, text=f"{progress.text}: {event.text}"))

        relay(Progress("Building"))
        check = None
        try:
            module = self._stored(trace, self._project.context.target)
            spec = BuildSpec(self._workload, module, "deployable", remote=self._config.remote)
            checked = self._checker.check(Build(self._jobs, spec, self._limits, relay))
            check = checked.check
            return MeasuredSchedule(trace, check, checked.time(self._config.repeats))
        except UserError as error:
            return MeasuredSchedule(trace, check, error=str(error))

    def _stored(self, trace: Trace, target: str | None) -> StoredModule:
        setup = replace(self._setup, trace=trace, provider=None)
        request = StoreKernel(setup, str(self._jobs.store.folder), target)
        return self._jobs.ask(request, self._project, limits=self._limits)
