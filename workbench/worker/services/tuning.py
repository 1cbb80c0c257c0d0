"""Handlers that list kernels, search for their schedules, and prepare candidates for building."""

from contextlib import nullcontext

from workbench.compilers.abilities.tuning import Tuning
from workbench.compilers.interface import explain
from workbench.compilers.running.plan import plan
from workbench.model.errors import UserError
from workbench.model.pipeline import SequentialStep
from workbench.model.stored_module import StoredModule
from workbench.model.traces.trace import Trace
from workbench.protocol import tuning
from workbench.worker.job_scope import JobScope
from workbench.worker.processor import processor_name
from workbench.worker.session import WorkerSession, handle


@handle.register
def _describe_machine(
    request: tuning.DescribeMachine, session: WorkerSession
) -> tuning.MachineInfo:
    compiler = session.bare_compiler(request.project)
    versions = ", ".join(" ".join(entry) for entry in compiler.describe().versions.items())
    target, threads = compiler.ability(Tuning).on_this_machine(request.project.context)
    return tuning.MachineInfo(versions, processor_name(), target, threads)


@handle.register
def _list_kernels(request: tuning.ListKernels, session: WorkerSession) -> tuning.KernelListing:
    scope = JobScope(session, request.environment)
    module = scope.module(request.module)
    return scope.compiler.ability(Tuning).kernels(module, scope.project.context, scope.store)


@handle.register
def _next_candidates(request: tuning.NextCandidates, session: WorkerSession) -> tuple[Trace, ...]:
    scope = JobScope(session, request.environment)
    kernel = scope.module(request.kernel)
    return tuple(scope.compiler.ability(Tuning).next_candidates(request, kernel))


@handle.register
def _store_candidate(request: tuning.StoreCandidate, session: WorkerSession) -> StoredModule:
    scope = JobScope(session, request.environment)
    compiler, project = scope.compiler, scope.project
    module = compiler.clone(scope.module(request.kernel))
    scope.restart_limits()
    if request.trace:
        module = compiler.ability(Tuning).scheduled(module, request.trace)
    root = plan(compiler, SequentialStep(steps=request.steps), project).root
    try:
        return scope.store(compiler.runner(project.context, (), nullcontext)(root, module))
    except Exception as error:
        raise UserError(f"A later step of the pipeline fails on it. {explain(error)}") from None
