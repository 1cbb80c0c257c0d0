"""The input on the command line: a file, or standard input."""

import sys
from pathlib import Path

from workbench.model.errors import UserError
from workbench.model.project import Input
from workbench.storage import wrong_files


def named(path: Path) -> Input:
    """The input for this argument. `-` means text on standard input."""
    if str(path) != "-":
        return Input(str(path))
    given = sys.stdin.buffer.read()
    wrong_files.check_text(given[: wrong_files.HEAD_BYTES], "Standard input")
    try:
        return Input(text=given.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError("Standard input is not UTF-8 text.") from None
