"""Starts a command's workers, and shows their progress."""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.api.jobs import JobContext
from workbench.cli.terminal import progress
from workbench.runner.pool import WorkerPool


@contextmanager
def command_jobs() -> Iterator[JobContext]:
    with WorkerPool() as pool, progress() as show, JobContext(pool, show) as jobs:
        yield jobs
