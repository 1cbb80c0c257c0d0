"""Where the application keeps its own files. WORKBENCH_HOME gathers them under one folder."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from workbench.storage import scratch

_NAME = "pass-workbench"


def state() -> Path:
    """The folder for settings, trust, recovery copies and the log.

    It may be absent or read-only.
    """
    return _folder("state", platformdirs.user_state_path(_NAME))


def cache() -> Path:
    """The cache folder.

    If it cannot be written, a temporary one is used until the application ends.
    """
    usual = _folder("cache", platformdirs.user_cache_path(_NAME))
    temporary = scratch.folder()
    if is_writable(usual) or temporary is None:
        return usual
    (temporary / "cache").mkdir(exist_ok=True)
    return temporary / "cache"


def is_writable(folder: Path) -> bool:
    return os.access(folder, os.W_OK | os.X_OK) and folder.is_dir()


def shipped(name: str) -> Path:
    """A file or folder that is inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).exists() else package.parent / name


def resources() -> Path:
    """Icons, examples and templates."""
    return shipped("resources")


def logo() -> Path:
    return resources() / "icons" / "workbench.svg"


def _folder(name: str, usual: Path) -> Path:
    home = os.environ.get("WORKBENCH_HOME")
    folder = Path(home, name) if home else usual
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder
