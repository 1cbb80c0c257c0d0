"""IR as the application sees it: printed functions, each distinct one kept once."""

import hashlib
import zlib
from typing import Literal

from msgspec import Struct, msgpack

from workbench.model.pipeline import Steps
from workbench.model.project import Context


class Constant(Struct, frozen=True, array_like=True):
    """A value that the printed text only refers to. Equal digests mean equal values.

    `size` is the bytes of its tensors. `reference` is how the text refers to it, such as
    `metadata["ffi.Tensor"][0]`; if it is empty, the text gives its place among the constants.
    """

    digest: str
    type: str
    size: int
    reference: str = ""


class Function(Struct, frozen=True):
    """A printed function. `dialect` names the syntax of `text`.

    `structural_hash` is the compiler's own, so it also covers what the text leaves out. Hashes can
    be compared only if `hashed_by`, the compiler's release, is the same. Older runs have neither.
    `global_names` pairs each identifier that stands in for a function's name with that name.
    """

    dialect: str
    text: str
    constants: tuple[Constant, ...] = ()
    structural_hash: str = ""
    hashed_by: str = ""
    global_names: tuple[tuple[str, str], ...] = ()

    def differs_in_structure(self, other: "Function") -> bool:
        """Whether the compiler's hashes tell the two apart, whatever their texts say."""
        comparable = bool(self.hashed_by) and self.hashed_by == other.hashed_by
        return comparable and self.structural_hash != other.structural_hash

    @property
    def lines(self) -> int:
        return self.text.count("\n") + 1


def digest_of(encoded: bytes) -> str:
    """A Function's digest, computed from its MessagePack."""
    return hashlib.sha256(encoded).hexdigest()[:24]


class PackedFunction(Struct, frozen=True, array_like=True):
    """A compressed Function, as it travels and is stored."""

    digest: str
    data: bytes

    @classmethod
    def of(cls, function: Function) -> "PackedFunction":
        data = msgpack.encode(function)
        return cls(digest_of(data), zlib.compress(data, 3))

    def unpacked(self) -> Function:
        data = zlib.decompressobj().decompress(self.data, MAX_FUNCTION_BYTES)
        return msgpack.decode(data, type=Function)


MAX_FUNCTION_BYTES = 1 << 30

Listing = dict[str, str]
"""A snapshot: the digest of each function, by name, in the order to show them."""

Snapshot = dict[str, Function]


class SnapshotArchive:
    """The snapshots of one run that have been printed so far, by number."""

    def __init__(self) -> None:
        self.listings: dict[int, Listing] = {}
        self.functions: dict[str, bytes] = {}

    def add(self, listings: dict[int, Listing], functions: list[PackedFunction]) -> None:
        # Functions first: another thread may read a listing as soon as it is there.
        self.functions.update((packed.digest, packed.data) for packed in functions)
        self.listings.update(listings)

    def adopt(self, other: "SnapshotArchive", count: int) -> None:
        """Copy the printed IR of another run's first `count` snapshots."""
        listings = {n: listing for n, listing in list(other.listings.items()) if n < count}
        digests = {digest for listing in listings.values() for digest in listing.values()}
        self.add(listings, [PackedFunction(digest, other.functions[digest]) for digest in digests])

    def function(self, digest: str) -> Function:
        return PackedFunction(digest, self.functions[digest]).unpacked()

    def snapshot(self, number: int) -> Snapshot:
        return {name: self.function(digest) for name, digest in self.listings[number].items()}


ANY_RANK = ("…",)
"""The shape of an input of which not even the number of dimensions is known."""


class ModelInput(Struct, frozen=True):
    """An input of a model file. A dimension that is not fixed is given by its name."""

    name: str
    dtype: str
    shape: tuple[int | str, ...]


class InputNote(Struct, frozen=True):
    """A note to the user about an input that did load, with the lines that it concerns."""

    text: str
    lines: tuple[int, ...] = ()
    level: Literal["info", "warning"] = "info"
    placed: bool = False
    """Whether the text itself says where, as it does for a notebook."""

    def __str__(self) -> str:
        listed = ", ".join(map(str, self.lines[:3]))
        more = f" and {len(self.lines) - 3:,} more" if len(self.lines) > 3 else ""
        noun = "lines" if len(self.lines) > 1 else "line"
        place = f" ({noun} {listed}{more})" if self.lines and not self.placed else ""
        return self.text + place


class ScriptCompile(Struct, frozen=True):
    """A script's call of `tvm.compile` or `build` on one of its modules.

    `pipeline` has the passes that the script ran on the module, and then those of the call. If
    that is just a stock pipeline, `preset` names it.
    """

    module: str
    pipeline: Steps
    context: Context
    preset: str | None = None


class InputSummary(Struct, frozen=True):
    """The result of loading an input.

    A script has `modules`, of which `module` was taken. `pipeline` has the passes that it went on
    to run on that one, under `context`. `reads` are the other files that the input depends on.
    `registers` says that it registers ops or functions with the compiler.
    """

    functions: int
    notes: tuple[InputNote, ...] = ()
    modules: tuple[str, ...] = ()
    module: str | None = None
    pipeline: Steps = ()
    context: Context = Context()
    reads: tuple[str, ...] = ()
    registers: bool = False
    compiles: tuple[ScriptCompile, ...] = ()
    """Every compile in a script, of any of its modules."""
    weights_digest: str = ""
    """For a module that cannot be stored: it shows whether a second load drew other weights."""

    @property
    def own_compile(self) -> ScriptCompile | None:
        """The script's first compile of the module that was taken."""
        return next((each for each in self.compiles if each.module == self.module), None)

    @property
    def needs_choice(self) -> bool:
        return bool(self.modules) and self.module is None
