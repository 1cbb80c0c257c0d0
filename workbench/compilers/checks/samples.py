"""The inputs that a module is run on: made up from a seed, or read from the user's `.npz`."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from workbench.compilers.abilities.evaluation import Evaluation, Formal, Sizes
from workbench.compilers.checks.agreement import precision
from workbench.compilers.interface import Module, explain
from workbench.model import wording
from workbench.model.diagnosis import MAX_ARRAY_BYTES
from workbench.model.errors import UserError
from workbench.model.project import Checks
from workbench.storage import files

_SIGNS = (0, 1, -1)
"""Samples take turns to have values of both signs, positive ones and negative ones."""
_SIZES = (6, 10, 4, 7, 12, 5)
"""Unlike each other, so that mixed-up axes show; mostly even, but no multiple of a tile."""
_MAX_FLAGS = 3


class Samples:
    """The same module and settings always give the same samples, in any process.

    With the user's file only the main function is run, and `expected` holds the file's outputs.
    """

    def __init__(self, evaluation: Evaluation, module: Module, checks: Checks) -> None:
        self._evaluation, self._module, self._checks = evaluation, module, checks
        self._given: dict[str, Any] = {}
        self._sizes = dict(checks.sizes)
        self._symbols: set[str] = set()
        self._formals: dict[tuple[str, int], list[Formal] | None] = {}
        self.entries = evaluation.entries(module)
        self.expected: list[Any] = []
        if checks.arrays and self.entries:
            self.entries = self.entries[:1]
            self._take(Path(checks.arrays))

    def count(self, entry: str) -> int:
        """Enough for each sign to meet each setting of the boolean scalars."""
        made = [f for f in _leaves(self.formals(entry)) if f.name not in self._given]
        flags: int = sum(map(_is_flag, made))
        return len(_SIGNS) << min(flags, _MAX_FLAGS) if made else 1

    def sizes(self, sample: int = 0) -> Sizes:
        """Symbols get their sizes in the order that they are met, so renaming changes nothing."""
        met: dict[str, int] = {}

        def size(symbol: str) -> int:
            # Sizes that have no name usually have to match one another.
            turn = met.setdefault("?" if symbol.startswith("?") else symbol, len(met)) + sample
            self._symbols.add(symbol)
            return self._sizes.get(symbol, _SIZES[turn % len(_SIZES)])

        return size

    def check_sizes(self) -> None:
        """Once the entries' parameters have been asked for, refuse a size that none of them has."""
        if unknown := self._checks.sizes.keys() - self._symbols:
            known = ", ".join(sorted(self._symbols)) or "none"
            raise UserError(f"No input has a symbolic size {min(unknown)}. They have {known}.")

    def formals(self, entry: str, sample: int = 0) -> list[Formal]:
        if (entry, sample) not in self._formals:
            found = self._evaluation.constrained(self._module, entry, self.sizes(sample))
            self._formals[entry, sample] = found
        if (formals := self._formals[entry, sample]) is None:
            raise UserError("It is lowered so far that its parameters are no longer known.")
        return formals

    def guessed(self, entry: str) -> bool:
        """Whether a made-up integer is used in a way that not every value may suit."""
        leaves = _leaves(self.formals(entry))
        return any((f.below or f.divisor) and f.name not in self._given for f in leaves)

    def arguments(self, entry: str, sample: int) -> list[Any]:
        random = np.random.default_rng([self._checks.seed, zlib.crc32(entry.encode()), sample])
        formals = self.formals(entry, sample)
        setting, turn = divmod(sample, len(_SIGNS))
        flags = [f.name for f in _leaves(formals) if _is_flag(f) and f.name not in self._given]

        def value(formal: Formal) -> Any:
            if formal.kind == "tuple":
                return list(map(value, formal.fields))
            if formal.name in self._given:
                array = self._given[formal.name]
            elif formal.kind == "shape" or (any(formal.symbols) and formal.kind == "number"):
                array = np.array(formal.shape, "int64")
            elif formal.name in flags:
                bit = setting >> flags.index(formal.name) % _MAX_FLAGS & 1
                array = np.full(formal.shape, bit, "bool")
            else:
                array = np.asarray(_values(formal, _SIGNS[turn], random), formal.dtype)
            if formal.kind == "shape":
                return tuple(array.tolist())
            return array.item() if formal.kind == "number" else array

        return list(map(value, formals))

    def _take(self, path: Path) -> None:
        """Arrays go to parameters by name, or in order if they were saved without names."""
        arrays = _read(path)
        formals = list(_leaves(self.formals(self.entries[0])))
        by_name = {_plain(name): name for name in arrays}
        for position, formal in enumerate(formals):
            name = formal.name if formal.name in arrays else by_name.get(_plain(formal.name))
            if (name := name or f"arr_{position}") in arrays:
                array = self._given[formal.name] = _converted(arrays.pop(name), formal, path)
                actual = array.shape if formal.kind == "tensor" else array.ravel().tolist()
                self._sizes |= {s: n for s, n in zip(formal.symbols, actual, strict=False) if s}
        self._formals.clear()
        if arrays and len(self._given) < len(formals):
            missing = ", ".join(f.name for f in formals if f.name not in self._given)
            raise UserError(
                f"{path.name} has {', '.join(arrays)}, which {self.entries[0]} does not take. "
                f"Such arrays are expected outputs, but then the file also needs {missing}."
            )
        for formal in _leaves(self.formals(self.entries[0])):
            shape = self._given[formal.name].shape if formal.name in self._given else formal.shape
            if formal.kind == "tensor" and shape != formal.shape:
                raise UserError(
                    f"{formal.name} has the shape {list(shape)} in {path.name}, "
                    f"and {self.entries[0]} takes {list(formal.shape)}."
                )
        self.expected = list(arrays.values())


def _leaves(formals: Sequence[Formal]) -> Iterator[Formal]:
    for formal in formals:
        yield from _leaves(formal.fields) if formal.kind == "tuple" else [formal]


def _is_flag(formal: Formal) -> bool:
    return formal.dtype == "bool" and all(size == 1 for size in formal.shape)


def _values(formal: Formal, sign: int, random: np.random.Generator) -> Any:
    shape, count = formal.shape, int(np.prod(formal.shape))
    if "float" in formal.dtype and "mask" not in formal.name.lower():
        # Long sums of unit values would saturate every softmax and tanh that follows.
        scale = min(1.0, 2 / max(shape) ** 0.5) if len(shape) > 1 and count else 1.0
        values = random.standard_normal(shape, "float32" if count > 10**6 else "float64") * scale
        return sign * np.abs(values) if sign else values
    if formal.below:
        return _indices(count, formal, random).reshape(shape)
    if formal.dtype == "bool" or "mask" in formal.name.lower():
        # Mostly set, and at the start: a row that is all masked has no softmax.
        bits = random.random(count) < 0.7
        bits[-1:], bits[:1] = False, True
        return bits.reshape(shape)
    if formal.dtype.startswith("uint") or formal.kind == "number":
        sign = 1
    values = random.integers(1 if formal.divisor else 0, 10, shape)
    return values * (sign or random.choice([-1, 1], shape))


def _indices(count: int, formal: Formal, random: np.random.Generator) -> Any:
    """All different where the range allows, and never 0, 1, 2 and so on."""
    assert formal.below
    largest = np.iinfo(formal.dtype).max if formal.dtype != "bool" else 1
    low = int(formal.divisor)
    choices = max(min(formal.below, largest + 1) - low, 1)
    values = random.choice(choices, count, replace=count > choices)
    if (values == np.arange(count)).all() or (values == values[:1]).all():
        values[:1] = (values[:1] + 1) % choices
    return values + low


def _plain(name: str) -> str:
    """An importer makes identifiers of a model's names, such as input_1 of input.1."""
    return re.sub(r"\W", "_", name).removeprefix("input_").lower()


def _converted(array: Any, formal: Formal, path: Path) -> Any:
    """NumPy's default float64 and int64 are taken for any dtype of their own kind."""
    converted = np.asarray(array.astype(formal.dtype), order="C")
    if not any(precision(converted)) and (converted != array).any():
        raise UserError(f"{formal.name} in {path.name} has values that are no {formal.dtype}.")
    return converted


def _read(path: Path) -> dict[str, Any]:
    files.check_size(path, MAX_ARRAY_BYTES)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARRAY_BYTES:
                raise ValueError(f"it unpacks to over {wording.size(MAX_ARRAY_BYTES)}")
        with np.load(path, allow_pickle=False) as stored:
            arrays = {name: np.asarray(stored[name]) for name in stored.files}
    except Exception as error:
        raise UserError(
            f"Cannot read {path} as arrays saved by numpy.savez. {explain(error)}"
        ) from None
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise UserError(f"{name} in {path.name} holds {array.dtype}, and not numbers.")
    if not arrays:
        raise UserError(f"{path} holds no arrays.")
    return arrays
