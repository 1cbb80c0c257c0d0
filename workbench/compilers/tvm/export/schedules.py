"""The part of an exported script that applies schedule traces and tuning databases."""

import json
from pathlib import Path

from workbench.compilers.export.embedding import source_of
from workbench.compilers.export.steps import switched_on
from workbench.compilers.tvm import contexts
from workbench.compilers.tvm.schedules import plain_steps
from workbench.compilers.tvm.schedules.steps import FACTORIES, best_records
from workbench.model import expressions
from workbench.model.errors import UserError
from workbench.model.pipeline import Call
from workbench.model.project import Project
from workbench.model.traces import APPLY_TRACE, checks, replay
from workbench.model.traces.trace import Trace, as_json
from workbench.storage import trace_file


def prelude(project: Project) -> str:
    """Defines `schedule` for a script, with what the files hold now, checked and upgraded."""
    calls = [s for s in switched_on(project.pipeline) if isinstance(s, Call) and s.id in FACTORIES]
    if not calls:
        return ""
    used = {
        "ApplyTrace=apply_trace" if c.id == APPLY_TRACE else "ApplyDatabase=apply_database"
        for c in calls
    }
    named = f"schedule = SimpleNamespace({', '.join(sorted(used))})"
    lines = ["from types import SimpleNamespace", source_of(plain_steps), "", named]
    target = contexts.target_of(project.context)
    for call in calls:
        is_trace = call.id == APPLY_TRACE
        name = expressions.literal(call.arguments.get("trace" if is_trace else "database", "None"))
        if not isinstance(name, str):
            raise UserError(f"{call.label} names no file.")
        held = as_json(_sound(Path(name))) if is_trace else best_records(Path(name), target)
        lines.append(f"FILES[{name!r}] = {json.dumps(held)!r}")
    return "\n".join([*lines, ""])


def _sound(path: Path) -> Trace:
    trace = trace_file.load(path).trace
    if fault := checks.first_fault(trace):
        raise UserError(f"{path}: {replay.headline(trace, fault)}")
    return trace
