"""The one exception that is meant for the user's eyes."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Something the user can put right. The message names the cause and, if known, the cure.

    `line` counts from 1 in the text that was being read. `detail` is the compiler's log.
    """

    def __init__(self, message: str, *, line: int | None = None, detail: str = "") -> None:
        super().__init__(message)
        self.line = line
        self.detail = detail


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence offering the dotted names that end in something like `word`, or ""."""
    by_tail: dict[str, list[str]] = {}
    for name in sorted(set(known)):
        by_tail.setdefault(name.rpartition(".")[2].lower(), []).append(name)
    tails = get_close_matches(word.rpartition(".")[2].lower()[:100], by_tail, n=3)
    near = [name for tail in tails for name in by_tail[tail]]
    return f" Did you mean {' or '.join(near)}?" if near else ""
