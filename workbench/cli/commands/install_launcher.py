"""`workbench install-launcher`."""

from typing import Annotated

import typer

from workbench.storage import launcher


def command(
    remove: Annotated[bool, typer.Option("--remove", help="Take them away again.")] = False,
) -> None:
    """Add a menu entry, an icon and the file associations, for the current user."""
    touched = launcher.remove() if remove else launcher.install()
    lines = [f"{'Removed' if remove else 'Wrote'} {path}" for path in touched]
    print("\n".join(lines) or "No launcher was installed.")
