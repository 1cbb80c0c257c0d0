"""Where the application keeps its own files. WORKBENCH_HOME gathers them under one folder."""

import os
from pathlib import Path

import platformdirs

_NAME = "pass-workbench"


def state() -> Path:
    """Settings, trusted projects, recovery copies and the log."""
    return _folder("state", platformdirs.user_state_path(_NAME))


def cache() -> Path:
    """What can be made again."""
    return _folder("cache", platformdirs.user_cache_path(_NAME))


def resources() -> Path:
    """Icons and examples: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "resources"
    return installed if installed.is_dir() else package.parent / "resources"


def _folder(name: str, usual: Path) -> Path:
    home = os.environ.get("WORKBENCH_HOME")
    folder = Path(home, name) if home else usual
    folder.mkdir(parents=True, exist_ok=True)
    return folder
