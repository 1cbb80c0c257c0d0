"""Predicts which steps will run, by TVM's rules, and checks the disabled and required lists."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from workbench.model import expressions
from workbench.model.catalogue import SKIP_AFTER, SKIP_MATCHING, Catalogue
from workbench.model.errors import suggest
from workbench.model.pipeline import Call, SequentialStep, Step, Steps, walk
from workbench.model.pipeline_text import missing_arguments
from workbench.model.project import Context, Project

Reason = Literal["switched-off", "disabled", "opt-level", "instrument"]


class PassInfoFields(NamedTuple):
    """The fields of TVM's PassInfo, for code that does not import TVM."""

    name: str
    opt_level: int = 0
    required: tuple[str, ...] = ()


class GateDecision(NamedTuple):
    """The decision whether a step will run.

    `reason` is None for a step that runs. `problem` marks one that cannot be built.
    """

    reason: Reason | None = None
    text: str = ""
    problem: bool = False


def gate(info: PassInfoFields, context: Context) -> Reason | None:
    """Why a Sequential would leave this pass out. The order of the rules is TVM's."""
    if info.name in context.disabled:
        return "disabled"
    if info.name in context.required or context.opt_level >= info.opt_level:
        return None
    return "opt-level"


def info_of(step: Step, catalogue: Catalogue) -> PassInfoFields:
    if isinstance(step, SequentialStep):
        return PassInfoFields(step.name, step.opt_level, step.required)
    entry = catalogue.entry(step.id)
    return (
        PassInfoFields(entry.name, entry.opt_level, entry.requires)
        if entry
        else PassInfoFields(step.label)
    )


def forecast(project: Project, catalogue: Catalogue) -> dict[str, GateDecision]:
    """The verdict on every step, by uid, before anything has run."""
    context = project.context
    patterns = _settings(project.instruments, SKIP_MATCHING, "pattern")
    counts = [n for n in _settings(project.instruments, SKIP_AFTER, "count") if isinstance(n, int)]
    verdicts: dict[str, GateDecision] = {}
    ran = 0

    def judge(step: Step) -> GateDecision:
        info = info_of(step, catalogue)
        if not step.enabled:
            return GateDecision("switched-off", "switched off")
        if isinstance(step, Call) and (problem := _problem(step, project, catalogue)):
            return GateDecision(None, problem, problem=True)
        if reason := gate(info, context):
            needs = f"needs opt_level {info.opt_level}"
            return GateDecision(reason, "in the disabled list" if reason == "disabled" else needs)
        if info.name in context.required:
            return GateDecision(None, "in the required list")
        if any(_matches(pattern, info.name) for pattern in patterns):
            return GateDecision("instrument", "skipped by SkipMatching")
        if isinstance(step, Call) and counts and ran >= min(counts):
            return GateDecision("instrument", "skipped by SkipAfter")
        return GateDecision()

    def visit(steps: Steps, inherited: GateDecision | None) -> None:
        nonlocal ran
        for step in steps:
            verdict = verdicts[step.uid] = inherited or judge(step)
            if isinstance(step, SequentialStep):
                inside = GateDecision(verdict.reason, f"inside {step.name}, which is skipped")
                visit(step.steps, inherited or (inside if verdict.reason else None))
            elif verdict.reason is None:
                ran += 1

    visit(project.pipeline, None)
    return verdicts


def known_names(project: Project, catalogue: Catalogue, seen: Iterable[str] = ()) -> set[str]:
    """What the two lists can match. `seen` are passes that have run: one may call any other."""
    own = (info_of(step, catalogue).name for _, step in walk(project.pipeline))
    return catalogue.pass_names().union(seen, own)


def list_warnings(project: Project, catalogue: Catalogue, seen: Iterable[str] = ()) -> list[str]:
    """Warnings about entries of the two lists that TVM would silently ignore."""
    context = project.context
    known = known_names(project, catalogue, seen)
    warnings = [
        f"{name} in the {which} list matches no pass.{suggest(name, known)}"
        for which, names in (("disabled", context.disabled), ("required", context.required))
        for name in names
        if name not in known
    ]
    return warnings + [
        f"{name} is both disabled and required. Disabled wins, so it will not run."
        for name in context.disabled
        if name in context.required
    ]


def _problem(step: Call, project: Project, catalogue: Catalogue) -> str | None:
    entry = catalogue.entry(step.id)
    if entry is None:
        if (plugin := catalogue.plugin_of(step.id)) and plugin.error:
            return "its plugin did not load"
        if project.plugins and not any(plugin.files for plugin in catalogue.plugins):
            return "plugins are not loaded yet"
        return "not in the catalogue" if catalogue.passes else None
    missing = missing_arguments(step, entry)
    return f"needs {', '.join(missing)}" if missing else None


def _settings(instruments: tuple[Call, ...], instrument_id: str, name: str) -> list[object]:
    return [
        expressions.literal(call.arguments[name])
        for call in instruments
        if call.enabled and call.id == instrument_id and name in call.arguments
    ]


def _matches(pattern: object, name: str) -> bool:
    try:
        return isinstance(pattern, str) and re.search(pattern, name) is not None
    except (re.error, OverflowError, RecursionError):
        return False
