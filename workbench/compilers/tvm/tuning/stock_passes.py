"""TVM's own tuning passes, which give the module back unchanged even if every trial failed."""

import math
import sys
from pathlib import Path
from typing import Any

import tvm

from workbench.model import wording
from workbench.storage import tuning_database

TUNING_PASSES = ("relax.transform.MetaScheduleTuneTIR", "relax.transform.MetaScheduleTuneIRMod")


def reporting_trials(native: Any, work_dir: Path) -> Any:
    """The pass, which now logs how its trials went, and raises if all of them failed."""

    def transform(module: Any, _: Any) -> Any:
        earlier = {record.line for record in _records(work_dir)}
        result = native(module)
        trials = [record for record in _records(work_dir) if record.line not in earlier]
        failed = sum(record.seconds == math.inf for record in trials)
        counted = wording.plural(len(trials), "trial")
        if trials and failed == len(trials):
            raise RuntimeError(
                f"Every trial failed to build or to run ({counted}). The logs in "
                f"{work_dir / 'logs'} say why. Tune, on the tool bar or as `workbench tune`, "
                "does not have this pass's limit of 30 s on a build."
            )
        print(
            f"It recorded {counted} in {work_dir}, of which {failed} failed. It does not change "
            "the module: add ApplyDatabase after it.",
            file=sys.stderr,
        )
        return result

    info = native.info
    return tvm.transform.module_pass(transform, info.opt_level, info.name, list(info.required))


def _records(folder: Path) -> list[tuning_database.TuningRecord]:
    if not (folder / tuning_database.RECORDS).exists():
        return []
    workloads = tuning_database.load(folder).workloads.values()
    return [record for workload in workloads for record in workload.records]
