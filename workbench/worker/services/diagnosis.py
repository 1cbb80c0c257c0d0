"""Handlers that check, try and time the stages of a run."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from workbench.compilers.abilities.evaluation import Evaluation, Program
from workbench.compilers.checks import reproducer
from workbench.compilers.checks.checking import Checker
from workbench.compilers.interface import Compiler, Module, explain
from workbench.compilers.running.plan import plan
from workbench.model.diagnosis import Kernel, Timing, Trial
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, Sequential
from workbench.model.project import Input, Project
from workbench.protocol import diagnosis
from workbench.protocol.messages import Armed
from workbench.storage.stamps import stamp
from workbench.worker.session import Session, handle

_LATENCIES = 5
_PROFILES = 3
_MIN_BATCH_SECONDS = 0.02


@dataclass
class _Prepared:
    """What `Prepare` leaves for the next request. The checker is kept while it still applies."""

    key: object = None
    checker: Checker | None = None
    program: Program | None = None


_prepared = _Prepared()


def _pulse(session: Session) -> None:
    session.link.check()
    session.link.send(Armed())


def _checker(session: Session, project: Project, afresh: bool = False) -> Checker:
    evaluation = session.compiler(project).ability(Evaluation)
    arrays = stamp(filter(None, [project.checks.arrays]))
    key = (replace(project, pipeline=()), session.fingerprint(project), arrays)
    if afresh or _prepared.checker is None or _prepared.key != key:
        module = session.load(project)[0]
        _prepared.checker = Checker(evaluation, project, module, partial(_pulse, session))
        _prepared.key = key
    return _prepared.checker


def _load_saved(session: Session, project: Project, file: str) -> Module:
    return session.bare_compiler(project).load(Input(file), lambda *progress: None)[0]


def _checker_without_plugins(session: Session, project: Project, saved: str) -> Checker:
    evaluation = session.bare_compiler(project).ability(Evaluation)
    return Checker(
        evaluation, project, _load_saved(session, project, saved), partial(_pulse, session)
    )


def _build(session: Session, checker: Checker, module: Module, widen: bool) -> None:
    session.link.send(Armed())
    _prepared.program = None
    _prepared.program = checker.build(checker.widened(module) if widen else module)


def _built() -> tuple[Checker, Program]:
    checker, program = _prepared.checker, _prepared.program
    if checker is None or program is None:
        raise UserError("The worker was replaced before it could run what it had built.")
    return checker, program


@handle.register
def _verify(request: diagnosis.Verify, session: Session) -> diagnosis.Flaw | None:
    compiler = session.compiler(request.run.project)
    for number in request.numbers:
        session.link.check()
        if message := compiler.verify(session.module(request.run, number)):
            return diagnosis.Flaw(number, message)
    return None


@handle.register
def _brief(request: diagnosis.Brief, session: Session) -> diagnosis.Briefing:
    if request.saved:
        return _checker_without_plugins(session, request.project, request.saved).briefing()
    return _checker(session, request.project, afresh=True).briefing()


@handle.register
def _ask_second_runtime(
    request: diagnosis.AskSecondRuntime, session: Session
) -> diagnosis.SecondOpinion | None:
    if request.saved:
        checker = _checker_without_plugins(session, request.project, request.saved)
    else:
        checker = _checker(session, request.project)
    return checker.second_opinion(request.first, request.expected)


@handle.register
def _prepare(request: diagnosis.Prepare, session: Session) -> None:
    checker = _checker(session, request.run.project)
    _build(session, checker, session.module(request.run, request.number), request.widen)


@handle.register
def _prepare_saved(request: diagnosis.PrepareSaved, session: Session) -> None:
    checker = _checker_without_plugins(session, request.project, request.input)
    _prepared.key, _prepared.checker = None, checker
    _build(session, checker, _load_saved(session, request.project, request.snapshot), request.widen)


@handle.register
def _observe(request: diagnosis.Observe, session: Session) -> diagnosis.Reference:
    checker, program = _built()
    return checker.observe(program)


@handle.register
def _check(request: diagnosis.Check, session: Session) -> diagnosis.Mismatch | None:
    checker, program = _built()
    return checker.check(program, request.reference)


@handle.register
def _list_calls(request: diagnosis.ListCalls, session: Session) -> dict[str, tuple[str, ...]]:
    evaluation = session.compiler(request.project).ability(Evaluation)
    return evaluation.calls(session.load(request.project)[0])


@handle.register
def _extract(request: diagnosis.Extract, session: Session) -> Input:
    evaluation = session.compiler(request.project).ability(Evaluation)
    module = session.load(request.project)[0]
    return evaluation.extract(module, request.functions, Path(request.folder))


@handle.register
def _write_reproducer(request: diagnosis.WriteReproducer, session: Session) -> diagnosis.Script:
    project, expected = request.project, request.mismatch and request.mismatch.expected
    evaluation = session.compiler(project).ability(Evaluation)
    definitions = evaluation.definitions(project, session.load(project)[0], bool(expected))
    if not expected:
        return reproducer.write(request, definitions, [], (None, None))
    checker = _checker(session, project)
    arguments = checker.samples.arguments(expected.entry, expected.sample)
    return reproducer.write(request, definitions, arguments, checker.tolerance)


@handle.register
def _try(request: diagnosis.Try, session: Session) -> None:
    project = request.run.project
    compiler, module = session.compiler(project), session.module(request.run, request.number)
    for call in request.calls:
        session.link.check()
        session.link.send(Armed())
        trial, result = _trial(compiler, module, call, project)
        if request.then and trial.effect == "changes":
            trial = _trial(compiler, result, request.then, project)[0]
        elif request.then:
            trial = Trial("fails")
        session.link.send(diagnosis.Tried(trial))


def _trial(
    compiler: Compiler, module: Module, step: Call, project: Project
) -> tuple[Trial, Module]:
    """Only a module that was well-formed is held to being so afterwards."""
    try:
        root = plan(compiler, Sequential(steps=(step,)), project).root
        result = compiler.runner(project.context, (), nullcontext)(root, compiler.clone(module))
    except (Exception, SystemExit) as error:
        return Trial("fails", str(error) if isinstance(error, UserError) else explain(error)), None
    if compiler.equal(module, result):
        return Trial("nothing"), result
    if (flaw := compiler.verify(result)) and not compiler.verify(module):
        return Trial("fails", f"It leaves ill-formed IR. {flaw}"), None
    return Trial("changes"), result


@handle.register
def _time(request: diagnosis.Time, session: Session) -> Timing:
    checker = _checker(session, request.run.project)
    module = session.module(request.run, request.number)
    session.link.send(Armed())
    began = time.perf_counter()
    program = checker.build(module, optimise=True)
    built = time.perf_counter() - began
    entry = checker.entries[0]
    arguments = checker.samples.arguments(entry, 0)
    try:
        latencies = _latencies(program.bound(entry, arguments))
        profiles = [program.profile(entry, arguments) for _ in range(_PROFILES)]
    except Exception as error:
        raise UserError(f"{entry} cannot be run. {explain(error)}") from None
    calls = defaultdict(list)
    for repeats in zip(*profiles, strict=False):
        calls[repeats[0][0]].append(min(seconds for _, seconds in repeats))
    kernels = tuple(Kernel(name, len(times), sum(times)) for name, times in calls.items())
    lowering = session.compiler(request.run.project).ability(Evaluation).lowering
    return Timing(built, latencies, kernels, lowering)


def _latencies(call: Callable[[], object]) -> tuple[float, ...]:
    """A quick model is run in batches, long enough for the clock. Finding their size warms it."""

    def batch(count: int) -> float:
        began = time.perf_counter()
        for _ in range(count):
            call()
        return time.perf_counter() - began

    count = 1
    while batch(count) < _MIN_BATCH_SECONDS:
        count *= 4
    return tuple(batch(count) / count for _ in range(_LATENCIES))
