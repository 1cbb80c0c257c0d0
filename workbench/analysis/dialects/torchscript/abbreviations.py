"""The short form of a TorchScript tensor type, for a contiguous CPU tensor with no gradient."""

import math
import re
from collections.abc import Iterator

from workbench.analysis.dialects.torchscript.naming import STRING
from workbench.analysis.reading.abbreviations import Abbreviation, Replacement

_DTYPES = {
    "Double": "f64",
    "Float": "f32",
    "Half": "f16",
    "BFloat16": "bf16",
    "Long": "i64",
    "Int": "i32",
    "Short": "i16",
    "Char": "i8",
    "Byte": "u8",
    "Bool": "bool",
}
_TYPE = re.compile(
    rf"{STRING}|(?<![\w.%:])({'|'.join(_DTYPES)})\("
    r"(?:(\d+(?:, \d+)*), strides=\[([\d, ]+)\], )?requires_grad=0, device=cpu\)"
)


def abbreviations(line: str) -> Iterator[Abbreviation]:
    for found in _TYPE.finditer(line):
        if found[1] and _is_contiguous(found[2] or "", found[3] or ""):
            start, end = found.span()
            shape_start = found.end(1) + 1
            replacements = (
                Replacement(start, shape_start, f"{_DTYPES[found[1]]}["),
                Replacement(max(found.end(2), shape_start), end, "]"),
            )
            yield Abbreviation("type", start, end, replacements)


def _is_contiguous(shape: str, strides: str) -> bool:
    sizes = [int(size) for size in shape.split(", ") if size]
    return strides == ", ".join(str(math.prod(sizes[axis + 1 :])) for axis in range(len(sizes)))
