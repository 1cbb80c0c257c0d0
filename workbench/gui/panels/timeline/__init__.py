"""The live timeline: a run's passes as nested spans, with its instruments' series beneath.

This module is imported at start-up. Those that need pyqtgraph or numpy are imported late.
"""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from workbench.gui.panel import Panel
from workbench.gui.panels.timeline import looks
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets import plots
from workbench.gui.widgets.buttons import icon_button, switch_button
from workbench.gui.widgets.layouts import ContentOrHint, boxed, column, row
from workbench.model import wording

if TYPE_CHECKING:
    from workbench.gui.panels.timeline.view import TimelineView


class TimelinePanel(Panel):
    """The panel that shows a run's passes as nested spans over time."""

    title = "Timeline"
    area = "bottom"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.view: TimelineView | None = None
        self._marks = workspace.timeline_marks
        self._content = row(spacing=0)
        self.body = ContentOrHint(boxed(self._content))
        self.foreign = switch_button("layers-outline", "Show passes on other modules", self.refresh)
        self.foreign.setChecked(True)
        self._key = icon_button("help-circle-outline", "What the shapes mean", self._show_legend)
        self.setLayout(column(self.body))
        self.setMinimumHeight(60)
        self.body.setMinimumHeight(60)
        selection = workspace.selection
        self.follow(selection.span_changed, workspace.runs.progressed, self._marks.changed)
        plots.when_ready(workspace.background, self._build)

    def refresh(self) -> None:
        run, span = self.workspace.selection.run, self.workspace.selection.span
        if run is None or self.view is None:
            self.body.set_hint("Press Run (F5) to watch each pass take its time here.")
        elif not run.spans:
            advice = "" if run.status == "running" else " No pass ran: add some to the pipeline."
            self.body.set_hint(wording.headline(run) + ("" if run.failure else advice))
        else:
            self.body.set_hint(None)
            self.view.show_run(run, self._marks.on(run), self.foreign.isChecked())
            self.view.show_selected(span.index if span else None)

    def _build(self) -> None:
        from workbench.gui.panels.timeline.view import ZOOM_STEP, TimelineView

        view = self.view = TimelineView()
        view.picked.connect(self.workspace.selection.set_span)
        tools = column(
            icon_button(
                "fit-to-screen-outline", "Show the whole run (0)", lambda: view.frame(None)
            ),
            icon_button("magnify-plus-outline", "Zoom in (+)", lambda: view.zoom(ZOOM_STEP)),
            icon_button("magnify-minus-outline", "Zoom out (-)", lambda: view.zoom(1 / ZOOM_STEP)),
            self.foreign,
            self._key,
            None,
            spacing=0,
        )
        self._content.addWidget(view, 1)
        self._content.addLayout(tools)
        self.setFocusProxy(view)
        self.refresh()

    def _show_legend(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for icon, meaning in looks.legend():
            menu.addAction(icon, meaning)
        menu.popup(self._key.mapToGlobal(self._key.rect().topRight()))
