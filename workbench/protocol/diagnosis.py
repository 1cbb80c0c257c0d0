"""Messages for verifying the snapshots of a run, and for writing reproducers and tests."""

from msgspec import Struct

from workbench.model.diagnosis import Kind
from workbench.model.pipeline import Call, Step, Steps
from workbench.model.stored_module import Digest
from workbench.protocol.jobs import Mismatch, Workload
from workbench.protocol.messages import Request
from workbench.protocol.runs import RunRef


class IllFormedSnapshot(Struct, frozen=True):
    """A snapshot that the verifier rejects, and why."""

    number: int
    message: str


class Verify(Request[IllFormedSnapshot | None], frozen=True):
    """A request to find the first of these snapshots that is ill-formed."""

    run: RunRef
    numbers: tuple[int, ...]


class ScriptStyle(Struct, frozen=True):
    """The parts of the diagnosis's own code that a reproducer holds. By default it has none.

    With `seeded_inputs` it draws inputs like the failing ones. A `minimal_build` replaces the
    compiler's driver, and a `full_comparison` NumPy's. Without `whole_plugins`, the functions and
    classes that the steps do not use are left out of the plugins' source.
    """

    seeded_inputs: bool = False
    minimal_build: bool = False
    full_comparison: bool = False
    whole_plugins: bool = False


class ReproducerScript(Struct, frozen=True):
    """A fault as a stand-alone script, and as a pytest file that imports the plugins in place.

    Both read their larger arrays from the stored file `data`. If `public`, they hold none of the
    user's weights or arrays.
    """

    text: str
    test: str = ""
    data: Digest | None = None
    public: bool = False


class WriteReproducer(Request[ReproducerScript], frozen=True):
    """A request for a script that reproduces the fault of `steps` on a workload.

    If `deployable`, the fault is in the build that follows them. For a wrong result, `mismatch`
    is what showed it, against a reference that was `outside`. `name` is the culprit's.
    """

    workload: Workload
    steps: Steps
    instruments: tuple[Call, ...]
    kind: Kind
    name: str
    summary: str
    style: ScriptStyle
    deployable: bool = False
    mismatch: Mismatch | None = None
    outside: bool = False

    @property
    def aborts(self) -> bool:
        """Whether the wrong result is that the built module raises or crashes."""
        return self.mismatch is not None and "cannot be run." in self.mismatch.message

    @property
    def ends_process(self) -> bool:
        return self.aborts or self.kind in ("crash", "timeout", "out-of-memory")


class WriteStepTest(Request[ReproducerScript], frozen=True):
    """A request for a test that `step` turns the snapshot `before` into the snapshot `after`."""

    run: RunRef
    step: Step
    before: int
    after: int
    store: str
