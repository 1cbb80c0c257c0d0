"""Profiling the built model."""

from workbench.gui.actions import Command
from workbench.gui.state.performance_tabs import PROFILE_TAB
from workbench.gui.state.workspace import Workspace
from workbench.model.diagnosis import EVALUATION


@Command(
    "run.profile",
    "Pro&file",
    ("Run", 25),
    "F9",
    "speedometer",
    "accent",
    enabled=lambda w: w.project.input,
    needs=EVALUATION,
)
def profile(workspace: Workspace) -> None:
    workspace.performance_tabs.reveal(PROFILE_TAB)
    workspace.profiler.start()
