"""The request that times one pass on each function of its module alone."""

from msgspec import Struct

from workbench.model.pipeline import Step, Steps
from workbench.protocol.jobs import JobEnvironment, ModuleRef
from workbench.protocol.messages import Request

FUNCTION_TIMING = "time a pass on each function"
"""The name of the ability."""


class FunctionTime(Struct, frozen=True):
    """The time that a pass took on one function. Where there is none, `obstacle` says why."""

    name: str
    seconds: float | None
    obstacle: str = ""


class FunctionTimes(Struct, frozen=True):
    """The times of a pass on each function, slowest first, and on the `whole` module.

    They are `estimates` if the pass is free to work across functions.
    """

    functions: tuple[FunctionTime, ...]
    whole: float
    estimates: bool


class InnerPassCall(Struct, frozen=True):
    """A call of a pass inside a step, after `earlier` calls of passes with the same name."""

    name: str
    earlier: int


class TimeByFunction(Request[FunctionTimes], frozen=True):
    """A request to time a step of `pipeline`, or a pass inside it, on each function alone.

    `module` is the step's input. Refused if the pass's time cannot be split by function.
    """

    environment: JobEnvironment
    module: ModuleRef
    pipeline: Steps
    step: Step
    inner: InnerPassCall | None
