"""The code that a build generates: LLVM IR, assembly, a device's source and VM bytecode."""

from weakref import WeakKeyDictionary

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from workbench.gui.dialogs.files import save_text
from workbench.gui.panel import Panel
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import action_button, icon_button
from workbench.gui.widgets.code import CodeView
from workbench.gui.widgets.find import FindBar
from workbench.gui.widgets.keys import bind
from workbench.gui.widgets.layouts import ContentOrHint, column, row
from workbench.gui.widgets.text import label
from workbench.model import wording
from workbench.model.building import BUILD, BUILDING, GeneratedCode, is_build, without_build
from workbench.model.errors import UserError
from workbench.model.run import Run
from workbench.protocol.building import GenerateCode
from workbench.protocol.runs import RunRef

_INVITATION = (
    "Press Build (F7) to finish compiling the pipeline's result, and see the generated code."
)
_MAX_EXPLANATION = 20_000


class CodePanel(Panel):
    """The Code tab. It fetches a build's code when first shown, and keeps it as long as the run."""

    title = "Code"
    area = "view"

    @classmethod
    def applies(cls, workspace: Workspace) -> bool:
        return BUILDING in workspace.catalogue.abilities

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._outcomes: WeakKeyDictionary[Run, list[GeneratedCode] | UserError | None] = (
            WeakKeyDictionary()
        )
        self._shown: GeneratedCode | None = None
        self._preferred = ""
        self._placed: tuple[GeneratedCode, str | None] | None = None
        self.view = CodeView("Generated code")
        self.finder = FindBar(self.view, self)
        self.body = ContentOrHint(self.view)
        self.note = label(wrap=True, bold=True)
        self.note.setMargin(4)
        self.forms = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.forms.setAccessibleName("Form of the code")
        self.forms.textActivated.connect(self._prefer)
        self.save = icon_button(
            "content-save-outline", "Save this code…", lambda: workspace.attempt(self._save)
        )
        build = action_button(workspace.actions["run.build"])
        build.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._wrap = workspace.actions["view.wrap"]
        bind(self.view, "W", self._wrap.trigger)
        bar = row(
            build, self.forms, self.save, None, self.finder, action_button(self._wrap), margin=1
        )
        self.setLayout(column(bar, self.note, self.body, spacing=0))
        selection = workspace.selection
        self.follow(selection.run_changed, selection.function_changed, workspace.runs.finished)
        self.follow(workspace.document.changed, self._wrap.toggled)

    def refresh(self) -> None:
        run = self.workspace.selection.run
        if run is None or not is_build(run.project):
            self._wait(_INVITATION)
        elif run.status == "running":
            self._wait("Building. The timeline shows the passes that the build adds.")
        elif run.status == "cancelled":
            self._wait("The build was stopped. Press Build (F7) to start it again.")
        elif run.failure:
            self._explain(f"{wording.headline(run)} {_advice(run)}", run.failure.message)
        else:
            self._show_outcome(run)

    def _show_outcome(self, run: Run) -> None:
        if run not in self._outcomes:
            self._generate(run)
        outcome = self._outcomes[run]
        if outcome is None:
            self._wait("Printing the code…")
        elif isinstance(outcome, UserError):
            message = f"{outcome}\n\n{outcome.detail[-_MAX_EXPLANATION:]}"
            self._explain("The code cannot be shown.", message)
        else:
            self._show(outcome, without_build(run.project) != self.workspace.project)

    def _generate(self, run: Run) -> None:
        def settle(outcome: list[GeneratedCode] | UserError) -> None:
            self._outcomes[run] = outcome
            self._invalidate()

        try:
            request = _request_for(run)
        except UserError as error:
            self._outcomes[run] = error
            return
        self._outcomes[run], activity = None, Activity("Printing the code")
        task = self.workspace.compiler_client.worker.submit(
            request, activity.hear, run.project.limits
        )
        activity.stop = task.stop
        self.workspace.background.when(task, settle, settle, activity)

    def _wait(self, hint: str) -> None:
        self._arrange(None, "")
        self.body.set_hint(hint)

    def _explain(self, headline: str, message: str) -> None:
        self._arrange(None, headline)
        self.view.show_code(message.strip(), None)

    def _show(self, codes: list[GeneratedCode], outdated: bool) -> None:
        code = next((code for code in codes if code.title == self._preferred), codes[0])
        self.forms.clear()
        self.forms.addItems([code.title for code in codes])
        self.forms.setCurrentText(code.title)
        stale = (
            "The settings have changed since this build. Press Build (F7) to update it."
            if outdated
            else ""
        )
        self._arrange(code, f"{stale} {code.warning}".strip())
        self.view.show_code(code.text, code.language)
        function = self.workspace.selection.function
        if self._placed != (code, function):
            self._placed = (code, function)
            line = code.definitions.get(function or "")
            if line:
                self.view.go_to(line)
            else:
                self.view.mark_lines("line", [], "info-fill")

    def _arrange(self, code: GeneratedCode | None, note: str) -> None:
        self._shown = code
        self._placed = self._placed if code else None
        self.forms.setVisible(code is not None)
        self.save.setVisible(code is not None)
        self.note.setText(note)
        self.note.setVisible(bool(note))
        self.view.set_wrapping(code is None or self._wrap.isChecked())
        self.body.set_hint(None)

    def _prefer(self, title: str) -> None:
        self._preferred = title
        self.refresh()

    def _save(self) -> None:
        code = self._shown
        assert code is not None
        filters = f"{code.title} (*{code.suffix})"
        save_text(self.workspace, "Save the code", filters, code.suffix, code.text)


def _request_for(run: Run) -> GenerateCode:
    span = run.step_spans().get(BUILD.uid)
    if span is None or span.after is None or span.reason:
        why = wording.outcome(span) if span else "not reached"
        raise UserError(f"The Build step was {why}. Let it run, and press Build (F7).")
    return GenerateCode(RunRef.of(run), span.after)


def _advice(run: Run) -> str:
    culprit = run.culprit()
    if culprit and culprit.step == BUILD.uid:
        return "The build added that pass; select it on the timeline to read the IR it was given."
    return "The pipeline has no result to build."
