"""The ability to build a module and run it, which diagnosis and timing need."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from workbench.compilers.abilities.model_graphs import ModelGraph
from workbench.compilers.interface import Ability, Module
from workbench.model.diagnosis import EVALUATION
from workbench.model.project import Input

Arguments = Sequence[Any]
"""Each is a NumPy array, a number, a tuple for a shape, or a list for a tuple of arguments.

A KV cache is the list of "kv_cache" and its rows, and an object that is never used is None.
"""

Function = Callable[[Arguments], list[Any]]
"""Gives its results as a flat list of NumPy arrays, and leaves its arguments as they were."""

Sizes = Callable[[str], int]
"""The size to give a symbolic dimension, by its name. One that has none is ?0, ?1 and so on."""


class ParameterSpec(NamedTuple):
    """A parameter of an entry function, with what it takes to make a valid value for it.

    `shape` is a tensor's shape or a shape's value, and `symbols` names its symbolic dimensions.
    Integers that are used as indices stay `below` a bound, and a `divisor` is never 0.
    `never_overflows` says that no arithmetic is done on an integer. `elements` has the only valid
    values of a tensor that is used as a shape. The shape of a "kv_cache" is that of its rows.
    """

    name: str
    kind: Literal["tensor", "number", "shape", "tuple", "object", "kv_cache"]
    dtype: str = ""
    shape: tuple[int, ...] = ()
    symbols: tuple[str | None, ...] = ()
    fields: "tuple[ParameterSpec, ...]" = ()
    below: int | None = None
    divisor: bool = False
    never_overflows: bool = False
    any_rank: bool = False
    elements: tuple[int, ...] | None = None


class ResultSpec(NamedTuple):
    """One array that an entry function gives. Its name or dtype is "" where that is not known."""

    name: str
    dtype: str


class ModelNames(NamedTuple):
    """The names that a model file gives the main function's parameters and results, in order."""

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()


class ReferenceRuntime(NamedTuple):
    """A runtime, other than the compiler's, that can run an input.

    `load` gives the input's main function there, or raises. `load_for_timing` takes arguments and a
    number of threads, and gives a call of it with the runtime's full optimization.
    """

    name: str
    load: Callable[[], Function]
    load_for_timing: Callable[[Arguments, int], Callable[[], object]] | None = None


class Program(Protocol):
    """A built module. Its methods raise whatever the compiler's runtime does."""

    def run(self, entry: str, arguments: Arguments) -> list[Any]:
        """As a `Function` does."""


class TimedProgram(Program, Protocol):
    """A module that is built as it would be for use, and so is worth timing."""

    def time(self, entry: str, arguments: Arguments, repeats: int) -> tuple[float, ...]:
        """The seconds that one call takes, in each of some repeats."""

    def profile(self, entry: str, arguments: Arguments) -> list[tuple[str, float]]:
        """The name and seconds of each kernel call in one run."""


class Evaluation(Ability, ABC):
    """The interface for building a module and running it."""

    name = EVALUATION

    lowering: tuple[str, ...] = ()
    """The ids of the passes that `build` runs, and that it therefore cannot check."""

    @abstractmethod
    def entries(self, module: Module) -> list[str]:
        """The functions that are called from outside, the main one first."""

    @abstractmethod
    def parameters(self, module: Module, entry: str, sizes: Sizes) -> list[ParameterSpec] | None:
        """The function's parameters, or None if lowering has erased them.

        Raises UserError if no value can be generated for one.
        """

    def constrained(self, module: Module, entry: str, sizes: Sizes) -> list[ParameterSpec] | None:
        """The parameters, with what the function's body asks of their values."""
        return self.parameters(module, entry, sizes)

    @abstractmethod
    def build(self, module: Module) -> Program:
        """Build for this machine's CPU, with the least lowering that will do.

        Raises whatever the compiler does. A compiler without Building gives a TimedProgram.
        """

    def results(self, module: Module, entry: str) -> list[ResultSpec] | None:
        """What `Program.run` will give, or None if the function's type does not say."""
        return None

    def model_names(self, source: Input) -> ModelNames:
        """The model's own names, which the import may have changed or dropped."""
        return ModelNames()

    def frozen_inputs(self, source: Input, names: Collection[str]) -> dict[str, Any]:
        """The model's values of those of these names that the import made constants."""
        return {}

    def runtimes(self, source: Input, module: Module) -> list[ReferenceRuntime]:
        """The outside references for this input, the preferred one first."""
        return []

    def model_graph(self, source: Input) -> ModelGraph:
        """The nodes of an input that has `runtimes`. Raises whatever its framework does."""
        raise NotImplementedError

    def has_16_bit_sums(self, module: Module) -> bool:
        """Whether `build_widened` may give more precise results than `build`."""
        return False

    def build_widened(self, module: Module) -> Program:
        """As `build`, but with the module's 16-bit sums accumulated in float32."""
        raise NotImplementedError

    def hidden_dtype(self, module: Module) -> str | None:
        """The low-precision dtype that the module uses but NumPy lacks, if its arrays use a wider
        one instead.
        """
        return None
