"""Keeps a pipeline that came from a preset right for the project's target, config and input."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from workbench.model.errors import UserError
from workbench.model.pipeline import Steps, anonymous, walk
from workbench.model.pipeline_merge import merge, similarity
from workbench.model.project import Context, Project, StockPipeline

Expand = Callable[[str, Context], Steps]
"""Gives the steps of the named preset, for the project's input and the given context."""

MIN_RECOGNISED_STEPS = 5
"""A shorter pipeline is not taken for a preset unless the project says that it is one."""
_MIN_SIMILARITY = 0.8


class OutdatedPreset(Struct, frozen=True):
    """A preset that has other steps now (`new`) than when the pipeline was made from it (`base`).

    `new` is None if the compiler cannot make it, and `problem` says why. `guessed` means that the
    project does not record `base`, which was found by trying a context that it never had.
    """

    base: StockPipeline
    new: StockPipeline | None
    problem: str = ""
    guessed: bool = False

    def follows(self, project: Project) -> bool:
        """Whether the pipeline is to be replaced without asking."""
        return not self.guessed and anonymous(project.pipeline) == self.base.steps

    def recorded(self, project: Project) -> Project:
        """The project with its steps as they are, and a record of what they were made from."""
        return project if self.guessed else replace(project, preset=self.base)

    def updated(self, project: Project) -> Project:
        """The project with the new preset, and with its edits carried over."""
        if self.new is None:
            raise UserError(self.problem)
        merged = merge(self.base.steps, project.pipeline, self.new.steps)
        return replace(project, pipeline=merged.steps, preset=self.new)

    def confirmation(self, project: Project) -> str:
        """What to tell the user after `updated`."""
        now = _described(project.context.target, project.context.config)
        edits = "" if anonymous(project.pipeline) == self.base.steps else ", with your edits"
        done = f"The pipeline is now the {self.base.name} preset for this input and {now}{edits}."
        return " ".join(filter(None, [done, self._losses(project)]))

    def warning(self, project: Project) -> str:
        """What to tell the user while the pipeline stays as it is."""
        then = _described(self.base.target, self.base.config)
        now = _described(project.context.target, project.context.config)
        if then == now:
            then, now = "another input or another release of the compiler", "this one"
        edited = anonymous(project.pipeline) != self.base.steps
        what = f"an edited {self.base.name}" if edited else f"the {self.base.name}"
        made = f"This pipeline is {what} preset, made for {then}."
        change = self.problem or f"The preset has other steps for {now}."
        return " ".join(filter(None, [made, change, self._losses(project)]))

    def _losses(self, project: Project) -> str:
        if self.new is None:
            return ""
        dropped = merge(self.base.steps, project.pipeline, self.new.steps).dropped
        names = ", ".join(step.label for step in dropped)
        return names and f"The new preset lacks {names}, so your edits there are not carried over."


def with_preset(project: Project, name: str, steps: Steps) -> Project:
    """The project with `steps` as its pipeline: those of the preset `name` for its context."""
    return replace(project, pipeline=steps, preset=_stock(name, project.context, steps))


def find_outdated(
    project: Project, earlier: Context, names: Sequence[str], expand: Expand
) -> OutdatedPreset | None:
    """Compare the preset that the pipeline came from with what that preset is now.

    If the project does not record one, it is recognised by its steps among the presets `names`.
    `earlier` is the context that the project had before the latest change.
    """
    base, guessed = project.preset, False
    if base is None:
        base, guessed = _recognised(project, earlier, names, expand)
    used = {step.id for _, step in walk(project.pipeline)}
    if base is None or used.isdisjoint(step.id for step in base.steps):
        return None
    try:
        new = _stock(base.name, project.context, expand(base.name, project.context))
    except UserError as error:
        return OutdatedPreset(base, None, str(error), guessed)
    outdated = OutdatedPreset(base, new, guessed=guessed)
    unchanged = anonymous(outdated.updated(project).pipeline) == anonymous(project.pipeline)
    return None if unchanged else outdated


def _recognised(
    project: Project, earlier: Context, names: Sequence[str], expand: Expand
) -> tuple[StockPipeline | None, bool]:
    """The preset that is most like the pipeline, and whether its context is only a guess."""
    steps = anonymous(project.pipeline)
    if len(steps) < MIN_RECOGNISED_STEPS:
        return None, False

    def candidates() -> Iterator[tuple[StockPipeline, bool]]:
        # A project of format 1 may have been saved after its target or config was changed.
        contexts = [project.context, earlier, Context(earlier.target), Context()]
        for index, context in enumerate(contexts):
            for name in names if context not in contexts[:index] else ():
                with suppress(UserError):
                    yield _stock(name, context, expand(name, context)), index > 1

    def likeness(stock: StockPipeline) -> tuple[float, int]:
        return similarity(stock.steps, steps), sum(step in steps for step in stock.steps)

    best = max(candidates(), key=lambda candidate: likeness(candidate[0]), default=None)
    return best if best and likeness(best[0])[0] >= _MIN_SIMILARITY else (None, False)


def _stock(name: str, context: Context, steps: Steps) -> StockPipeline:
    return StockPipeline(name, context.target, anonymous(steps), context.config)


def _described(target: str, config: dict[str, object]) -> str:
    settings = ", ".join(f"{key}={json.dumps(value)}" for key, value in sorted(config.items()))
    return f"the target {target} with {settings}" if settings else f"the target {target}"
