"""The version information for the About box and for error reports."""

import platform

from PySide6.QtCore import qVersion

from workbench import NAME, __version__
from workbench.gui.state.workspace import Workspace
from workbench.storage import interpreter


def versions(workspace: Workspace) -> str:
    compiler = [f"{name} {version}" for name, version in workspace.catalogue.versions.items()]
    return "\n".join(
        [
            f"{NAME} {__version__}",
            f"Compiler: {', '.join(compiler) or 'not started yet'}",
            f"Its interpreter: {interpreter.current()}",
            f"Window: Python {platform.python_version()}, Qt {qVersion()}",
            platform.platform(),
        ]
    )
