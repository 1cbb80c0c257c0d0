"""Moving through a run, and how the window looks."""

from functools import partial
from typing import get_args

from workbench.gui import theme
from workbench.gui.actions import Choices, Command
from workbench.gui.state.workspace import Workspace
from workbench.model.run import Span
from workbench.storage.settings import Appearance


def _neighbour(workspace: Workspace, forward: bool, eventful: bool) -> Span | None:
    """The next step that ran, or the next nested pass if a nested one is selected.

    An `eventful` one changed the IR, or failed.
    """
    run, here = workspace.selection.run, workspace.selection.span
    if run is None:
        return None
    ahead = run.spans[here.index + 1 :] if here else run.spans
    behind = run.spans[: here.index] if here else run.spans
    roles = ("step", "required", here.role if here else "step")
    spans = ahead if forward else reversed(behind)
    idle = ("skipped", "unchanged") if eventful else ("skipped",)
    return next((span for span in spans if span.role in roles and span.outcome not in idle), None)


def _step(workspace: Workspace, forward: bool, eventful: bool = False) -> None:
    eventful = eventful or workspace.selection.hide_unchanged
    if span := _neighbour(workspace, forward, eventful):
        workspace.selection.set_span(span.index)
    elif eventful:
        workspace.notices.say(f"No {'later' if forward else 'earlier'} pass changed anything.")


def _has_run(workspace: Workspace) -> bool:
    return workspace.selection.run is not None


@Command(
    "view.previous-pass", "Pre&vious Pass", ("View", 0), "Ctrl+[", "chevron-left", enabled=_has_run
)
def previous_pass(workspace: Workspace) -> None:
    _step(workspace, forward=False)


@Command("view.next-pass", "&Next Pass", ("View", 1), "Ctrl+]", "chevron-right", enabled=_has_run)
def next_pass(workspace: Workspace) -> None:
    _step(workspace, forward=True)


@Command(
    "view.previous-change",
    "Previous Pass That Changed Anything",
    ("View", 2),
    "Shift+F8",
    "chevron-double-left",
    enabled=_has_run,
)
def previous_change(workspace: Workspace) -> None:
    _step(workspace, forward=False, eventful=True)


@Command(
    "view.next-change",
    "Next Pass That &Changed Anything",
    ("View", 3),
    "F8",
    "chevron-double-right",
    enabled=_has_run,
)
def next_change(workspace: Workspace) -> None:
    _step(workspace, forward=True, eventful=True)


@Command(
    "view.hide-unchanged",
    "&Hide Unchanged Passes",
    ("View", 6),
    "Ctrl+U",
    "filter-outline",
    checked=lambda w: w.selection.hide_unchanged,
)
def hide_unchanged(workspace: Workspace) -> None:
    workspace.selection.set_hide_unchanged(not workspace.selection.hide_unchanged)


@Command("view.whole-run", "&Whole Run", ("View", 5), "Ctrl+0", enabled=_has_run)
def whole_run(workspace: Workspace) -> None:
    workspace.selection.set_span(None)


@Command(
    "view.compact",
    "Co&mpact IR",
    ("View", 76),
    "Alt+C",
    "arrow-collapse-horizontal",
    checked=lambda w: w.settings.compact_ir,
)
def compact_ir(workspace: Workspace) -> None:
    workspace.settings.compact_ir = not workspace.settings.compact_ir
    workspace.settings.save()


@Command(
    "view.wrap",
    "Wrap &Lines",
    ("View", 77),
    "Alt+Z",
    "wrap",
    checked=lambda w: w.settings.wrap_lines,
)
def wrap_lines(workspace: Workspace) -> None:
    workspace.settings.wrap_lines = not workspace.settings.wrap_lines
    workspace.settings.save()


@Command("view.theme", "&Theme", ("View", 80), submenu=True)
def themes(workspace: Workspace) -> Choices:
    def choose(appearance: Appearance) -> None:
        workspace.settings.appearance = appearance
        workspace.settings.save()
        theme.apply(appearance)

    return [(name.title(), partial(choose, name)) for name in get_args(Appearance)]
