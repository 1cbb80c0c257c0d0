"""The handler that times a pass on each function alone."""

from msgspec.structs import replace

from workbench.compilers.abilities.function_timing import FunctionTiming
from workbench.compilers.running.plan import build_step
from workbench.protocol.function_times import FunctionTimes, TimeByFunction
from workbench.protocol.messages import Progress
from workbench.worker.job_scope import JobScope
from workbench.worker.session import WorkerSession, handle


@handle.register
def _time_by_function(request: TimeByFunction, session: WorkerSession) -> FunctionTimes:
    scope = JobScope(session, request.environment)
    timing, context = scope.compiler.ability(FunctionTiming), scope.project.context
    project = replace(scope.project, pipeline=request.pipeline)
    built, _ = build_step(scope.compiler, request.step, project)
    module = scope.module(request.module)

    def report(text: str, done: int, total: int) -> None:
        scope.restart_limits()
        session.link.send(Progress(text, done, total))

    if request.inner:
        report(f"Running {request.step.label} up to {request.inner.name}", 0, 0)
        built, module = timing.inner_pass(built, module, request.inner, context)
    return timing.time_functions(built, module, context, report)
