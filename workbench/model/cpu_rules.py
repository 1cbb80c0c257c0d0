"""The CPU rules of the `fast` preset: their steps in a pipeline, and their notes on a kernel."""

import ast
import re
from typing import NamedTuple

from workbench.model import edits
from workbench.model.catalogue import CPU_PREFIX
from workbench.model.edits import InsertionPoint
from workbench.model.ir import Function
from workbench.model.pipeline import Call, Step, Steps, walk
from workbench.model.project import Project
from workbench.model.run import Run, Span
from workbench.model.traces import APPLY_TRACE

FAST_PRESET = "fast"
NATIVE_TARGET = "native"
ALL_RULES = "ApplyCPURules"
"""The name of the pass that tries every rule, and of the Sequential of a step for each."""

_DEFAULT_SCHEDULES = (ALL_RULES, "ApplyDefaultSchedule", "DefaultGPUSchedule")
_STRING = r'"(?:[^"\\]|\\.)*+"'
_ATTRIBUTES = re.compile(r"^ *T\.func_attr\(.*", re.MULTILINE)
_RULE = re.compile(r'"cpu\.rule": "(\w+)"')
_DECLINED = re.compile(rf'"cpu\.declined": (\{{(?:{_STRING}: {_STRING}(?:, )?)*+\}})')


class RuleOutcome(NamedTuple):
    """The rule that took a kernel; or else None, and each rule's reason for declining it."""

    rule: str | None
    reasons: dict[str, str]

    @property
    def explanation(self) -> str:
        if self.rule:
            return f"The rule {self.rule} scheduled this kernel."
        reasons = (f"{rule}: {reason}" for rule, reason in self.reasons.items())
        return "\n".join(["No rule scheduled this kernel.", *reasons])


def rule_outcome(function: Function | None) -> RuleOutcome | None:
    """Read from a printed PrimFunc's attributes. None if no rule was tried on it."""
    attributes = _ATTRIBUTES.search(function.text) if function else None
    if attributes is None:
        return None
    if taken := _RULE.search(attributes[0]):
        return RuleOutcome(taken[1], {})
    declined = _DECLINED.search(attributes[0])
    try:
        return RuleOutcome(None, ast.literal_eval(declined[1])) if declined else None
    except (SyntaxError, ValueError):
        return None


def is_marked_scheduled(function: Function | None) -> bool:
    """Whether a printed PrimFunc has the attribute that makes the rules leave it alone."""
    attributes = _ATTRIBUTES.search(function.text) if function else None
    return attributes is not None and '"tirx.is_scheduled": ' in attributes[0]


def is_rule_step(step: Step | Span) -> bool:
    """Whether it applies one CPU rule, or all of them."""
    step_id = step.id or ""
    return step.label == ALL_RULES or (step_id.startswith(CPU_PREFIX) and step_id.endswith("Rule"))


def is_default_schedule(step: Step) -> bool:
    """Whether it schedules the kernels that are not yet marked as scheduled."""
    return is_rule_step(step) or step.label in _DEFAULT_SCHEDULES


def snapshot_before_rule(run: Run, rule: str | None) -> int | None:
    """The snapshot in which that rule, or with None the first rule, found its kernels."""
    spans = [s for s in run.leaves() if is_rule_step(s) and s.outcome != "skipped"]
    own = [span for span in spans if span.label == f"Apply{rule}Rule"]
    return next((span.before for span in (*own, *spans)), None)


def with_trace_before_rules(steps: Steps, step: Call) -> Steps:
    """The steps with an ApplyTrace ahead of the rules, in place of any there for that function."""
    name = step.arguments["func_name"]
    for _, other in walk(steps):
        if is_rule_step(other):
            break
        arguments = other.arguments if isinstance(other, Call) and other.enabled else {}
        if other.id == APPLY_TRACE and arguments.get("func_name") == name:
            place = edits.place_of(steps, other.uid)
            return edits.insert(edits.remove(steps, [other.uid]), place, (step,))
    first = next((other for _, other in walk(steps) if is_rule_step(other)), None)
    place = edits.place_of(steps, first.uid) if first else InsertionPoint(None, len(steps))
    return edits.insert(steps, place, (step,))


def generic_target_note(project: Project) -> str | None:
    """What to say if the `fast` preset is used with the target that names no CPU."""
    is_fast = project.preset is not None and project.preset.name == FAST_PRESET
    if not is_fast or project.context.target.strip() != "llvm":
        return None
    return (
        "The target llvm names no CPU, so the code is portable, and several times slower than "
        "with the target native."
    )
