"""Searches the IR at every point of the run, and lists the passes that made or removed the text."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLineEdit

from workbench.analysis.course import Course
from workbench.analysis.text_search import Findings, Hit, Query, search
from workbench.gui import theme
from workbench.gui.panel import Panel
from workbench.gui.state.inquiry import Inquiry
from workbench.gui.state.marks import Mark, Marks
from workbench.gui.state.sought import Sought
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.buttons import switch_button
from workbench.gui.widgets.layouts import OrHint, column, row
from workbench.gui.widgets.text import label
from workbench.gui.widgets.text_table import TextTable
from workbench.model.run import Run

_PAUSE_MS = 250
_HEADINGS = ("Pass", "Effect", "Before", "After", "Function", "Line")


class SearchPanel(Panel):
    title = "Search"
    area = "bottom"
    rank = 35

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.hits: list[Hit] = []
        self._run: Run | None = None
        self._inquiry = Inquiry(workspace, lambda error: self._clear(str(error)))
        self._typing = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self.field = QLineEdit(placeholderText="Text in the IR", clearButtonEnabled=True)
        self.field.setAccessibleName("Search the run")
        self.field.setFixedWidth(240)
        self.match_case = switch_button("format-letter-case", "Match case", self.refresh)
        self.whole_word = switch_button("format-letter-matches", "Whole word", self.refresh)
        self.regex = switch_button("regex", "Regular expression", self.refresh)
        self.verdict = label(wrap=True, bold=True)
        self.table = TextTable("Passes that made or removed the text", _HEADINGS, (2, 3))
        self.body = OrHint(self.table)
        bar = row(self.field, self.match_case, self.whole_word, self.regex, self.verdict, margin=3)
        bar.setStretchFactor(self.verdict, 1)
        page = column(bar, self.body, spacing=0)
        page.setStretchFactor(self.body, 1)
        self.setLayout(page)
        self.setFocusProxy(self.field)
        self.field.textChanged.connect(lambda: self._typing.start())
        self.field.returnPressed.connect(self._step)
        self.table.currentItemChanged.connect(self._go_to_current)
        self.table.itemClicked.connect(self._go_to_current)
        workspace.service(Sought).asked.connect(self._search_for)
        self.follow(self._typing.timeout, workspace.selection.run_changed, workspace.runs.finished)

    def refresh(self) -> None:
        self._typing.stop()
        run = self.workspace.selection.run
        switches = (self.match_case, self.whole_word, self.regex)
        query = Query(self.field.text(), *(switch.isChecked() for switch in switches))
        if run is None or run.status == "running":
            self._clear("A run can be searched once it has ended. Press Run (F5).")
        elif not query.text.strip():
            self._clear("Type some text to find the pass that first made it, or that removed it.")
        else:
            self._clear("Searching…")
            self._run = run
            self._inquiry.read([run], lambda courses: self._ask(courses[0], query))

    def _ask(self, course: Course, query: Query) -> None:
        analyst = self._inquiry.analyst
        finding = analyst.compute(search, course, query)
        self._inquiry.wait(finding, self._show, Activity("Searching the run", analyst.stop))

    def _clear(self, hint: str) -> None:
        self._inquiry.drop()
        self._list([], "")
        self._run = None
        self.body.set_hint(hint)
        self.workspace.service(Sought).located.emit("")

    def _show(self, findings: Findings) -> None:
        self._list(findings.hits, findings.verdict())
        self.body.set_hint(None if findings.hits else "No pass made or removed this text.")

    def _list(self, hits: list[Hit], verdict: str) -> None:
        self.hits = hits
        self.verdict.setText(verdict)
        rows = [
            (h.label, h.effect, f"{h.before:,}", f"{h.after:,}", h.function, h.excerpt)
            for h in hits
        ]
        for item, hit in zip(self.table.fill(rows), hits, strict=True):
            look = ("plus", "good") if hit.after > hit.before else ("minus", "error")
            item.setIcon(1, theme.icon(*look))
        self.table.resizeColumnToContents(1)
        if self._run:
            marks = [Mark(hit.span.index, f"“{hit.found}”: {hit.effect}") for hit in hits]
            self.workspace.service(Marks).place(self._run, "search", marks)

    def _search_for(self, word: str) -> None:
        self.field.setText(word)
        self.regex.setChecked(False)
        self.whole_word.setChecked(True)
        self.refresh()

    def _step(self) -> None:
        if self._typing.isActive() or not self.hits:
            self.refresh()
        else:
            following = (self.table.current + 1) % len(self.hits)
            self.table.setCurrentIndex(self.table.model().index(following, 0))

    def _go_to_current(self) -> None:
        workspace, selection = self.workspace, self.workspace.selection
        if self.table.current < 0 or selection.run is not self._run:
            return
        hit, focused = self.hits[self.table.current], self.window().focusWidget()
        workspace.reveal.emit("Diff")
        if focused:
            focused.setFocus()
        selection.set_anchor(None)
        selection.set_span(hit.span.index)
        selection.set_function(hit.function)
        selection.set_line(None)
        selection.set_line(hit.line, hit.after > hit.before)
        workspace.service(Sought).located.emit(hit.found)


PANEL = SearchPanel
