"""Breaks the time of one pass of a run down by function."""

from workbench.api.environments import environment_of
from workbench.api.jobs import JobContext
from workbench.model import wording
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, Step, find
from workbench.model.run import Run, Span
from workbench.protocol.function_times import FunctionTimes, InnerPassCall, TimeByFunction


def time_by_function(jobs: JobContext, run: Run, span: Span) -> FunctionTimes:
    """Run the pass again on each function alone. Raises UserError where that is not possible."""
    if span.role == "foreign":
        raise UserError(f"{span.label} ran on another module. Select the pass that ran it.")
    if span.outcome not in ("changed", "unchanged"):
        raise UserError(f"{span.label} did not finish ({wording.outcome(span)}).")
    holder = next(s for s in run.lineage(span.index) if s.role in ("step", "required"))
    inner = None
    if holder.index != span.index:
        earlier = sum(s.name == span.name for s in run.spans[holder.index : span.index])
        inner = InnerPassCall(span.name, earlier)
    jobs.say(f"Getting the module before {holder.label}")
    module = jobs.snapshot(run, holder.before)
    request = TimeByFunction(
        environment=environment_of(jobs, run.project),
        module=module,
        pipeline=run.project.pipeline,
        step=_step_of(run, holder),
        inner=inner,
    )
    return jobs.ask(request, run.project, key=run.uid, exclusive=True, on_event=jobs.on_event)


def _step_of(run: Run, span: Span) -> Step:
    if span.role == "required" and span.id:
        return Call(span.id)
    if span.role == "step" and (step := find(run.project.pipeline, span.step)):
        return step
    raise UserError(f"{span.label} is not in the catalogue, so it cannot be run alone.")
