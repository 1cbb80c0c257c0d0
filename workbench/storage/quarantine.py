"""Plugins whose import killed a worker. Each is left out until it changes."""

from workbench.storage import places


def add(stamp: str, cause: str) -> None:
    folder = places.cache() / "quarantine"
    folder.mkdir(exist_ok=True)
    (folder / stamp).write_text(cause, encoding="utf-8")


def cause(stamp: str) -> str | None:
    mark = places.cache() / "quarantine" / stamp
    return mark.read_text(encoding="utf-8") if mark.exists() else None
