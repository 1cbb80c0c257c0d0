"""The schedule steps in plain TVM. An exported script holds this text, and fills `FILES`."""

import importlib
import json
from typing import Any

import tvm
from tvm import relax, s_tir, tirx
from tvm.s_tir import meta_schedule

FILES: dict[str, str] = {}


def apply_trace(
    trace: str, func_name: str | None = None, seed: int = 1, mark_scheduled: bool = True
) -> Any:
    def transform(mod: Any, _: Any) -> Any:
        document = json.loads(FILES[trace])
        lookups = [attrs for kind, _, attrs, _ in document[0] if kind == "GetSBlock"]
        names = sorted({function for _, function in lookups})
        if len(names) < 2:
            held = [v.name_hint for v, f in mod.functions.items() if isinstance(f, tirx.PrimFunc)]
            names = [func_name] if func_name else [n for n in names if n in held] or held[:1]
            for attrs in lookups:
                attrs[1] = names[0]
        result = mod.clone()
        for var, function in replayed(part_of(mod, names), document, seed).mod.functions.items():
            result[var] = function
        return marked(result, names) if mark_scheduled else result

    return tvm.transform.module_pass(transform, opt_level=0, name="ApplyTrace")


def apply_database(database: str) -> Any:
    def transform(mod: Any, _: Any) -> Any:
        return with_records(mod, json.loads(FILES[database]))

    return tvm.transform.module_pass(transform, opt_level=0, name="ApplyDatabase")


def with_records(mod: Any, records: list[tuple[str, Any]]) -> Any:
    database = meta_schedule.database.MemoryDatabase()
    for workload, document in records:
        tuned = tvm.ir.load_json(workload)
        trace = replayed(tuned, document, 1).trace
        database.commit_tuning_record(
            meta_schedule.database.TuningRecord(trace, database.commit_workload(tuned), [1.0])
        )
    with database:
        return relax.transform.MetaScheduleApplyDatabase()(mod)


def replayed(mod: Any, document: Any, seed: int) -> Any:
    intrinsics = (attrs[0] for kind, _, attrs, _ in document[0] if kind == "Tensorize")
    if any(s_tir.TensorIntrin.get(name, allow_missing=True) is None for name in intrinsics):
        importlib.import_module("tvm.s_tir.tensor_intrin")
    sch = s_tir.Schedule(mod, seed=seed)
    s_tir.schedule.Trace.apply_json_to_schedule(document, sch)
    return sch


def part_of(mod: Any, names: list[str]) -> Any:
    return tvm.IRModule({mod.get_global_var(name): mod[name] for name in names})


def marked(mod: Any, names: list[str]) -> Any:
    for name in names:
        mod[name] = mod[name].with_attr("tirx.is_scheduled", True)
    return mod
