"""What the catalogue's passes would do at a place in the pipeline, found by trying them."""

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import psutil
from msgspec.structs import replace

from workbench.api.environments import environment_of
from workbench.api.jobs import JobContext
from workbench.model import edits, expressions, wording
from workbench.model.catalogue import Catalogue, label_of
from workbench.model.diagnosis import PassTrial
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, find, walk
from workbench.model.pipeline_text import missing_arguments, new_call
from workbench.model.project import Limits, Project
from workbench.model.run import Run, Span
from workbench.protocol.jobs import TryPass
from workbench.runner.limits import Interrupted

CURABLE = ("error", "crash", "ill-formed")
"""The faults for which it is worth looking for a missing pass."""

_MIN_SECONDS = 10.0
_SLOWDOWN = 5
"""A trial may take this many times as long as the whole pipeline before it did."""
_MEMORY_SHARE = 0.25

OnTrial = Callable[[Call, PassTrial], None]


class RuleRemoval(NamedTuple):
    """A cure for a DLight step: `step` is the same step without the `rules` that fail."""

    step: Call
    rules: tuple[str, ...]


def candidates(catalogue: Catalogue) -> list[Call]:
    """The passes that can run with no argument from the user."""
    calls = ((new_call(entry), entry) for entry in catalogue.passes if not entry.unavailable)
    return [call for call, entry in calls if not missing_arguments(call, entry)]


def survey(jobs: JobContext, project: Project, calls: Sequence[Call], on_trial: OnTrial) -> None:
    """Try each call on what the project's pipeline gives."""
    jobs.say("Running the steps up to here")
    run = jobs.run(project, reuse=True)
    if run.failure:
        raise UserError(f"There is no IR to try passes on. {wording.headline(run)}")
    for call, trial in _trials(jobs, run, run.final, calls):
        on_trial(call, trial)


def prerequisites(jobs: JobContext, run: Run, failed: Span) -> list[Call]:
    """The passes that, run just before a step that failed, let it succeed.

    Those that the pipeline has later on, or has off, come first, as the very steps that they are.
    Taking away a step's work is no cure, so it has to change the IR then, unless it only verifies.
    """
    steps = [step for _, step in walk(run.project.pipeline)]
    step = find(run.project.pipeline, failed.step)
    if not isinstance(step, Call) or failed.role != "step":
        return []
    catalogue = jobs.catalogue(run.project)
    place = steps.index(step)
    own = [s for n, s in enumerate(steps) if n > place or not s.enabled]
    later = {s.id: s for s in reversed(own) if isinstance(s, Call) and catalogue.entry(s.id)}
    others = [call for call in candidates(catalogue) if call.id not in later]
    calls = [Call(c.id, c.arguments, uid=c.uid) for c in (*reversed(later.values()), *others)]
    trials = _trials(jobs, run, failed.before, [c for c in calls if c.id != step.id], step)
    enough = ("changes", "nothing") if step.label.startswith("Verify") else ("changes",)
    return [call for call, trial in trials if trial.effect in enough]


def without_failing_rules(jobs: JobContext, run: Run) -> RuleRemoval | None:
    """Leave out the rule that raised, and any that raises next, until the step succeeds."""
    failed, rules = run.culprit(), []
    step = find(run.project.pipeline, failed.step if failed else None)
    while isinstance(step, Call) and run.failure and (rule := run.failure.rule):
        arguments = {name: _without_rule(text, rule) for name, text in step.arguments.items()}
        if arguments == step.arguments or "[]" in arguments.values():
            break
        step = replace(step, arguments=arguments)
        rules.append(rule)
        jobs.say(f"Trying {step.label} without {' and '.join(rules)}")
        pipeline = edits.up_to(edits.update(run.project.pipeline, step), step.uid)
        run = jobs.run(replace(run.project, pipeline=pipeline), reuse=True)
        if not run.failure:
            return RuleRemoval(step, tuple(rules))
    return None


def _without_rule(argument: str, rule: str) -> str:
    """An argument that lists rules, such as `[gpu.GEMV(), gpu.Fallback()]`, without one."""

    def is_rule(item: ast.expr) -> bool:
        name = expressions.dotted(item.func if isinstance(item, ast.Call) else item)
        return label_of(name or "") == rule

    listed = expressions.parse(argument)
    if not isinstance(listed, ast.List | ast.Tuple) or not any(map(is_rule, listed.elts)):
        return argument
    return expressions.canonical(ast.List([item for item in listed.elts if not is_rule(item)]))


def _trials(
    jobs: JobContext, run: Run, number: int, calls: Sequence[Call], then: Call | None = None
) -> Iterator[tuple[Call, PassTrial]]:
    """A call that kills its worker has failed. One core is left for the user's own work."""
    project, own = run.project, run.project.limits
    share = int(psutil.virtual_memory().total * _MEMORY_SHARE / 1e6)
    limits = Limits(own.seconds or max(_MIN_SECONDS, _SLOWDOWN * run.now()), own.megabytes or share)
    environment, module = environment_of(jobs, project), jobs.snapshot(run, number)

    def attempt(call: Call) -> tuple[Call, PassTrial]:
        try:
            return call, jobs.ask(TryPass(environment, module, call, then), project, limits=limits)
        except Interrupted as error:
            return call, PassTrial("fails", str(error))

    text = f"Trying passes before {then.label}" if then else "Trying passes"
    for done, pair in enumerate(jobs.map(attempt, calls, max(jobs.pool.size - 1, 1)), 1):
        jobs.say(text, done, len(calls))
        yield pair
