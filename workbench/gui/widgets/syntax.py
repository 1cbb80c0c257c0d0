"""Syntax colours for one line at a time, so that only the lines in view cost anything."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

from PySide6.QtGui import QTextCharFormat, QTextLayout

from workbench.gui import theme

if TYPE_CHECKING:
    from pygments.lexer import Lexer

MAX_COLOURED = 2000
"""Characters of a line. A signature can run to hundreds of thousands."""

_LEXERS = {"tvmscript": "python"}
_TONES = (
    ("Token.Comment", "muted"),
    ("Token.Keyword", "keyword"),
    ("Token.Operator.Word", "keyword"),
    ("Token.Name.Decorator", "keyword"),
    ("Token.Name.Function", "function"),
    ("Token.Literal.String", "string"),
    ("Token.Literal.Number", "number"),
)


def formats(line: str, language: str) -> list[QTextLayout.FormatRange]:
    """`language` is a dialect of IR, or one of Pygments' names."""
    ranges = []
    for start, length, tone in _tones(line[:MAX_COLOURED], language):
        style = QTextCharFormat()
        style.setForeground(theme.colour(tone))
        item = QTextLayout.FormatRange()
        item.start, item.length, item.format = start, length, style
        ranges.append(item)
    return ranges


@lru_cache(maxsize=4096)
def _tones(line: str, language: str) -> list[tuple[int, int, str]]:
    found = []
    for start, token, text in lexer(language).get_tokens_unprocessed(line + "\n"):
        kind = str(token)
        tone = next((tone for prefix, tone in _TONES if kind.startswith(prefix)), None)
        if kind == "Token.Name" and line.startswith("(", start + len(text)):
            tone = "function"
        if tone:
            found.append((start, len(text), tone))
    return found


@cache
def lexer(language: str) -> "Lexer":
    from pygments.lexers import get_lexer_by_name

    if language == "torchscript":
        from workbench.analysis.dialects.torchscript.lexer import GraphLexer

        return GraphLexer()
    return get_lexer_by_name(_LEXERS.get(language, language))
