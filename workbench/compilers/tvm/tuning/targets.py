"""What a tuning record was tuned for."""

import json
from typing import Any

from workbench.compilers.tvm import host_cpu


def tuned_for(target: Any) -> dict[str, Any]:
    """The options of a target that decide which schedule is fastest, as JSON has them."""
    options = {k: v for k, v in json.loads(str(target)).items() if k not in ("model", "host")}
    if target.kind.name == "llvm":
        options.setdefault("num-cores", host_cpu.physical_cores())
    return options


def is_tuned_for(record_target: dict[str, Any], target: Any) -> bool:
    return {k: v for k, v in record_target.items() if k != "model"} == tuned_for(target)
