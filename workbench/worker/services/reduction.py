"""Handlers that reduce a module, and try steps on the reduced one."""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from workbench.compilers.abilities.reducing import Edit, Reducing
from workbench.compilers.running.execution import execute
from workbench.compilers.running.recorder import Recording, SilentListener
from workbench.protocol import reduction
from workbench.worker.job_scope import JobScope
from workbench.worker.session import WorkerSession, handle


@handle.register
def _list_reductions(
    request: reduction.ListReductions, session: WorkerSession
) -> tuple[reduction.ReductionInfo, ...]:
    known = JobScope(session, request.environment).compiler.ability(Reducing).reductions
    return tuple(reduction.ReductionInfo(each.activity, each.changes_sizes) for each in known)


@handle.register
def _outline(request: reduction.OutlineModule, session: WorkerSession) -> reduction.OutlinedModule:
    scope = JobScope(session, request.environment)
    outline = scope.compiler.ability(Reducing).outline(scope.module(request.module))
    return reduction.OutlinedModule(request.module, outline)


@handle.register
def _count_edits(request: reduction.CountEdits, session: WorkerSession) -> int:
    return sum(1 for _ in _edits(request, JobScope(session, request.environment)))


@handle.register
def _apply_edit(
    request: reduction.ApplyEdit, session: WorkerSession
) -> reduction.OutlinedModule | None:
    scope = JobScope(session, request.edits.environment)
    edit = next(islice(_edits(request.edits, scope), request.position, None))
    try:
        module = edit()
    except Exception:  # The compiler refuses an op whose operands no longer fit.
        return None
    if scope.compiler.verify(module):
        return None
    outline = scope.compiler.ability(Reducing).outline(module)
    return reduction.OutlinedModule(scope.store(module), outline)


def _edits(request: reduction.CountEdits, scope: JobScope) -> Iterator[Edit]:
    chosen = scope.compiler.ability(Reducing).reductions[request.reduction]
    return chosen.edits(scope.module(request.module), request.executed)


@handle.register
def _run_steps(request: reduction.RunSteps, session: WorkerSession) -> reduction.StepsOutcome:
    scope = JobScope(session, request.environment)
    project = replace(scope.project, pipeline=request.steps, instruments=request.instruments)
    recording = Recording([scope.module(request.module)])
    listener = SilentListener(lambda: session.link.cancelled)
    outcome = execute(scope.compiler, project, recording, listener, scope.restart_limits)
    session.link.check()
    if outcome.failure:
        return reduction.StepsOutcome(outcome.status, message=outcome.failure.message)
    steps = [span for span in recording.spans if span.role == "step"]
    if not (final := max((span.after or 0 for span in steps), default=0)):
        return reduction.StepsOutcome("ok", request.module, changed=False)
    if flaw := scope.compiler.verify(recording.modules[final]):
        return reduction.StepsOutcome("ok", message=flaw)
    return reduction.StepsOutcome("ok", scope.store(recording.modules[final]))
