"""The two passes that apply traces in a pipeline."""

import math
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tvm
from msgspec.structs import replace

from workbench.compilers.tvm import discovery
from workbench.compilers.tvm.schedules import native, plain_steps, replaying, workloads
from workbench.compilers.tvm.tuning import targets
from workbench.model import wording
from workbench.model.catalogue import CatalogueEntry
from workbench.model.errors import UserError
from workbench.model.traces import APPLY_DATABASE, APPLY_TRACE, replay
from workbench.model.traces.trace import as_json
from workbench.storage import trace_file, tuning_database


def apply_trace(
    trace: Path,
    func_name: str | None = None,
    seed: int = 1,
    mark_scheduled: bool = True,
    all_alike: bool = False,
) -> Any:
    """Apply a schedule trace to one PrimFunc.

    Parameters
    ----------
    trace : Path
        A file of TVM's trace JSON.
    func_name : str
        The function. By default the one that the trace names, or the module's only PrimFunc.
    seed : int
        For the decisions that the trace leaves open.
    mark_scheduled : bool
        Set tirx.is_scheduled, so that DLight and DefaultGPUSchedule leave the function alone.
    all_alike : bool
        Give the same schedule to each PrimFunc that is structurally equal to that one.
    """

    def transform(module: Any, _: Any) -> Any:
        loaded = trace_file.load(Path(trace)).trace
        aimed, names = replay.choose(loaded, list(workloads.prim_funcs(module)), func_name)
        native.load_intrinsics(native.intrinsics_in(aimed), _log)
        result = replaying.within(module, names, aimed, seed)
        if all_alike:
            names = plain_steps.copy_to_alike(module, result, names)
        return plain_steps.marked(result, names) if mark_scheduled else result

    return tvm.transform.module_pass(transform, opt_level=0, name="ApplyTrace")


def apply_database(database: Path) -> Any:
    """Give each PrimFunc that a MetaSchedule database was tuned for its fastest record.

    It runs TVM's MetaScheduleApplyDatabase, but never writes to the folder, passes over bad
    lines, upgrades older traces, and replays only the best record of each workload. Records that
    `workbench tune` made for another CPU or number of threads are left out.

    Parameters
    ----------
    database : Path
        The folder that holds database_workload.json and database_tuning_record.json.
    """

    def transform(module: Any, _: Any) -> Any:
        records = best_records(Path(database), tvm.target.Target.current(allow_none=False))
        return plain_steps.with_records(module, records)

    return tvm.transform.module_pass(transform, opt_level=0, name="ApplyDatabase")


FACTORIES: dict[str, Callable[..., Any]] = {
    APPLY_TRACE: apply_trace,
    APPLY_DATABASE: apply_database,
}


def entries() -> list[CatalogueEntry]:
    found = (discovery.entry_for(*item) for item in FACTORIES.items())
    return [replace(entry, group="Schedule traces") for entry in found]


def best_records(folder: Path, target: Any) -> list[tuple[str, Any]]:
    """For each workload, its JSON and that of the fastest trace that replays."""
    database = tuning_database.load(folder)
    for problem in database.problems:
        _log(problem)
    for_others = _leave_out_other_machines(database, target)
    found = []
    # Of two workloads that are the same function, TVM's database takes the one given first.
    for workload in sorted(database.workloads.values(), key=_best_seconds):
        if workload.stored is None or workload.best is None:
            if workload.stored and workload.records:
                _log(f"Workload {workload.number} is left out. Its records failed or are empty.")
            continue
        try:
            module = workloads.load(workload.stored)
            trace = workload.best.open().trace
            native.load_intrinsics(native.intrinsics_in(trace), _log)
            replaying.applied(module, trace, 1)
        except UserError as error:
            _log(f"Workload {workload.number} is left out. {error}")
        else:
            found.append((workloads.text_of(workload.stored), as_json(trace)))
    if not found and not for_others:
        raise UserError(f"{folder} holds no record that can be used. The log says why.")
    return found


def _leave_out_other_machines(database: tuning_database.TuningDatabase, target: Any) -> int:
    """Of the machines that timed records for this target, the one with the most records stays."""
    known = [r.tuned_for for w in database.workloads.values() for r in w.records if r.tuned_for]
    suitable = [options for options in known if targets.is_tuned_for(options, target)]
    machines = Counter(options["model"] for options in suitable)
    chosen = max(suitable, key=lambda options: machines[options["model"]], default=None)
    for workload in database.workloads.values():
        workload.records = [r for r in workload.records if r.tuned_for in (None, chosen)]
    if count := sum(options != chosen for options in known):
        _log(f"Left out: {wording.plural(count, 'record')} for another CPU or number of threads.")
    return count


def _best_seconds(workload: tuning_database.TuningWorkload) -> float:
    return workload.best.seconds if workload.best else math.inf


def _log(text: str) -> None:
    print(text, file=sys.stderr)
