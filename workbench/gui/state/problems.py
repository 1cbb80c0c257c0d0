"""Everything that is wrong with the project or the selected run, in one list."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal, NamedTuple

from PySide6.QtCore import QObject, Signal

from workbench.gui.state.core import CoreState
from workbench.model import wording
from workbench.model.gating import forecast, list_warnings
from workbench.model.pipeline import walk


class Problem(NamedTuple):
    """One thing that is wrong with the project or the selected run.

    `span` is in the selected run. `step` is a uid, for a problem that needs no run.

    `offers` are buttons, by their text. `go` is called in place of selecting the span or the step.
    """

    level: Literal["info", "warning", "error"]
    text: str
    detail: str = ""
    span: int | None = None
    step: str | None = None
    offers: tuple[tuple[str, Callable[[], object]], ...] = ()
    go: Callable[[], object] | None = None


class Problems(QObject):
    """The list of all problems.

    A feature adds to `sources`, and emits `changed` when its own problems change.
    """

    changed = Signal()

    def __init__(self, core: CoreState) -> None:
        super().__init__(core)
        self.sources: list[Callable[[], Iterator[Problem]]] = [
            partial(_of_run, core),
            partial(_of_project, core),
        ]
        for signal in (
            core.document.changed,
            core.compiler_client.catalogue_changed,
            core.compiler_client.input_changed,
            core.selection.run_changed,
            core.runs.finished,
        ):
            signal.connect(self.changed)

    def current(self) -> list[Problem]:
        return [problem for source in self.sources for problem in source()]


def _of_run(core: CoreState) -> Iterator[Problem]:
    run = core.selection.run
    if run is None:
        return
    if run.failure and run.status != "cancelled":
        culprit = run.culprit()
        detail = f"{wording.failure_details(run.failure)}\n\n{run.failure_log()[-20_000:]}".strip()
        yield Problem("error", wording.headline(run), detail, culprit.index if culprit else None)
    for warning in run.warnings:
        yield Problem("warning", warning.text.partition("\n")[0], warning.text, warning.span)


def _of_project(core: CoreState) -> Iterator[Problem]:
    project, catalogue, error = (
        core.project,
        core.catalogue,
        core.compiler_client.load_error,
    )
    if error:
        yield Problem("error", str(error).partition("\n")[0], f"{error}\n\n{error.detail}".strip())
    verdicts = forecast(project, catalogue)
    for _, step in walk(project.pipeline):
        if verdicts[step.uid].problem:
            yield Problem("error", f"{step.label}: {verdicts[step.uid].text}.", step=step.uid)
    if catalogue.passes:
        for text in list_warnings(project, catalogue, core.runs.pass_names()):
            yield Problem("warning", text)
