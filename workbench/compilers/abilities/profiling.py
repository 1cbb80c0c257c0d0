"""The ability to say where a deployable build spends its time and memory."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from workbench.compilers.abilities.evaluation import Arguments, TimedProgram
from workbench.compilers.interface import Ability
from workbench.model.performance import PROFILING, KernelProfile, MachineLimits


class ObservedCall(NamedTuple):
    """The work of one kernel call, and the bytes of results and workspace in use during it."""

    kernel: str
    flops: int | None = None
    bytes: int | None = None
    memory: int | None = None


class ObservedRun(NamedTuple):
    """The kernel calls of one run, in order, and the bytes of its weights and inputs."""

    calls: Sequence[ObservedCall]
    resident_bytes: int | None = None


class Profiling(Ability, ABC):
    """The interface for examining a program that `Building.load` gave."""

    name = PROFILING

    @abstractmethod
    def median_latency(
        self, program: TimedProgram, entry: str, arguments: Arguments, repeats: int
    ) -> float:
        """Of single runs, or batches of a millisecond, which other processes seldom interrupt."""

    @abstractmethod
    def observe(self, program: TimedProgram, entry: str, arguments: Arguments) -> ObservedRun:
        """Run it once, untimed. The calls are those that `TimedProgram.profile` times."""

    @abstractmethod
    def described(
        self, program: TimedProgram, kernels: Sequence[KernelProfile], with_code: bool
    ) -> list[KernelProfile]:
        """The kernels with their schedule rules, and perhaps their TIR and assembly."""

    @abstractmethod
    def threads(self, program: TimedProgram) -> int:
        """How many threads run its parallel loops."""

    @abstractmethod
    def runs_on_cpu(self, program: TimedProgram) -> bool:
        """Whether `measure_limits` applies to it."""

    @abstractmethod
    def measure_limits(self, program: TimedProgram) -> MachineLimits:
        """Of the CPU that it runs on, with its threads."""
