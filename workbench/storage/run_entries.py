"""The entries of a run file, and their validation.

A run is rebuilt by applying its entries in order. All their content is untrusted.
"""

import math
import zlib
from collections.abc import Container, Sequence
from typing import Annotated

from msgspec import Meta, Struct, msgpack

from workbench.model import wording
from workbench.model.errors import UserError
from workbench.model.ir import MAX_FUNCTION_BYTES, Function, Listing, PackedFunction, digest_of
from workbench.model.performance import ModelProfile
from workbench.model.pipeline import walk
from workbench.model.project import Project
from workbench.model.run import Failure, Invocation, Remark, Run, Sample, Span, Status
from workbench.storage import project_file

MAX_ENTRY_BYTES = 500_000_000
MAX_IR_BYTES = 8_000_000_000
MAX_SPAN_DEPTH = 200
_MAX_SECONDS = 1e9


class WriterProcess(Struct, frozen=True):
    """The process that is writing a run file.

    `started` tells it from a later process with the same number.
    """

    pid: Annotated[int, Meta(gt=0, lt=2**31)]
    started: float


class RunHeader(Struct, frozen=True, omit_defaults=True):
    """The facts about a run as a whole.

    `writer` is set while the run is under way.
    """

    project: Project
    created: Annotated[float, Meta(ge=0, le=1e11)]
    versions: dict[str, str]
    fingerprint: str
    status: Status
    failure: Failure | None = None
    command: tuple[str, ...] = ()
    writer: WriterProcess | None = None
    has_target: bool = True


class RunFileEntry(Struct, frozen=True, omit_defaults=True):
    """One entry of a run file.

    A header, a span or a profile replaces its earlier self; the rest is added.

    A number in place of a listing says that the snapshot prints as that earlier one does.
    """

    header: RunHeader | None = None
    spans: list[Span] = []
    samples: list[Sample] = []
    log: list[Remark] = []
    warnings: list[Remark] = []
    listings: dict[int, Listing | int] = {}
    invocations: list[Invocation] = []
    profile: ModelProfile | None = None

    def packed(self) -> bytes:
        return zlib.compress(msgpack.encode(self), 3)


class Unpacker:
    """A decompressor for the blobs of one file, with limits on their total size."""

    def __init__(self) -> None:
        self._entry_bytes = 0
        self._ir_bytes = 0

    def entry(self, blob: bytes) -> RunFileEntry:
        data = _expand(blob, MAX_ENTRY_BYTES - self._entry_bytes, "its timeline", MAX_ENTRY_BYTES)
        self._entry_bytes += len(data)
        return msgpack.decode(data, type=RunFileEntry)

    def function(self, digest: str, blob: bytes) -> PackedFunction:
        room = MAX_IR_BYTES - self._ir_bytes
        if room < MAX_FUNCTION_BYTES:
            data = _expand(blob, room, "its IR", MAX_IR_BYTES)
        else:
            data = _expand(blob, MAX_FUNCTION_BYTES, "a function", MAX_FUNCTION_BYTES)
        self._ir_bytes += len(data)
        _require(digest_of(data) == digest, "a function has another's digest")
        msgpack.decode(data, type=Function)
        return PackedFunction(digest, blob)


def _expand(blob: bytes, room: int, subject: str, limit: int) -> bytes:
    stream = zlib.decompressobj()
    data = stream.decompress(blob, room + 1)
    if len(data) > room:
        raise UserError(f"{subject} expands past the limit of {wording.size(limit)}")
    _require(stream.eof, f"{subject} is cut short")
    return data


def apply(entry: RunFileEntry, run: Run) -> None:
    """Add an entry to a run that has the entry's functions, or raise UserError with the cause.

    Nothing is added before what it refers to, so the run can be read meanwhile.
    """
    most = 2 * (len(run.spans) + len(entry.spans))
    listings = run.archive.listings
    for number, listing in entry.listings.items():
        _require(0 <= number <= most, f"no pass can have made snapshot {number}")
        if isinstance(listing, int):
            _require(listing in listings, f"snapshot {number} repeats one that is missing")
            listings[number] = listings[listing]
        else:
            complete = all(digest in run.archive.functions for digest in listing.values())
            _require(complete, f"a function of snapshot {number} is missing")
            listings[number] = listing
        run.snapshots = max(run.snapshots, number + 1)
    for span in entry.spans:
        _check_span(span, run.spans, range(most + 1))
        run.snapshots = max(run.snapshots, span.before + 1, (span.after or 0) + 1)
        run.spans[span.index : span.index + 1] = [span]
    header = entry.header
    tied: list[Sample | Remark | Failure] = [*entry.samples, *entry.log, *entry.warnings]
    tied += [header.failure] if header and header.failure else []
    for item in tied:
        known = item.span is None or 0 <= item.span < len(run.spans)
        _require(known, f"it refers to pass {item.span}, which is missing")
    _require(all(_is_time(sample.time) for sample in entry.samples), "a sample has no valid time")
    kept = all(i.input is None or i.input in run.archive.functions for i in entry.invocations)
    _require(kept, "the input of a call is missing")
    if entry.profile:
        _check_profile(entry.profile)
        run.profile = entry.profile
    run.invocations += entry.invocations
    run.samples += entry.samples
    run.log += entry.log
    run.warnings += entry.warnings
    if header:
        _take_header(header, run)


def _take_header(header: RunHeader, run: Run) -> None:
    project_file.check(header.project)
    uids = [step.uid for _, step in walk(header.project.pipeline)]
    _require(len(uids) == len(set(uids)), "two steps have one identity")
    if header.status != "running":
        ended = all(span.outcome != "running" for span in run.spans)
        _require(ended, "the run has ended, and one of its passes has not")
    run.project, run.created, run.versions = header.project, header.created, header.versions
    run.fingerprint, run.command = header.fingerprint, header.command
    run.failure, run.status, run.has_target = header.failure, header.status, header.has_target


def _check_profile(profile: ModelProfile) -> None:
    names = {kernel.name for kernel in profile.kernels}
    known = all(call.kernel in names for call in profile.calls)
    _require(known, "its profile has a call of a kernel that is missing")
    spreads = [profile.latency, *([profile.reference.latency] if profile.reference else [])]
    timed = all(_is_time(s.high) and 0 < s.low <= s.median <= s.high for s in spreads)
    _require(timed, "its profile has no valid latency")


def _check_span(span: Span, spans: Sequence[Span], snapshots: Container[int]) -> None:
    subject = f"pass {span.index}"
    _require(0 <= span.index <= len(spans), f"{subject} is out of order")
    if span.index < len(spans):
        earlier = spans[span.index]
        placed = (span.parent, span.depth) == (earlier.parent, earlier.depth)
        placed &= earlier.outcome == "running" and span.outcome != "skipped"
    else:
        placed = _follows(span, spans)
    _require(placed, f"{subject} does not fit in the tree of passes")
    _require(span.depth < MAX_SPAN_DEPTH, f"passes nest past the limit of {MAX_SPAN_DEPTH}")
    known = span.before in snapshots and (span.after or 0) in snapshots
    _require(known, f"{subject} refers to a snapshot that is missing")
    end = span.start if span.end is None else span.end
    timed = all(map(_is_time, (span.start, end, span.seconds))) and span.start <= end
    _require(timed, f"{subject} has no valid time")
    whole = (span.end is None) == (span.outcome == "running")
    whole &= span.after is not None or span.outcome in ("running", "failed")
    _require(whole, f"{subject} lacks what its outcome implies")


def _follows(span: Span, spans: Sequence[Span]) -> bool:
    """Whether a new span's parent is the last span or one of its ancestors."""
    if span.parent is None:
        return span.depth == 0
    above = spans[-1] if spans else None
    while above and above.index != span.parent:
        above = None if above.parent is None else spans[above.parent]
    return above is not None and above.depth + 1 == span.depth and above.outcome != "skipped"


def _is_time(seconds: float) -> bool:
    return math.isfinite(seconds) and 0 <= seconds < _MAX_SECONDS


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise UserError(cause)
