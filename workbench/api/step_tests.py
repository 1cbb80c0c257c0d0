"""Writes what one step of a run did as a test, with the module before it and the one expected."""

from workbench.api.jobs import JobContext
from workbench.model.building import BUILD
from workbench.model.diagnosis import Reproducer
from workbench.model.errors import UserError
from workbench.model.pipeline import Step, find
from workbench.model.run import Run, Span
from workbench.protocol.diagnosis import WriteStepTest
from workbench.protocol.runs import RunRef


def finished_step(run: Run, uid: str | None) -> tuple[Step, Span]:
    """A step with its span. Raises UserError unless it ran to its end."""
    step, span = find(run.project.pipeline, uid), run.step_spans().get(uid)
    if step is None or span is None or step == BUILD:
        raise UserError("Run the pipeline, and select one of its steps first.")
    if span.outcome not in ("changed", "unchanged"):
        raise UserError(
            f"{step.label} gave no result in this run, so a test would have no expected IR."
        )
    return step, span


def step_test(jobs: JobContext, run: Run, uid: str | None) -> Reproducer:
    step, span = finished_step(run, uid)
    assert span.after is not None
    # The test runs the passes that the step requires too.
    first = next(each for each in run.steps() if each.step == uid)
    request = WriteStepTest(RunRef.of(run), step, first.before, span.after, str(jobs.store.folder))
    script = jobs.ask(request, run.project, key=run.uid)
    return Reproducer(script.text, "", jobs.store.get(script.data) if script.data else None)
