"""Builds a Run from a worker's events."""

import time
from collections.abc import Mapping

from workbench.model.run import Failure, Remark, Run, Span, Status
from workbench.protocol.messages import Event, Logged
from workbench.protocol.runs import Reused, RunStarted, Sampled, SpanChanged, Warned

MAX_LOG_CHARACTERS = 16_000_000
"""Past this, a run keeps only the latest stretch of output, where a crash would show."""


class RunLog:
    """A writer that adds output to one run's log, up to the limit."""

    def __init__(self) -> None:
        self._size = 0

    def add(self, run: Run, span: int | None, text: str) -> None:
        if self._size > MAX_LOG_CHARACTERS:
            run.log[-1] = Remark(span, f"[earlier output left out]\n{text}")
        else:
            run.log.append(Remark(span, text))
        self._size += len(text)


class RunBuilder:
    """A builder of a Run from a worker's events.

    `earlier` holds the runs, by uid, whose printed IR this one may take over.
    """

    def __init__(self, run: Run, earlier: Mapping[str, Run]) -> None:
        self.run = run
        self._earlier = earlier
        self._open: int | None = None
        self._log = RunLog()

    def apply(self, event: Event) -> None:
        run = self.run
        match event:
            case SpanChanged():
                self._put(event.span)
            case Sampled():
                run.samples.append(event.sample)
            case Warned():
                run.warnings.append(event.warning)
            case Logged():
                self._log.add(run, self._open, event.text)
            case RunStarted():
                run.fingerprint, run.versions = event.fingerprint, event.versions
                run.input_digest, run.has_target = event.input_digest, event.has_target
                run.origin = time.monotonic() - event.clock
                run.snapshots = 1
            case Reused():
                for span in event.spans:
                    self._put(span)
                self._open = None
                run.samples += event.samples
                run.warnings += event.warnings
                if base := self._earlier.get(event.base):
                    run.archive.adopt(base.archive, run.snapshots)

    def finish(self, status: Status, failure: Failure | None) -> None:
        self.run.failure = failure
        self.run.status = status

    def _put(self, span: Span) -> None:
        run = self.run
        run.snapshots = max(run.snapshots, span.before + 1, (span.after or 0) + 1)
        if span.index < len(run.spans):
            run.spans[span.index] = span
        else:
            run.spans.append(span)
        self._open = span.index if span.outcome == "running" else span.parent
