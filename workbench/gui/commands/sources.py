"""Inputs that come from no file of the user's, and what there is to say of one that has loaded."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace
from PySide6.QtGui import QGuiApplication

from workbench.gui.actions import Command
from workbench.gui.commands.projects import may_discard
from workbench.gui.dialogs.files import ask_to_save
from workbench.gui.state import input_edits
from workbench.gui.state.input_edits import PAGE
from workbench.gui.state.notices import Notice
from workbench.gui.state.problems import Problem, Problems
from workbench.gui.state.selection import Point
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.model import wording
from workbench.model.errors import UserError
from workbench.model.ir import Loaded
from workbench.model.pipeline import anonymous
from workbench.model.project import Input

_TOPICS = ("input-module", "input-passes", "input-notes")
_MAX_BUTTONS = 4


def watch(workspace: Workspace) -> None:
    announcer = _Announcer(workspace)
    workspace.backend.input_changed.connect(lambda: announcer.announce())
    workspace.document.replaced.connect(announcer.forget)
    workspace.backend.reloaded.connect(lambda: _reloaded(workspace))
    workspace.service(Problems).sources.append(_problems)


@Command("input.paste", "Pas&te as Input", ("File", 12), "Ctrl+Shift+V")
def paste(workspace: Workspace) -> None:
    input_edits.take(workspace, QGuiApplication.clipboard().mimeData())


@Command("input.edit", "E&dit or Build the Input", ("File", 13), "Ctrl+Shift+I")
def edit(workspace: Workspace) -> None:
    workspace.reveal.emit(PAGE)


def _point(workspace: Workspace) -> Point | None:
    """The IR after the selected pass; or before it, if it failed."""
    points = workspace.selection.points()
    return points and (points[1] or points[0])


@Command("input.branch", "New Project from This I&R…", ("File", 14), enabled=_point)
def branch(workspace: Workspace) -> None:
    """The module goes to a file, since its constants may be far too large for a project."""
    point = _point(workspace)
    assert point is not None
    if point.run.status == "running":
        raise UserError("Wait for the run to end, or stop it.")
    outputs = sorted(workspace.catalogue.outputs.items(), key=lambda item: item[0] != ".json")
    suffix, filters = outputs[0][0], ";;".join(f"{name} (*{end})" for end, name in outputs)
    stem = f"-{point.label.replace(' ', '-')}" if point.label.replace(" ", "").isalnum() else "-ir"
    path = ask_to_save(workspace, f"Save the IR ({point.label})", filters, stem + suffix)
    if path is None:
        return
    project = replace(point.run.project, input=Input(str(path)), pipeline=())

    def begin(_: None) -> None:
        if may_discard(workspace):
            workspace.document.reset(project, modified=True)
            workspace.settings.remember(path)

    task = workspace.backend.engine.save_module(point.run, point.number, path)
    workspace.waiter.when(task, begin, activity=Activity(f"Writing {path.name}", task.stop))


def _reloaded(workspace: Workspace) -> None:
    assert workspace.project.input
    workspace.notices.say(f"{workspace.project.input.name} changed on disk, and was reloaded.")
    if workspace.runs.rerun_on_edit:
        workspace.runs.rerun()


def _problems(workspace: Workspace) -> Iterator[Problem]:
    loaded = workspace.backend.loaded
    for note in loaded.notes if loaded else ():
        yield Problem(note.level, f"Input: {note}")


class _Announcer:
    """Says each thing once, and not again at every edit or reload. The Input page has it all."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._said: dict[str, str | None] = {}

    def forget(self) -> None:
        self._said = {}
        self._workspace.notices.withdraw(*_TOPICS)

    def announce(self) -> None:
        backend, notices = self._workspace.backend, self._workspace.notices
        if backend.loaded is None:
            if backend.load_error or self._workspace.project.input is None:
                self.forget()
            return
        made = (self._choice, self._passes, self._notes)
        for topic, notice in zip(_TOPICS, (make(backend.loaded) for make in made), strict=True):
            text = notice.text if notice else None
            if notice is None:
                notices.withdraw(topic)
            elif text != self._said.get(topic) or topic in notices.standing:
                notices.post(topic, notice)
            self._said[topic] = text

    def _choice(self, loaded: Loaded) -> Notice | None:
        if not loaded.needs_choice:
            return None
        offers = [
            (name, partial(input_edits.pick_module, self._workspace, name))
            for name in loaded.modules[:_MAX_BUTTONS]
        ]
        if len(loaded.modules) > _MAX_BUTTONS:
            offers.append(("Another…", partial(self._workspace.reveal.emit, PAGE)))
        text = f"The input defines {len(loaded.modules)} modules. Which one is meant?"
        return Notice(text, "warning", tuple(offers))

    def _passes(self, loaded: Loaded) -> Notice | None:
        if anonymous(loaded.pipeline) in ((), anonymous(self._workspace.project.pipeline)):
            return None
        if self._workspace.document.path:
            return None  # A saved project has had this offer.
        labels = [step.label for step in loaded.pipeline]
        listed = ", ".join(labels[:6]) + "…" * (len(labels) > 6)
        adopt = partial(input_edits.adopt_passes, self._workspace, loaded)
        text = f"The script goes on to run {listed}. The input is {loaded.module} before that."
        return Notice(text, "info", (("Use as the pipeline", adopt),))

    def _notes(self, loaded: Loaded) -> Notice | None:
        if not loaded.notes or self._workspace.backend.quiet:
            return None
        first = next((note for note in loaded.notes if note.level == "warning"), loaded.notes[0])
        text = str(first).partition("\n")[0]
        if others := len(loaded.notes) - 1:
            text += f" And {wording.plural(others, 'more note')} on the input."
        return Notice(text, first.level, (("Show", partial(self._workspace.reveal.emit, PAGE)),))
