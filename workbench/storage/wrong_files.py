"""Recognizes a file that is not what its name or its use says, so that a message can say why."""

import codecs
from pathlib import Path

from workbench.model.errors import UserError

HEAD_BYTES = 100

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_SQLITE = b"SQLite format 3\0"


def head_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(HEAD_BYTES)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None


def check_not_pointer(head: bytes, name: Path | str) -> None:
    if head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(_LFS_POINTER):
        raise UserError(
            f"{name} is a Git LFS pointer, and not the file itself. "
            "Run `git lfs pull` in its repository to download it."
        )


def check_text(head: bytes, name: Path | str) -> None:
    """Refuse what starts like something other than the text that was expected."""
    check_not_pointer(head, name)
    if head.startswith(_SQLITE) and head[68:72] == b"PWBR":
        raise UserError(
            f"{name} is a saved run, and cannot be used here. To look at it, open it in the "
            "window, or use `workbench show`."
        )
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        raise UserError(f"{name} is UTF-32 text. Save it as UTF-8.")
    # Without a byte-order mark, every other byte of ASCII in UTF-16 is zero.
    unmarked = len(head) >= 8 and any(head[:8]) and not (any(head[:8:2]) and any(head[1:8:2]))
    if unmarked or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise UserError(
            f"{name} is UTF-16 text, such as `>` writes in Windows PowerShell. Save it as UTF-8."
        )


def read_python(path: Path) -> bytes:
    """A Python file's bytes, which Python decodes itself."""
    check_text(head_of(path), path)
    return path.read_bytes()
