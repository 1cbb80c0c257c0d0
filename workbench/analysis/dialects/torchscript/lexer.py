"""The tokens of a printed graph, for colouring."""

from typing import Any, ClassVar

from pygments.lexer import RegexLexer
from pygments.token import Comment, Keyword, Name, Number, String, Text

from workbench.analysis.dialects.torchscript.naming import STRING, VALUE


class GraphLexer(RegexLexer):
    """A Pygments lexer for printed TorchScript graphs."""

    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (STRING, String),
            (VALUE, Name.Variable),
            (r"#.*", Comment),
            (r"(?:graph|return|with|block\d+)\b|->", Keyword),
            (r"\w+::\w+", Name.Function),
            (r"-?\d[\d.]*(?:e[+-]?\d+)?", Number),
            (r"[\w.]+|\s+|.", Text),
        ]
    }
