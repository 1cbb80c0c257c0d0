"""Choosing what a diff compares: two points of a run, or two runs."""

from functools import partial

from workbench.gui.actions import Choices, Command
from workbench.gui.state.selection import SnapshotPoint
from workbench.gui.state.workspace import Workspace


@Command(
    "view.pin",
    "P&in This Point to Compare From",
    ("View", 10),
    "Ctrl+B",
    "pin-outline",
    enabled=lambda w: w.selection.anchor or w.selection.points(),
    checked=lambda w: w.selection.anchor is not None,
)
def pin(workspace: Workspace) -> None:
    """Pin the IR after the selected pass as the "before" side of every view, or unpin it."""
    selection = workspace.selection
    selection.set_anchor(None if selection.anchor else selection.point())
    if selection.anchor:
        workspace.notices.say("Pinned. Select another pass, or another run, to compare with it.")


@Command(
    "view.from", "Compare &From", ("View", 11), enabled=lambda w: w.selection.run, submenu=True
)
def origins(workspace: Workspace) -> Choices:
    run, choose = workspace.selection.run, workspace.selection.set_anchor
    assert run is not None
    yield "Before the selected pass", partial(choose, None)
    if run.snapshots:
        yield "Input", partial(choose, SnapshotPoint(run, 0, "input"))
    for span in run.leaves():
        if span.outcome == "changed" and span.after is not None:
            point = SnapshotPoint(run, span.after, f"after {span.label}")
            yield f"After {span.label}", partial(choose, point)


@Command("runs.compare", "C&ompare Runs", ("Run", 32), "Ctrl+Shift+C", "compare-horizontal")
def compare_runs(workspace: Workspace) -> None:
    workspace.reveal.emit("Compare")
