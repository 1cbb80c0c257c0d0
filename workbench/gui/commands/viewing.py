"""Moving through a run, and how the window looks."""

from functools import partial
from typing import get_args

from workbench.gui import theme
from workbench.gui.actions import Choices, Command
from workbench.gui.workspace import Workspace
from workbench.model.run import Span
from workbench.storage.settings import Appearance


def _neighbour(workspace: Workspace, forward: bool) -> Span | None:
    """The next step that ran, or the next nested pass if a nested one is selected."""
    run, here = workspace.selection.run, workspace.selection.span
    if run is None:
        return None
    ahead = run.spans[here.index + 1 :] if here else run.spans
    behind = run.spans[: here.index] if here else run.spans
    roles = ("step", "required", here.role if here else "step")
    spans = ahead if forward else reversed(behind)
    return next((span for span in spans if span.role in roles and not span.reason), None)


def _step(workspace: Workspace, forward: bool) -> None:
    if span := _neighbour(workspace, forward):
        workspace.selection.set_span(span.index)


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


@Command("view.whole-run", "&Whole Run", ("View", 5), "Ctrl+0", enabled=_has_run)
def whole_run(workspace: Workspace) -> None:
    workspace.selection.set_span(None)


@Command("view.theme", "&Theme", ("View", 80), submenu=True)
def themes(workspace: Workspace) -> Choices:
    def choose(appearance: Appearance) -> None:
        workspace.settings.appearance = appearance
        workspace.settings.save()
        theme.apply(appearance)

    return [(name.title(), partial(choose, name)) for name in get_args(Appearance)]
