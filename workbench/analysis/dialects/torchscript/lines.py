"""The lines of a printed graph as a tree of statements and blocks."""

import re
from dataclasses import dataclass, field

from workbench.analysis.dialects.torchscript.naming import STRING, VALUE
from workbench.model.errors import UserError

MAX_DEPTH = 200

_STATEMENT = re.compile(
    rf'(?P<results>[^"]*?) ?= (?P<op>[^\[(\s]++)(?:\[(?P<attributes>(?:{STRING}|[^"#])*)\])?'
    r"(?:\([^%#]*\)(?=\())?\((?P<operands>(?:%[^()]*+)?)\)[^#]*+(?:# (?P<remark>.*))?"
)
_DECLARATION = re.compile(r"(?:^|, )(%[^,]+?) : ")
_TENSOR = re.compile(r"\b([A-Z]\w*)\(((?:[\d*]+|SS\(-\d+\))(?:, (?:[\d*]+|SS\(-\d+\)))*+)?[^()]*\)")
_DTYPES = {
    "Float": "float32",
    "Double": "float64",
    "Half": "float16",
    "Long": "int64",
    "Int": "int32",
    "Short": "int16",
    "Char": "int8",
    "Byte": "uint8",
}

Declared = list[tuple[str, str]]
"""Values, each with its type."""


@dataclass
class Statement:
    """One node of a printed graph, with the blocks that are nested in it."""

    line: int
    results: Declared
    op: str
    attributes: str
    operands: list[str]
    remark: str
    blocks: "list[Block]" = field(default_factory=list)


@dataclass
class Block:
    """A block of statements in a printed graph.

    `parameters` have the line that each stands on. It gives its `results` at the line `end`.
    """

    line: int
    parameters: list[tuple[int, str, str]] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    end: int = 0


def parse(text: str) -> Block:
    """Parse a printed graph, and return its top-level block."""
    lines = enumerate((line.strip() for line in text.split("\n")), 1)
    open_blocks = [root := Block(1)]
    for number, line in lines:
        declared = line.removeprefix("graph(").removesuffix("):").removesuffix(",")
        root.parameters += ((number, *pair) for pair in _declared(declared))
        if line.endswith("):"):
            break
    for number, line in lines:
        block = open_blocks[-1]
        if line.startswith(("-> (", "return (")):
            block.results, block.end = re.findall(VALUE, line), number
            open_blocks.pop()
            if not open_blocks:
                return root
        elif (header := re.fullmatch(r"block\d+\((.*)\):", line)) and block.statements:
            if len(open_blocks) > MAX_DEPTH:
                raise UserError("This function is nested too deeply to be read as a graph.")
            open_blocks.append(Block(number, [(number, *pair) for pair in _declared(header[1])]))
            block.statements[-1].blocks.append(open_blocks[-1])
        elif found := _STATEMENT.fullmatch(line):
            results, op, attributes, operands, remark = found.groups("")
            names = operands.split(", ") if operands else []
            block.statements.append(
                Statement(number, _declared(results), op, attributes, names, remark)
            )
        else:
            raise UserError(f"Line {number} cannot be read as a graph.", line=number)
    raise UserError("This text cannot be read as a graph: it has no return.")


def _declared(text: str) -> Declared:
    parts = _DECLARATION.split(text)
    return [(name, _short(type_)) for name, type_ in zip(parts[1::2], parts[2::2], strict=True)]


def _short(type_: str) -> str:
    """Shorten a type: a tensor becomes `float32[1, 32]`, and a class loses its package."""

    def tensor(found: re.Match[str]) -> str:
        if found[1] in ("Dict", "Future", "Await", "Union", "RRef", "NamedTuple"):
            return found[0]
        sizes = re.sub(r"\*|SS\(-\d+\)", "?", found[2] or "")
        return f"{_DTYPES.get(found[1], found[1].lower())}[{sizes}]"

    return re.sub(r"__torch__\.(?:\w+\.)*+", "", _TENSOR.sub(tensor, type_))
