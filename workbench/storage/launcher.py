"""The current user's menu entry, icon and file associations."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs

from workbench import APPLICATION_ID, NAME
from workbench.model.errors import UserError
from workbench.storage import files, places

BUNDLE_COMMAND = "WORKBENCH_COMMAND"
"""An environment variable: the program that starts this copy, where Python alone will not do."""

_FOLDERS = {".desktop": "applications", ".metainfo.xml": "metainfo", ".xml": "mime/packages"}
_INDEXERS = {"update-desktop-database": "applications", "update-mime-database": "mime"}


def install() -> list[Path]:
    """Install the launcher, and return the files that were written."""
    if sys.platform != "linux":
        return _make_shortcut()
    command = os.environ.get(BUNDLE_COMMAND)
    words = [command] if command else [sys.executable, "-P", "-m", "workbench"]
    line = f"Exec={' '.join(map(_quoted, words))} %f"
    for source, place in _freedesktop_files().items():
        text = source.read_text(encoding="utf-8").replace("Exec=workbench %f", line)
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot make {place.parent}: {error.strerror}.") from None
        files.write_text(place, text)
    _index()
    return list(_freedesktop_files().values())


def remove() -> list[Path]:
    """Remove the launcher, and return the files that were removed."""
    linux = sys.platform == "linux"
    present = [p for p in (_freedesktop_files().values() if linux else [_shortcut()]) if p.exists()]
    for place in present:
        try:
            shutil.rmtree(place) if place.is_dir() else place.unlink()
        except OSError as error:
            raise UserError(f"Cannot remove {place}: {error.strerror}.") from None
    if linux and present:
        _index()
    return present


def _freedesktop_files() -> dict[Path, Path]:
    """Where each shipped file goes."""
    home, shipped = platformdirs.user_data_path(), places.shipped("packaging/linux")
    found = {
        shipped / f"{APPLICATION_ID}{suffix}": home / folder / f"{APPLICATION_ID}{suffix}"
        for suffix, folder in _FOLDERS.items()
    }
    return found | {places.logo(): home / f"icons/hicolor/scalable/apps/{APPLICATION_ID}.svg"}


def _index() -> None:
    """Update the desktop's caches. A desktop that lacks these programs reads the files directly."""
    for program, folder in _INDEXERS.items():
        if shutil.which(program):
            subprocess.run([program, platformdirs.user_data_path() / folder], capture_output=True)


def _quoted(word: str) -> str:
    """Quote an argument by the desktop entry's rules: first as an argument, and then as a
    string.
    """
    if re.fullmatch(r"[\w./-]+", word):
        return word
    argument = re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%")
    return '"' + argument.replace("\\", "\\\\").replace("\n", "\\n") + '"'


def _make_shortcut() -> list[Path]:
    """Make a shortcut: in the Start menu on Windows, and on the desktop on macOS."""
    import pyshortcuts

    on_mac = sys.platform == "darwin"
    pyshortcuts.make_shortcut(
        "_ -P -m workbench", name=NAME, terminal=False, desktop=on_mac, startmenu=not on_mac
    )
    return [_shortcut()]


def _shortcut() -> Path:
    from pyshortcuts import get_folders
    from pyshortcuts.shortcut import shortcut

    made = shortcut("_", get_folders(), name=NAME)
    return Path(made.desktop_dir if sys.platform == "darwin" else made.startmenu_dir, made.target)
