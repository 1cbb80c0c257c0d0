"""From a recorded script to an editable project.

A recording's pipeline has a step for each pass that the script called. A project has one input
and one context, so it is made of one part: calls that each took the result of the one before.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from workbench.model import differences, expressions, wording
from workbench.model.catalogue import label_of
from workbench.model.gating import gate
from workbench.model.pipeline import Call, Step, Steps, transform, walk
from workbench.model.project import Context, Project
from workbench.model.run import Invocation, Run

_UNKNOWN = "unknown."
_NO_SETTINGS = Context(target="")


def unknown(name: str, why: str) -> Call:
    """A step that holds the place of a pass that no project can make again."""
    identifier = re.sub(r"\W|^(?=\d)|^$", "_", label_of(name), flags=re.ASCII)
    return Call(_UNKNOWN + identifier, {"why": repr(why)})


def is_unknown(step: Step) -> bool:
    return step.id.startswith(_UNKNOWN)


class RecordedPipeline(NamedTuple):
    """A part of a recording that can become a project.

    `invocations` also has those that its steps made.
    """

    steps: Steps
    invocations: list[Invocation]

    @property
    def input(self) -> str | None:
        return self.invocations[0].input

    @property
    def summary(self) -> str:
        passes = [step.label for _, step in walk(self.steps) if isinstance(step, Call)]
        ends = " to ".join(passes[:1] + passes[1:][-1:])
        return wording.plural(len(passes), "pass") + (f", {ends}" if ends else "")


def parts(run: Run) -> list[RecordedPipeline]:
    """The parts of a recording. The result is empty for a run that is not a recording."""
    invocations = {invocation.step: invocation for invocation in run.invocations}
    found: list[tuple[list[Step], list[Invocation]]] = []
    for top in run.project.pipeline:
        if top.uid not in invocations:
            continue
        made = [invocations[step.uid] for _, step in walk((top,)) if step.uid in invocations]
        if made[0].fresh or not found:
            found.append(([], []))
        found[-1][0].append(top)
        found[-1][1].extend(made)
    return [RecordedPipeline(tuple(steps), made) for steps, made in found]


def shared_context(invocations: Sequence[Invocation]) -> Context:
    """The first settings that are not the defaults, with the first target."""
    settings = (replace(invocation.context, target="") for invocation in invocations)
    targets = (invocation.context.target for invocation in invocations)
    chosen = next((found for found in settings if found != _NO_SETTINGS), _NO_SETTINGS)
    return replace(chosen, target=next(filter(None, targets), Context().target))


def editable(run: Run, part: RecordedPipeline) -> tuple[Project, list[str]]:
    """A project with no input, and a sentence on each way in which it differs from the script.

    Passes that are not known stay in their places, switched off. So do those that the script
    skipped for a reason that the project does not share.
    """
    context = shared_context(part.invocations)
    spans = run.step_spans()
    one_context = not any(_changed_settings(i, context) for i in part.invocations)

    def switched(step: Step) -> Step:
        reason = spans[step.uid].reason if step.uid in spans else None
        skipped = reason == "instrument" or (reason is not None and not one_context)
        return replace(step, enabled=not (skipped or is_unknown(step)))

    project = Project(pipeline=transform(part.steps, switched), context=context)
    return project, list(dict.fromkeys(_departures(part, context)))


def _departures(part: RecordedPipeline, context: Context) -> Iterator[str]:
    steps = {step.uid: step for _, step in walk(part.steps)}
    for step in steps.values():
        if isinstance(step, Call) and is_unknown(step):
            why = expressions.literal(step.arguments.get("why", "''"))
            yield f"{step.label} is not known, and is switched off: {why}."
    for invocation in part.invocations:
        name = steps[invocation.step].label
        if changed := _changed_settings(invocation, context):
            yield f"{name} ran in another context than the project's ({'; '.join(changed)})."
        if gate(invocation.info, context):
            yield f"{name} ran as it was called directly. As a step, the context will skip it."


def _changed_settings(invocation: Invocation, context: Context) -> list[str]:
    own = replace(invocation.context, target=invocation.context.target or context.target)
    old, new = (differences.settings(Project(context=c)) for c in (own, context))
    return differences.changes(old, new)
