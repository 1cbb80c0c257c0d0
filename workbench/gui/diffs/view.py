"""A diff with its controls. Give it two functions, or two versions of several."""

from bisect import bisect_right
from collections.abc import Container

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from workbench.analysis.diff.alignment import align
from workbench.analysis.diff.functions import FunctionDiff, Versions, diff_functions, summary
from workbench.gui.diffs.table import DiffTable
from workbench.gui.state.analysis_request import AnalysisRequest
from workbench.gui.state.waiting import Activity, in_thread
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets import syntax
from workbench.gui.widgets.buttons import action_button, icon_button, switch_button
from workbench.gui.widgets.keys import bind, bind_find
from workbench.gui.widgets.layouts import ContentOrHint, column, row
from workbench.gui.widgets.text import label, menu_text
from workbench.model import wording
from workbench.model.ir import Function

AT_ONCE = 70_000
"""More characters than this are compared in another process, since rapidfuzz holds the GIL."""
_QUIET_MS = 2000
"""By then the window is up, and the compiler is still starting."""


class DiffView(QWidget):
    """A widget that shows a diff with its controls.

    `shown` comes when a diff has arrived. `moved` gives the function under the cursor, its line
    from 1 (0 on a heading or a fold), and whether that is a line of the new side. `menu_wanted`
    lets an owner add to the context menu, and gives the word that was clicked.
    """

    shown = Signal()
    moved = Signal(str, int, bool)
    menu_wanted = Signal(QMenu, str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.diffs: list[FunctionDiff] = []
        self._versions: Versions = {}
        self._latest_request = AnalysisRequest(workspace, lambda error: self.show_hint(str(error)))
        table = self.table = DiffTable()
        self.body = ContentOrHint(table)
        self.status = label(muted=True, elide=True)
        self.finder = QLineEdit(placeholderText="Find", clearButtonEnabled=True)
        self.finder.setMaximumWidth(130)
        self.finder.setAccessibleName("Find in the diff")
        self.split = switch_button("view-split-vertical", "Side by side (S)", self._choose_sides)
        self.whole = switch_button(
            "unfold-more-horizontal", "Show unchanged lines (U)", self._refold
        )
        self.exact = switch_button("numeric", "Show renumbering as changes (R)", self._compare)
        compact = workspace.actions["view.compact"]
        self.bar = row(
            icon_button("arrow-up", "Previous change (P)", lambda: table.step(False)),
            icon_button("arrow-down", "Next change (N)", lambda: table.step(True)),
            self.status,
            *(self.finder, self.split, self.whole, self.exact, action_button(compact)),
            margin=1,
            spacing=2,
        )
        self.bar.setStretchFactor(self.status, 1)
        self.setLayout(column(self.bar, self.body, spacing=0))
        self.setFocusProxy(table)
        bind(table, "N", lambda: table.step(True))
        bind(table, "P", lambda: table.step(False))
        bind(table, "S", self.split.click)
        bind(table, "U", self.whole.click)
        bind(table, "R", self.exact.click)
        bind(table, "C", compact.trigger)
        compact.toggled.connect(table.set_compact)
        table.set_compact(compact.isChecked())
        table.callee_clicked.connect(self.reveal)
        bind_find(self, self.finder, self._seek)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        table.customContextMenuRequested.connect(self._pop_up)
        table.selectionModel().currentChanged.connect(self._announce)
        table.arranged.connect(lambda: self.split.setChecked(table.delegate.side_by_side))
        self.finder.textChanged.connect(lambda: self._seek(0))
        QTimer.singleShot(_QUIET_MS, self, lambda: in_thread(_warm_up))

    @property
    def position(self) -> tuple[str, int, bool] | None:
        """Where the cursor is, as `moved` gives it."""
        if self.table.current < 0:
            return None
        section, here = self.table.rows.at(self.table.current)
        kind, i, j, _ = here or ("fold", 0, 0, 0)
        line = 0 if kind == "fold" else (i if kind == "removed" else j) + 1
        return section.name, line, kind != "removed"

    def show_functions(self, old: Function | None, new: Function | None, name: str = "") -> None:
        self.show_versions({name: (old, new)} if old or new else {})

    def show_versions(self, versions: Versions, callees: Container[str] | None = None) -> None:
        """`callees` are the functions that a click may open, by default those of the diff."""
        self._versions = versions
        self.table.callees = versions if callees is None else callees
        if versions:
            self._compare()
        else:
            self.show_hint("There is no difference.")

    def show_hint(self, hint: str) -> None:
        """Show a sentence in place of a diff."""
        self._versions = {}
        self._clear(hint)

    def reveal(self, name: str | None, line: int | None = None, new: bool = True) -> None:
        """Go to a line of a function, from 1, or else to its heading."""
        rows = self.table.rows
        if section := rows.section(name):
            with QSignalBlocker(self):  # The user did not move the cursor.
                self.table.go_to(rows.uncover(section, (line or 0) - 1, new))

    def context_menu(self, word: str) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("&Copy as a Patch", self.table.copy)
        menu.addAction("Copy the O&ld Side", lambda: self.table.copy_side(new=False))
        menu.addAction("Copy the &New Side", lambda: self.table.copy_side(new=True))
        menu.addAction("C&ollapse All Functions", lambda: self._expand_all(False))
        menu.addAction("&Expand All Functions", lambda: self._expand_all(True))
        if word.isidentifier():
            menu.addAction(f"&Find “{menu_text(word)}”", lambda: self.finder.setText(word))
        self.menu_wanted.emit(menu, word)
        return menu

    def _clear(self, hint: str) -> None:
        self._latest_request.drop()
        self.diffs = []
        self.table.rows.show_diffs([])
        self.body.set_hint(hint)
        self._describe()

    def _compare(self) -> None:
        versions, exact, analysis_process = (
            self._versions,
            self.exact.isChecked(),
            self._latest_request.analysis_process,
        )
        sides = (side for pair in versions.values() for side in pair if side)
        if sum(len(side.text) for side in sides) > AT_ONCE:
            self._clear("Comparing…")
            future = analysis_process.compute(diff_functions, versions, exact)
            self._latest_request.wait(
                future, self._show, Activity("Comparing the IR", analysis_process.stop)
            )
        elif versions:
            self._latest_request.drop()
            self._show(diff_functions(versions, exact))

    def _show(self, diffs: list[FunctionDiff]) -> None:
        self.diffs = diffs
        self.body.set_hint(None)
        self.table.scrollToTop()
        self.table.rows.show_diffs(diffs)
        self._describe()
        self.shown.emit()

    def _describe(self) -> None:
        changes = self.table.rows.changes
        passed = bisect_right(changes, self.table.current)
        count = f"change {passed:,} of {len(changes):,}" if passed else ""
        parts = [count or wording.plural(len(changes), "change")] if self.diffs else []
        if len(self.diffs) > 1 and (functions := summary(self.diffs)):
            parts.append(f"functions: {functions}")
        self.status.setText(" · ".join(parts))

    def _announce(self) -> None:
        self._describe()
        if position := self.position:
            self.moved.emit(*position)

    def _seek(self, step: int) -> None:
        needle = self.finder.text()
        if not self.table.seek(needle, step) and needle:
            self.status.setText("Not found in this diff")

    def _choose_sides(self) -> None:
        self.table.side_by_side = self.split.isChecked()
        self.table.arrange()

    def _refold(self) -> None:
        rows = self.table.rows
        section, here = rows.at(max(self.table.current, 0)) if self.diffs else (None, None)
        rows.folded = not self.whole.isChecked()
        for each in rows.sections:
            each.opened.clear()
        rows.rebuild()
        if section:
            self.table.go_to(rows.nearest(section, here))

    def _expand_all(self, expanded: bool) -> None:
        rows = self.table.rows
        here = rows.at(max(self.table.current, 0))[0]
        for section in rows.sections:
            section.expanded = expanded
        rows.rebuild()
        self.table.go_to(rows.heading(here))

    def _pop_up(self, point: QPoint) -> None:
        self.context_menu(self.table.word_at(point)).popup(self.table.viewport().mapToGlobal(point))


def _warm_up() -> None:
    """Load rapidfuzz and compile the lexer ahead of time, so that they do not stall the
    first diff.
    """
    align("a", "b")
    syntax.lexer("tvmscript")
