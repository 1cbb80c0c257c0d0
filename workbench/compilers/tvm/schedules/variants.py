"""A trace with its decisions sampled afresh."""

from typing import Any

from tvm.s_tir import meta_schedule

from workbench.compilers.tvm import contexts
from workbench.compilers.tvm.schedules import native, replaying
from workbench.model.errors import UserError
from workbench.model.traces import edits
from workbench.model.traces.trace import Trace, postproc_start, with_decisions


def vary(module: Any, trace: Trace, seed: int, target: str) -> Trace:
    """Resample the decisions.

    MetaSchedule's post-processing fits only one set of decisions, so it is redone.
    """
    trace, start = edits.cleared(trace), postproc_start(trace)
    tuned = any(i.kind == "Annotate" and "meta_schedule." in str(i.attrs) for i in trace[:start])
    if not tuned or start == len(trace):
        return with_decisions(trace, replaying.applied(module, trace, seed).replay.decisions)
    sch = replaying.applied(module, trace[: start + 1], seed).schedule
    device = contexts.hosted_target(target)
    kind = "cuda" if "gpu" in device.keys else device.kind.name
    context = _tune_context(module, device, seed)
    try:
        for postproc in meta_schedule.postproc.Postproc.create(kind):
            postproc._initialize_with_tune_context(context)
            if not postproc.apply(sch):
                raise UserError(f"MetaSchedule's {type(postproc).__name__} rejects it.")
    except Exception as error:
        raise UserError(f"Post-processing failed. {replaying.cause_of(error)}") from None
    return native.recorded(sch)


def _tune_context(module: Any, target: Any, seed: int) -> Any:
    """Make a TuneContext without its Python constructor, which takes half a minute to import every
    tensor intrinsic.
    """
    return meta_schedule._ffi_api.TuneContext(module, target, None, None, "main", 1, seed, None)
