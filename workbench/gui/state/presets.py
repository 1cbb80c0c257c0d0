"""Keeps the document's stock pipeline in step with its target, config and input."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject

from workbench.gui.state.compiler_client import CompilerClient
from workbench.gui.state.document import Document
from workbench.gui.state.latest_request import LatestRequest
from workbench.gui.state.notices import Notice, Notices
from workbench.gui.state.waiting import Activity, BackgroundWork
from workbench.model.errors import UserError
from workbench.model.pipeline import anonymous
from workbench.model.presets import MIN_RECOGNISED_STEPS, OutdatedPreset
from workbench.protocol.presets import CheckPreset
from workbench.runner.task import was_stopped

_TOPIC = "preset"


class PresetFollower(QObject):
    """The object that has the preset checked whenever something that it depends on changes.

    A pipeline that was not edited is replaced outside the undo history, so it belongs to the undo
    step that changed the target. For an edited one, a notice offers the merge.
    """

    def __init__(
        self,
        document: Document,
        compiler_client: CompilerClient,
        notices: Notices,
        background: BackgroundWork,
    ) -> None:
        super().__init__(document)
        self._document, self._compiler_client = document, compiler_client
        self._notices = notices
        self._checking = LatestRequest(background, self._fail)
        self._asked: object = None
        self._earlier = document.project.context
        self._waiting: list[Callable[[], object]] = []
        document.replaced.connect(self._start_afresh)
        document.state_changed.connect(self._follow)
        compiler_client.reloaded.connect(self._forget)
        compiler_client.input_changed.connect(self._follow)

    def defer(self, work: Callable[[], object]) -> bool:
        """If the pipeline may be about to change, give True and call `work` once it is settled.

        The caller has made sure that the input may be loaded.
        """
        project = self._document.project
        if project.preset is None and project.context == self._earlier:
            return False
        self._check()
        if self._checking.busy:
            self._waiting.append(work)
        return self._checking.busy

    def _start_afresh(self) -> None:
        self._earlier = self._document.project.context
        self._waiting = []
        self._forget()

    def _forget(self) -> None:
        self._asked = None
        self._checking.drop()

    def _follow(self) -> None:
        """Update the preset.

        This never loads an input, which may be untrusted or still being typed.
        """
        project = self._document.project
        if self._asked != self._dependencies():
            self._notices.withdraw(_TOPIC)
        if self._document.trusted and (project.input is None or self._compiler_client.loaded):
            self._check()

    def _dependencies(self) -> object:
        project = self._document.project
        stock, context = project.preset, project.context
        unedited = stock and anonymous(project.pipeline) == stock.steps
        return project.input, project.compiler, context.target, context.config, stock, unedited

    def _check(self) -> None:
        project = self._document.project
        if self._asked == self._dependencies():
            return
        self._asked = self._dependencies()
        self._checking.drop()
        if project.preset is None and len(project.pipeline) < MIN_RECOGNISED_STEPS:
            self._earlier = project.context
            self._resume()
            return
        task = self._compiler_client.worker.submit(CheckPreset(project, self._earlier))
        self._checking.wait(task, self._settle, Activity("Checking the preset", task.stop))

    def _fail(self, error: UserError) -> None:
        """Report that the input did not load, instead of starting a run that would fail
        likewise.
        """
        waiting, self._waiting, self._asked = self._waiting, [], None
        if waiting and not was_stopped(error) and not self._compiler_client.shows(error):
            self._notices.error(error)

    def _settle(self, outcome: OutdatedPreset | None) -> None:
        if self._asked == self._dependencies():
            self._earlier = self._document.project.context
            if outcome:
                self._take(outcome)
        self._resume()

    def _resume(self) -> None:
        waiting, self._waiting = self._waiting, []
        for work in waiting:
            try:
                work()
            except UserError as error:
                self._notices.error(error)

    def _take(self, outdated: OutdatedPreset) -> None:
        project = self._document.project
        if outdated.new and outdated.follows(project):
            self._document.take(outdated.updated(project))
            self._notices.say(outdated.confirmation(project))
            return
        if (recorded := outdated.recorded(project)) != project:
            self._document.take(recorded)
        offer = ("Update the preset, keeping edits", partial(self._merge, outdated))
        offers = (offer,) if outdated.new else ()
        self._notices.post(_TOPIC, Notice(outdated.warning(project), "warning", offers))

    def _merge(self, outdated: OutdatedPreset) -> None:
        project = self._document.project
        name = f"Update preset {outdated.base.name}"
        self._document.restore(name, outdated.updated(project))
        self._notices.say(outdated.confirmation(project))
