"""Arrays as the Python of a generated script: seeded, written out, or in a file beside it."""

import inspect
import textwrap
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from workbench.model.scripts import DATA_PREFIX, DATA_SUFFIX

SEEDS = 256
"""Seeded arrays have seeds below this."""
_MAX_LITERAL = 256


def seeded(seed: int, shape: tuple[int, ...], dtype: str) -> Any:
    values = np.random.default_rng(seed).random(shape)
    return (values if "float" in dtype else values < 0.5).astype(dtype)


def seed_of(array: Any) -> int | None:
    """The seed for which `seeded` gives this array, if there is one."""
    dtype, start = array.dtype.name, array.ravel()[:8]
    likely = (n for n in range(SEEDS) if (_start(n, dtype)[: start.size] == start).all())
    return next((n for n in likely if (seeded(n, array.shape, dtype) == array).all()), None)


@cache
def _start(seed: int, dtype: str) -> Any:
    return seeded(seed, (8,), dtype)


class ArrayWriter:
    """The writer of one script's arrays. It collects those that are too large to write out."""

    def __init__(self) -> None:
        self.stored: dict[str, Any] = {}

    def definitions(self) -> str:
        """What the expressions that were written so far may use."""
        text = inspect.getsource(seeded).partition("\n")[2]
        function = f"def seeded(seed, shape, dtype):\n{text}"
        if not self.stored:
            return function
        return f'{function}\n\nDATA = np.load(Path(__file__).with_suffix("{DATA_SUFFIX}"))\n'

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, **self.stored)

    def expression(self, value: Any) -> str:
        """For an array, a number, a shape, or a list of those."""
        if isinstance(value, list):
            return listed(list(map(self.expression, value)))
        if isinstance(value, np.ma.MaskedArray):
            data = self.expression(value.data)
            if not value.mask.any():
                return data
            return f"np.ma.array({data}, mask={self.expression(np.ma.getmaskarray(value))})"
        if not isinstance(value, np.ndarray):
            return f"float('{value}')" if isinstance(value, float) else repr(value)
        dtype = value.dtype.name
        if not value.size:
            return f"np.zeros({value.shape}, {dtype!r})"
        if value.size <= _MAX_LITERAL and value.dtype.kind in "biuf":
            return f"np.array({_literal(value)}, {dtype!r})"
        name = f"{DATA_PREFIX}{len(self.stored)}"
        if value.dtype.isbuiltin == 1:
            self.stored[name] = value
            return f"DATA[{name!r}]"
        self.stored[name] = np.frombuffer(value.tobytes(), "uint8")
        return f"DATA[{name!r}].view({dtype!r}).reshape({value.shape})"


def listed(items: list[str]) -> str:
    """A list of expressions, one on each line if there are several."""
    if len(items) < 2:
        return f"[{''.join(items)}]"
    lines = "".join(f"{item},\n" for item in items)
    return f"[\n{textwrap.indent(lines, '    ')}]"


def _literal(value: Any) -> str:
    """With the fewest digits that give each value back in its own dtype."""
    if value.ndim:
        return f"[{', '.join(map(_literal, value))}]"
    return str(value[()]).replace("inf", "np.inf").replace("nan", "np.nan")
