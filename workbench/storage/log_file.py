"""The application's own log, for bug reports. The compiler's output belongs to each run."""

import faulthandler
import logging
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from workbench.storage import places

_MAX_BYTES = 1_000_000


def path() -> Path:
    return places.state() / "workbench.log"


def start() -> None:
    """Start logging. If the folder cannot be written, the application runs without a log."""
    with suppress(OSError):
        handler = RotatingFileHandler(path(), "a", _MAX_BYTES, 1, "utf-8", errors="replace")
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        logging.raiseExceptions = False
        logging.getLogger("workbench").addHandler(handler)
        logging.getLogger("workbench").setLevel(logging.INFO)
        faulthandler.enable(path().open("a", encoding="utf-8"))
