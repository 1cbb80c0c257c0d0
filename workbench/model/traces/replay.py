"""The inputs and the results of replaying a trace."""

from collections.abc import Iterator
from random import Random
from typing import Any, Literal

from msgspec import Struct

from workbench.model.catalogue import Catalogue, Parameter
from workbench.model.errors import UserError, suggest
from workbench.model.ir import Function
from workbench.model.run import Status
from workbench.model.traces.checks import TraceError
from workbench.model.traces.trace import Trace, aimed_at, functions_named

MAX_SEED = 2**31 - 1
GONE = "no longer exists"
NO_FUNCTION = "The module holds no PrimFunc to schedule. LegalizeOps makes them from Relax."

Functions = dict[str, str]
"""Functions that can be scheduled, by name, each in the compiler's own JSON. They are data, so
any worker can be handed them."""


class ReplaySpec(Struct, frozen=True):
    """The trace, the function and all else that decides a replay.

    `provider` names a decision provider among the `plugins`.
    """

    functions: Functions
    trace: Trace
    seed: int = 1
    plugins: tuple[str, ...] = ()
    provider: str | None = None


class Replay(Struct, frozen=True):
    """The result of replaying a trace.

    `decisions` are those that were really taken, and `changed` the steps that touched the IR.

    `notes` say where a decision is not the one that the trace holds.
    """

    status: Status = "ok"
    fault: TraceError | None = None
    decisions: dict[int, Any] = {}
    changed: frozenset[int] = frozenset()
    notes: dict[int, str] = {}


class LoopNode(Struct, frozen=True):
    """A loop or a block, in a tree that is listed parents first.

    `reference` is Python that an instruction can name it by, and "" if there is no way.
    """

    kind: Literal["loop", "block"]
    name: str
    detail: str
    depth: int
    variables: tuple[str, ...]
    reference: str


class ReplayStep(Struct, frozen=True):
    """The schedule around one instruction.

    `variables` says what each stands for. `locations` are the valid decisions of an instruction
    that samples where to compute a block.
    """

    before: Function
    after: Function
    nodes: tuple[LoopNode, ...]
    variables: dict[str, str]
    locations: dict[int, str] = {}


class Primitive(Struct, frozen=True):
    """A method of the schedule that adds an instruction."""

    name: str
    doc: str
    parameters: tuple[Parameter, ...]


def choose(trace: Trace, available: list[str], wanted: str | None) -> tuple[Trace, list[str]]:
    """Choose the functions to schedule, and point the trace at them.

    A trace for one function fits any function, since tuning names them all `main`.
    """
    named = functions_named(trace)
    if not available:
        raise UserError(NO_FUNCTION)
    if wanted is not None and wanted not in available:
        raise UserError(f"The module has no PrimFunc called {wanted}.{suggest(wanted, available)}")
    if len(named) > 1:
        if missing := [name for name in named if name not in available]:
            raise UserError(f"The trace also schedules {missing[0]}, which the module lacks.")
        return trace, named
    fitting = [wanted] if wanted else [name for name in named if name in available] or available
    if len(fitting) > 1:
        listed = ", ".join(fitting[:8]) + (", …" if len(fitting) > 8 else "")
        raise UserError(f"Name the function to schedule. The module has {listed}.")
    return aimed_at(trace, fitting[0]), fitting


def seeds_after(seed: int) -> Iterator[int]:
    """Seeds that give unrelated samples.

    TVM's first draw is nearly the same for consecutive seeds.
    """
    random = Random(seed)
    while True:
        yield random.randrange(100_000, 1_000_000)


def providers(catalogue: Catalogue) -> list[str]:
    """The plugins' values that are named as decision providers."""
    plugged = (name for name in catalogue.values if catalogue.plugin_of(name))
    return [name for name in plugged if name.lower().endswith("provider")]


def headline(trace: Trace, fault: TraceError) -> str:
    return f"Instruction {fault.step} ({trace[fault.step].kind[:80]}) failed. {fault.message}"
