"""Keeps a recorded script's arguments, which may hold tokens and private paths, out of its run."""

import re
from collections.abc import Iterable

PLACEHOLDER = "<argument>"
_SETTING = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,7}")
_NUMBER = re.compile(r"[-+.\de]{1,8}")


class ScriptArguments:
    """The values on a script's command line, and where they show in other text."""

    def __init__(self, arguments: Iterable[str]) -> None:
        values = {value for word in arguments for value in _values_in(word)}
        values = {value for value in values if len(value) > 3 and not _NUMBER.fullmatch(value)}
        self._any = _pattern(values)
        self._private = _pattern(value for value in values if not _SETTING.fullmatch(value))

    def hide_in_message(self, text: str) -> str:
        return self._any.sub(PLACEHOLDER, text)

    def hide_in_setting(self, text: str) -> str:
        """Hide the script's arguments in a setting.

        Short words such as `main` or `float16` stay, since a project needs them.
        """
        return self._private.sub(PLACEHOLDER, text)

    def appear_in(self, text: str) -> bool:
        return self._private.search(text) is not None


def _values_in(word: str) -> list[str]:
    """The values in an argument, without option names: `--token=abcd` and `-tabcd` both give
    `abcd`.
    """
    after_name = word.partition("=")[2]
    if word.startswith("--"):
        return [after_name]
    return [after_name, word[2:] if word.startswith("-") else word]


def _pattern(values: Iterable[str]) -> re.Pattern[str]:
    """Matches any value as a whole word, as typed or as `repr` spells it."""
    spellings = {spelling for value in values for spelling in (value, repr(value)[1:-1])}
    choices = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    if not choices:
        return re.compile(r"\A(?!)")
    return re.compile(rf"(?<![A-Za-z0-9])(?:{choices})(?![A-Za-z0-9])")
