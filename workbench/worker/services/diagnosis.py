"""Handlers that verify the snapshots of a run, and reduce and reproduce a fault."""

from pathlib import Path

from workbench.compilers.abilities.evaluation import Evaluation
from workbench.compilers.checks import reproducer
from workbench.compilers.checks.checking import OutputChecker
from workbench.model.project import Input
from workbench.protocol import diagnosis
from workbench.worker.session import WorkerSession, handle


@handle.register
def _verify(
    request: diagnosis.Verify, session: WorkerSession
) -> diagnosis.IllFormedSnapshot | None:
    compiler = session.compiler(request.run.project)
    for number in request.numbers:
        session.link.check()
        if message := compiler.verify(session.module(request.run, number)):
            return diagnosis.IllFormedSnapshot(number, message)
    return None


@handle.register
def _list_calls(request: diagnosis.ListCalls, session: WorkerSession) -> dict[str, tuple[str, ...]]:
    evaluation = session.compiler(request.project).ability(Evaluation)
    return evaluation.calls(session.load(request.project)[0])


@handle.register
def _extract(request: diagnosis.ExtractFunctions, session: WorkerSession) -> Input:
    evaluation = session.compiler(request.project).ability(Evaluation)
    module = session.load(request.project)[0]
    return evaluation.extract(module, request.functions, Path(request.folder))


@handle.register
def _write_reproducer(
    request: diagnosis.WriteReproducer, session: WorkerSession
) -> diagnosis.ReproducerScript:
    project, expected = request.project, request.mismatch and request.mismatch.expected
    evaluation, module = session.compiler(project).ability(Evaluation), session.load(project)[0]
    definitions = evaluation.definitions(project, module, bool(expected))
    if not expected:
        return reproducer.write(request, definitions)
    store = session.job_cache(request.store).store
    checker = OutputChecker(evaluation, project, module, store)
    arguments = checker.samples.arguments(expected.entry, expected.sample)
    sample = reproducer.FailingSample(arguments, checker.baseline_of(expected), checker.tolerance)
    return reproducer.write(request, definitions, sample)
