"""The short forms of TVMScript. Strings, comments and names are never touched."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from workbench.analysis.reading.abbreviations import Abbreviation, Replacement
from workbench.model.ir import Constant

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_MAX_DEPTH = 6


def _balanced(opening: str, closing: str) -> str:
    """A pattern for text in which these brackets are balanced."""
    plain = rf'[^"{opening}{closing}]++|{_STRING}'
    pattern = f"(?:{plain})*+"
    for _ in range(_MAX_DEPTH):
        pattern = f"(?:{plain}|{opening}{pattern}{closing})*+"
    return pattern


_IN_PARENTHESES, _IN_BRACKETS = _balanced(r"\(", r"\)"), _balanced(r"\[", r"\]")
# A type's match is only its head, so that the integers in its shape are found next.
_PARTS = re.compile(
    rf"""{_STRING}|\#.*
    |T(?<![\w.]T)\.int64\((?P<integer>-?\d++)\)
    |m(?<![\w.]m)etadata\["(?P<table>[\w.]++)"\]\[(?P<index>\d++)\]
    |[RT](?<![\w.][RT])(?P<type>(?<=R)\.Tensor|(?<=T)\.Buffer)\(\(
        (?=(?P<shape>{_IN_PARENTHESES})\)(?:,\ (?:dtype=)?(?P<dtype>"\w++"))?
        (?P<rest>{_IN_PARENTHESES})\))
    """,
    re.VERBOSE,
)
_PLAIN_INTEGER = re.compile(
    rf"{_STRING}(?:\]\[\d+\])?|T\.int64\(-?\d+\)|(?<![\w.])(-?\d++)(?![\w.])"
)
_ACCESSES = re.compile(r" *+T\.(?:reads|writes)\(")
_REGION = re.compile(rf"(?<=\w)\[({_IN_BRACKETS})\]")
_DTYPE = re.compile(r"^(float|bfloat|int|uint)(?=\d)")
_SHORT = {"float": "f", "bfloat": "bf", "int": "i", "uint": "u"}


def abbreviations(line: str, constants: Mapping[str, Constant]) -> Iterator[Abbreviation]:
    """`constants` are those of the line's function, by reference."""
    for found in _PARTS.finditer(line):
        start, end = found.span()
        if found.lastgroup is None:
            continue
        if number := found["integer"]:
            wrapper = Replacement(start, end - len(number) - 1, ""), Replacement(end - 1, end, "")
            yield Abbreviation("integer", start, end, wrapper, key=number, hidden="int64")
        elif found["type"]:
            if found["dtype"] or found["type"] == ".Buffer":  # A buffer is float32 by default.
                yield _type(found)
        elif (constant := constants.get(found[0])) and constant.type.endswith("]"):
            short = Replacement(start, end, f"const{found['index']}:{_short(constant.type)}")
            yield Abbreviation("constant", start, end, (short,), hidden=found["table"])
    if _ACCESSES.match(line):
        for found in _REGION.finditer(line):
            yield Abbreviation("region", *found.span(1), (Replacement(*found.span(1), "…"),))


def plain_integers(line: str) -> Iterator[Abbreviation]:
    """The integers that are printed bare, and so look like abbreviated ones."""
    for found in _PLAIN_INTEGER.finditer(line):
        if found[1]:
            yield Abbreviation("integer", *found.span(), (), key=found[1])


def _type(found: re.Match[str]) -> Abbreviation:
    """`f32[1, 64]`, with any other arguments, such as the scope, after the shape."""
    dtype = _short((found["dtype"] or "float32").strip('"'))
    shape_end = found.end("shape") - found["shape"].endswith(",")
    rest, end = found.span("rest")
    if not found["shape"] and found["rest"]:
        rest += len(", ")
    dtype_columns = found.span("dtype") if found["dtype"] else (shape_end, rest)
    replacements = (
        Replacement(found.start(), found.end(), f"{dtype}[", also=dtype_columns),
        Replacement(shape_end, rest, ""),
        Replacement(end, end + 1, "]"),
    )
    return Abbreviation("type", found.start(), end + 1, replacements, hidden=found["type"])


@lru_cache(maxsize=1024)
def _short(dtype: str) -> str:
    return _DTYPE.sub(lambda found: _SHORT[found[1]], dtype)
