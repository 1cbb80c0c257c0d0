"""What a worker keeps warm between requests: the compiler, the input, and recent runs."""

import hashlib
from dataclasses import dataclass, field
from functools import cache, singledispatch
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from workbench.compilers.execution import execute
from workbench.compilers.interface import Compiler, Module
from workbench.compilers.recorder import Recording
from workbench.model.errors import UserError
from workbench.model.ir import Loaded
from workbench.model.project import Input, Project, map_paths
from workbench.model.run import Remark, Sample, Span
from workbench.protocol.link import Link
from workbench.protocol.messages import Armed, Progress, Request
from workbench.protocol.runs import RunRef


@singledispatch
def handle(request: Request[Any], session: "Session") -> object:
    """Do what a request asks, and give its reply. Each kind registers its own handler."""
    raise NotImplementedError(type(request).__name__)


@dataclass
class Held:
    """A run whose modules are in this worker. `sent` has the digests that the application has."""

    project: Project
    fingerprint: str
    recording: Recording
    sent: set[str] = field(default_factory=set)


class Session:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.runs: dict[str, Held] = {}
        self._input: tuple[Input, str, Module, Loaded] | None = None

    def warm_up(self) -> None:
        _tvm()

    def compiler(self, project: Project) -> Compiler:
        return _tvm()

    def load(self, project: Project) -> tuple[Module, Loaded]:
        """The project's input, parsed again only if its file has changed. Clone before use."""
        source = project.input
        if source is None:
            raise UserError("The project has no input yet. Open a module first.")
        stamp = fingerprint(Project(source))
        if self._input is None or self._input[:2] != (source, stamp):
            self._input = None
            self.link.send(Progress(f"Loading {source.name}"))
            self._input = (source, stamp, *self.compiler(project).load(source))
        return self._input[2:]

    def held(self, run: RunRef) -> Held:
        """A run's modules. If they went with an earlier worker, they are made again."""
        if run.uid not in self.runs:
            self.runs[run.uid] = Held(run.project, run.fingerprint, self._replay(run))
        return self.runs[run.uid]

    def module(self, run: RunRef, number: int) -> Module:
        """A snapshot of a run. Clone before use."""
        return self.held(run).recording.modules[number]

    def _replay(self, run: RunRef) -> Recording:
        gone = "The IR of this run is no longer available"
        if fingerprint(run.project) != run.fingerprint:
            raise UserError(f"{gone}: its files have changed since. Run again.")
        recording = Recording([self.load(run.project)[0]])
        self.link.send(Progress("Replaying the run"))
        self.link.send(Armed())
        listener = _Until(recording, run.snapshots, self.link)
        execute(self.compiler(run.project), run.project, recording, listener)
        self.link.check()
        if len(recording.modules) < run.snapshots:
            raise UserError(f"{gone}: a replay went another way. Run again.")
        return recording


def fingerprint(project: Project) -> str:
    """Changes when a file that the pipeline reads does."""
    stamps: list[object] = []

    def note(name: str) -> str:
        path = Path(name)
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            found = file.stat() if file.exists() else None
            stamps.append((str(file), found and (found.st_size, found.st_mtime_ns)))
        return name

    on_disk = project.input if project.input and project.input.file else None
    map_paths(replace(project, input=on_disk, instruments=()), note)
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:24]


@cache
def _tvm() -> Compiler:
    from workbench.compilers.tvm.compiler import Tvm

    return Tvm()


@dataclass
class _Until:
    """A silent listener that halts at the last snapshot, and so short of what killed the run."""

    recording: Recording
    snapshots: int
    link: Link

    def span_changed(self, span: Span) -> None:
        pass

    def sampled(self, sample: Sample) -> None:
        pass

    def warned(self, warning: Remark) -> None:
        pass

    def should_halt(self) -> bool:
        return self.link.cancelled or len(self.recording.modules) >= self.snapshots
