"""Messages for checking, trying and timing the stages of a run."""

from msgspec import Struct

from workbench.model.diagnosis import Kind, Timing, Trial
from workbench.model.pipeline import Call
from workbench.model.project import Input, Project
from workbench.protocol.messages import Event, Request
from workbench.protocol.runs import RunRef


class Array(Struct, frozen=True, array_like=True):
    """`ignored` has a bit for each element, set where its value says nothing."""

    dtype: str
    shape: tuple[int, ...]
    data: bytes
    ignored: bytes


class Expected(Struct, frozen=True):
    """What an entry function should give on its sample of inputs number `sample`.

    An output that is None may be anything. `noise` is the rounding error measured in each.
    """

    entry: str
    sample: int
    outputs: tuple[Array | None, ...]
    noise: tuple[float, ...] = ()


class Reference(Struct, frozen=True):
    """What stages are compared with. An `outside` one owes nothing to the compiler.

    `gaps` says why, for each entry function that it does not cover.
    """

    origin: str
    outside: bool
    expected: tuple[Expected, ...]
    gaps: tuple[str, ...] = ()


class Mismatch(Struct, frozen=True):
    message: str
    expected: Expected


class Flaw(Struct, frozen=True):
    number: int
    message: str


class Briefing(Struct, frozen=True):
    """`lowering` has the ids of the passes that building runs, and `outside` the outside
    reference, if there is one. `guessed` says that some made-up input may not be valid.
    `notes` says which outside references could not be used, and why.
    """

    lowering: tuple[str, ...]
    outside: Reference | None
    guessed: bool
    notes: tuple[str, ...] = ()


class Verify(Request[Flaw | None], frozen=True):
    """Find the first of these snapshots that is ill-formed."""

    run: RunRef
    numbers: tuple[int, ...]


class Brief(Request[Briefing], frozen=True):
    """Refused if the project's own inputs do not suit its module.

    `saved` is a file that holds the input module. With it, the worker imports no plugin.
    """

    project: Project
    saved: str | None = None


class Prepare(Request[None], frozen=True):
    """Build a snapshot for the request that follows, which so has limits of its own.

    Refused if it cannot be built, or cannot be called as the input can. With `widen`, 16-bit sums
    accumulate in float32, and a module that has none is refused.
    """

    run: RunRef
    number: int
    widen: bool = False


class PrepareSaved(Request[None], frozen=True):
    """As `Prepare`, from files that hold the input module and a snapshot. It imports no plugin."""

    project: Project
    input: str
    snapshot: str
    widen: bool = False


class SecondOpinion(Struct, frozen=True):
    """Another runtime's outputs, and how they differ from the outside reference's, if they do."""

    reference: Reference
    difference: str | None


class AskSecondRuntime(Request[SecondOpinion | None], frozen=True):
    """Run the runtime after the one named `first` on the sample that gave `expected`.

    None if there is no other. Refused if it cannot run the model. `saved` is as for `Brief`.
    """

    project: Project
    first: str
    expected: Expected
    saved: str | None = None


class Observe(Request[Reference], frozen=True):
    """Run the snapshot that was prepared, and make a reference of what it gives."""


class Check(Request[Mismatch | None], frozen=True):
    """Run the snapshot that was prepared, and compare."""

    reference: Reference


class ListCalls(Request[dict[str, tuple[str, ...]]], frozen=True):
    """Each function of the input, with those that it refers to."""

    project: Project


class Extract(Request[Input], frozen=True):
    """Write some of the input's functions into a folder, as an input of their own."""

    project: Project
    functions: tuple[str, ...]
    folder: str


class Script(Struct, frozen=True):
    """`sign` is in the script's output when it fails for the right reason."""

    text: str
    sign: str


class WriteReproducer(Request[Script], frozen=True):
    """For a wrong result, `mismatch` is what showed it, against a reference that was `outside`."""

    project: Project
    kind: Kind
    summary: str
    mismatch: Mismatch | None = None
    outside: bool = False


class Try(Request[None], frozen=True):
    """Run each call on a snapshot, and answer each with `Tried`. Limits apply to each.

    With `then`, the answer is about that pass, run next. It is taken to fail unless the call
    changed something.
    """

    run: RunRef
    number: int
    calls: tuple[Call, ...]
    then: Call | None = None


class Tried(Event, frozen=True):
    trial: Trial


class Time(Request[Timing], frozen=True):
    """Build a run's snapshot for its target, and time its entry function."""

    run: RunRef
    number: int
