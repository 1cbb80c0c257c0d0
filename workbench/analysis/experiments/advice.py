"""What the catalogue's passes would do at a place in the pipeline, found by trying them."""

from collections.abc import Callable, Sequence

import psutil

from workbench.analysis.experiments.lab import Lab
from workbench.model import wording
from workbench.model.catalogue import Catalogue
from workbench.model.diagnosis import Trial
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, find, walk
from workbench.model.pipeline_text import missing_arguments, new_call
from workbench.model.project import Limits, Project
from workbench.model.run import Run, Span
from workbench.protocol.diagnosis import Tried, Try
from workbench.protocol.messages import Event
from workbench.protocol.runs import RunRef
from workbench.runner.task import Interrupted

CURABLE = ("error", "crash", "ill-formed")
"""The faults for which it is worth looking for a missing pass."""

_MIN_SECONDS = 10.0
_SLOWDOWN = 5
"""A trial may take this many times as long as the whole pipeline before it did."""
_MEMORY_SHARE = 0.25

OnTrial = Callable[[Call, Trial], None]


def candidates(catalogue: Catalogue) -> list[Call]:
    """The passes that can run with no argument from the user."""
    calls = ((new_call(entry), entry) for entry in catalogue.passes if not entry.unavailable)
    return [call for call, entry in calls if not missing_arguments(call, entry)]


def survey(lab: Lab, project: Project, calls: Sequence[Call], on_trial: OnTrial) -> None:
    """Try each call on what the project's pipeline gives."""
    lab.say("Running the steps up to here")
    lab.catalogue(project)
    lab.give_way()
    run = lab.run(project, reuse=True)
    if run.failure:
        raise UserError(f"There is no IR to try passes on. {wording.headline(run)}")
    _try_each(lab, run, run.final, calls, on_trial)


def cures(lab: Lab, run: Run, failed: Span) -> list[Call]:
    """The passes that, run just before a step that failed, let it succeed.

    Those that the pipeline has later on, or has off, come first, as the very steps that they are.
    Taking away a step's work is no cure, so it has to change the IR then, unless it only verifies.
    """
    steps = [step for _, step in walk(run.project.pipeline)]
    step = find(run.project.pipeline, failed.step)
    if not isinstance(step, Call) or failed.role != "step":
        return []
    catalogue = lab.catalogue(run.project)
    place = steps.index(step)
    own = [s for n, s in enumerate(steps) if n > place or not s.enabled]
    later = {s.id: s for s in reversed(own) if isinstance(s, Call) and catalogue.entry(s.id)}
    others = [call for call in candidates(catalogue) if call.id not in later]
    found, verifies = [], step.label.startswith("Verify")

    def note(call: Call, trial: Trial) -> None:
        if trial.effect == "changes" or (trial.effect == "nothing" and verifies):
            found.append(call)

    calls = [Call(c.id, c.arguments, uid=c.uid) for c in (*reversed(later.values()), *others)]
    _try_each(lab, run, failed.before, [c for c in calls if c.id != step.id], note, step)
    return found


def _try_each(
    lab: Lab,
    run: Run,
    number: int,
    calls: Sequence[Call],
    on_trial: OnTrial,
    then: Call | None = None,
) -> None:
    """A call that kills the worker has failed, and a fresh one goes on from the next."""
    share = int(psutil.virtual_memory().total * _MEMORY_SHARE / 1e6)
    own = run.project.limits
    limits = Limits(own.seconds or max(_MIN_SECONDS, _SLOWDOWN * run.now()), own.megabytes or share)
    done = 0

    def take(trial: Trial) -> None:
        nonlocal done
        on_trial(calls[done], trial)
        done += 1
        lab.report(
            f"Trying passes before {then.label}" if then else "Trying passes", done, len(calls)
        )

    def hear(event: Event) -> None:
        lab.give_way()
        if isinstance(event, Tried):
            take(event.trial)

    while done < len(calls):
        try:
            lab.ask(Try(RunRef.of(run), number, tuple(calls[done:]), then), limits, hear)
        except Interrupted as error:
            if done < len(calls):
                take(Trial("fails", str(error)))
