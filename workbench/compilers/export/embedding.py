"""Text, and our own modules, as parts of a generated script."""

import ast
import inspect
from types import ModuleType


def quoted(text: str) -> str:
    """A string literal that keeps the text's lines and their numbers, readable where it can be."""
    quotable = "'''" not in text and text.replace("\n", "").isprintable()
    return f"r'''{text}\n'''" if quotable else repr(text)


def source_of(module: ModuleType) -> str:
    """One of our stand-alone modules, less its imports of others, which go ahead of it."""
    text = inspect.getsource(module)
    lines, (docstring, *body) = text.splitlines(True), ast.parse(text).body
    for node in reversed(body):
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("workbench"):
            del lines[node.lineno - 1 : node.end_lineno]
    title = lines[0].strip('"\n').partition(". ")[0]
    return f"\n# {title}\n" + "".join(lines[docstring.end_lineno :])
