"""The notices and problems that are shown once an input has loaded."""

from collections.abc import Iterator
from functools import partial

from workbench.gui.state import input_edits
from workbench.gui.state.input_edits import PAGE
from workbench.gui.state.notices import Notice
from workbench.gui.state.problems import Problem
from workbench.gui.state.workspace import Workspace
from workbench.model import wording
from workbench.model.ir import InputSummary
from workbench.model.pipeline import anonymous
from workbench.model.project import Context
from workbench.model.script_compiles import with_compile

_TOPICS = ("input-module", "input-passes", "input-notes")
_MAX_BUTTONS = 4


def watch(workspace: Workspace) -> None:
    announcer = _InputNotices(workspace)
    workspace.compiler_client.input_changed.connect(lambda: announcer.announce())
    workspace.document.replaced.connect(announcer.forget)
    workspace.compiler_client.reloaded.connect(lambda: _reloaded(workspace))
    workspace.problems.sources.append(lambda: _problems(workspace))


def _reloaded(workspace: Workspace) -> None:
    assert workspace.project.input
    workspace.notices.say(f"{workspace.project.input.name} changed on disk, and was reloaded.")
    if workspace.runs.rerun_on_edit:
        workspace.runs.rerun()


def _problems(workspace: Workspace) -> Iterator[Problem]:
    loaded = workspace.compiler_client.loaded
    for note in loaded.notes if loaded else ():
        yield Problem(note.level, f"Input: {note}")


class _InputNotices:
    """The notices about a loaded input. Each is shown once, not at every edit or reload.

    The Input page lists all of them.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._said: dict[str, str | None] = {}
        self._compile_taken = False

    def forget(self) -> None:
        self._said, self._compile_taken = {}, False
        self._workspace.notices.withdraw(*_TOPICS)

    def announce(self) -> None:
        compiler_client, notices = self._workspace.compiler_client, self._workspace.notices
        if compiler_client.loaded is None:
            if compiler_client.load_error or self._workspace.project.input is None:
                self.forget()
            return
        self._take_compile(compiler_client.loaded)
        made = (self._choice, self._passes, self._notes)
        for topic, notice in zip(
            _TOPICS, (make(compiler_client.loaded) for make in made), strict=True
        ):
            text = notice.text if notice else None
            if notice is None:
                notices.withdraw(topic)
            elif text != self._said.get(topic) or topic in notices.standing:
                notices.post(topic, notice)
            self._said[topic] = text

    def _take_compile(self, loaded: InputSummary) -> None:
        """Give a new project the target and pipeline of its script's `tvm.compile`, unless the user
        has set them.
        """
        workspace, compiled = self._workspace, loaded.own_compile
        if compiled is None or self._compile_taken or workspace.document.path:
            return
        self._compile_taken, project = True, workspace.project
        if not project.pipeline and project.context == Context():
            workspace.document.take(with_compile(project, compiled))
            workspace.notices.say(
                "Using the pipeline and the target that the script compiles with."
            )

    def _choice(self, loaded: InputSummary) -> Notice | None:
        if not loaded.needs_choice:
            return None
        offers = [
            (name, partial(input_edits.pick_module, self._workspace, name))
            for name in loaded.modules[:_MAX_BUTTONS]
        ]
        if len(loaded.modules) > _MAX_BUTTONS:
            offers.append(("Another…", partial(self._workspace.reveal.emit, PAGE)))
        text = f"The input defines {len(loaded.modules)} modules. Which one do you want to use?"
        return Notice(text, "warning", tuple(offers))

    def _passes(self, loaded: InputSummary) -> Notice | None:
        steps = loaded.own_compile.pipeline if loaded.own_compile else loaded.pipeline
        if anonymous(steps) in ((), anonymous(self._workspace.project.pipeline)):
            return None
        if self._workspace.document.path:
            return None  # A saved project has had this offer.
        labels = [step.label for step in steps]
        listed = ", ".join(labels[:6]) + ("…" if len(labels) > 6 else "")
        adopt = partial(input_edits.adopt_passes, self._workspace, loaded)
        text = (
            f"The script goes on to run {listed}. The input is {loaded.module} as it was before "
            "that."
        )
        return Notice(text, "info", (("Use as the pipeline", adopt),))

    def _notes(self, loaded: InputSummary) -> Notice | None:
        if not loaded.notes or self._workspace.compiler_client.quiet:
            return None
        first = next((note for note in loaded.notes if note.level == "warning"), loaded.notes[0])
        text = str(first).partition("\n")[0]
        if others := len(loaded.notes) - 1:
            text += f" And {wording.plural(others, 'more note')} on the input."
        return Notice(text, first.level, (("Show", partial(self._workspace.reveal.emit, PAGE)),))
