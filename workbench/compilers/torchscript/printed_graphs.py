"""A function's graph as PyTorch prints it, perhaps in a log or between Markdown's fences."""

import re
import textwrap
from itertools import takewhile
from typing import Any

import torch

from workbench.model.errors import UserError

NAME = "main"
_LOG_PREFIX = re.compile(r"^\[(?:DUMP|UPDATE|DEBUG) [^\]\n]*\] ?", re.MULTILINE)
_START = re.compile(r"^[ \t]*graph\((?:%|\):)", re.MULTILINE)
_HIDDEN_TENSOR = re.compile(r"prim::Constant\[value=[^\"\n]*(?:<Tensor>|Type\{)")


def graph_in(text: str) -> tuple[str, int] | None:
    """The first graph, and the number of lines before it. None if the text is something else."""
    text = _LOG_PREFIX.sub("", text.replace("\r\n", "\n").replace("\xa0", " "))
    start = _START.search(text)
    # Python that holds a graph in a string, as a rewrite's pattern, is still Python.
    if not start or re.search(r"^(?:import|from) \w", text[: start.start()], re.MULTILINE):
        return None
    lines = text[start.start() :].split("\n")
    body = list(takewhile(lambda line: not line.lstrip().startswith("return ("), lines))
    return textwrap.dedent("\n".join(lines[: len(body) + 1])), text.count("\n", 0, start.start())


def parse(text: str, skipped: int = 0) -> Any:
    """Parse a graph into a ScriptFunction. Line numbers in errors are offset by `skipped`."""

    def refusal(message: str, offset: int) -> UserError:
        return UserError(message, line=skipped + text.count("\n", 0, offset) + 1)

    if found := re.search(r" : __torch__\.", text):
        raise refusal(
            "This is a module's graph, and its text lacks the module's types and weights. "
            "Save the module with torch.jit.save, and open that file.",
            found.start(),
        )
    if found := _HIDDEN_TENSOR.search(text):
        raise refusal(
            "A printed graph does not hold the values of its tensor constants. "
            "Save the function with torch.jit.save, and open that file.",
            found.start(),
        )
    if found := re.search(r"prim::(?:CallFunction|\w+_\d+)\(", text):
        raise refusal(
            "This calls a function or a subgraph that PyTorch cannot read from text. "
            "Print the function's inlined_graph, from before any fusion.",
            found.start(),
        )
    try:
        graph = torch._C.parse_ir(text, parse_tensor_constants=True)
        return torch._C._create_function_from_graph(NAME, graph)
    except (RuntimeError, ValueError, IndexError) as error:
        said = str(error).strip()
        marked = re.search(r"^(.+)\n *~+ <--- HERE", said, re.MULTILINE)
        message = f"PyTorch cannot read this graph: {said.partition(chr(10))[0].rstrip(':')}."
        if marked and marked[1] in text:
            raise refusal(message, text.index(marked[1])) from None
        raise UserError(message) from None
