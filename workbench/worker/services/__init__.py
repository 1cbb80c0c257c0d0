"""What a worker can be asked. Each module registers its handlers with `session.handle`."""

from workbench.worker.services import (  # noqa: F401
    building,
    console,
    diagnosis,
    function_times,
    importers,
    inputs,
    jobs,
    presets,
    profiling,
    reduction,
    reports,
    runs,
    traces,
    tuning,
)
