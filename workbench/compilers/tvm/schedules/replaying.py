"""Replays a trace, keeping the IR at each step.

TVM's decision provider fires before every instruction. That is where the module is kept, and
where each decision is handed over.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from operator import not_
from typing import Any

import tvm_ffi
from msgspec import UNSET
from tvm import s_tir
from tvm.s_tir import schedule

from workbench.compilers.interface import explain
from workbench.compilers.tvm.schedules import native
from workbench.compilers.tvm.schedules.plain_steps import part_of
from workbench.compilers.user_code.user_frames import places
from workbench.model.errors import UserError
from workbench.model.traces import checks, kinds
from workbench.model.traces.checks import TraceError
from workbench.model.traces.replay import Replay, headline
from workbench.model.traces.trace import Trace, as_json

Provider = Callable[[Any, Any, Any, Any], Any]
"""As TVM calls it: with an instruction, its inputs, its attributes and its decision."""

_module_of = schedule._ffi_api.ScheduleGetMod
_ONLY_AS_JSON = ("Cannot recognize the type of an input", "old_rv != nullptr")
"""How `apply_to_schedule` refuses an annotation that is a dict, and a tile of a loop with no
constant extent. `apply_json_to_schedule` takes both."""
_COUNTS = re.compile(r"old_outputs\.size\(\) == new_outputs\.size\(\) \((\d+) vs\. (\d+)\)")
_CHECK = re.compile(r"Check failed: .*?(?:is false| vs\. [^)]*\) ): +(?=\S)")
_ERROR_MESSAGE = "Error message: "
_MARK = r"[\w.]+#\d+"
_MARKED = re.compile(rf'# ({_MARK})\s+(?:for (\w+) in|with T\.sblock\("([^"]*))')
"""A message names a loop or a block by a mark in the module that comes before it."""


@dataclass
class AppliedTrace:
    """A trace that was applied to a schedule.

    `modules` has the input, and then the module after each instruction that succeeded.
    """

    schedule: Any
    modules: list[Any]
    replay: Replay


def apply(
    module: Any,
    trace: Trace,
    seed: int,
    provider: Provider | None = None,
    reached: Callable[[int], None] = lambda step: None,
    analysed: Any = None,
) -> AppliedTrace:
    """`analysed` is an untouched schedule of the module, which is copied to save the analysis."""
    fault = checks.first_fault(trace)
    sound = trace[: fault.step] if fault else trace
    sch = schedule_of(module, seed) if analysed is None else analysed.copy()
    sch.seed(seed)
    modules: list[Any] = []
    given = {step: i.decision for step, i in enumerate(sound) if i.decision is not UNSET}

    def provide(instruction: Any, inputs: Any, attrs: Any, _: Any) -> Any:
        step = len(modules)
        modules.append(_module_of(sch))
        reached(step)
        if provider:
            decision = given[step] = _ask(provider, instruction, inputs, attrs, given.get(step))
            if decision is not None and (cause := checks.decision_fault(sound[step], decision)):
                raise UserError(f"The decision provider returned an invalid decision. {cause}")
        return given.get(step)

    try:
        native.trace_of(sound).apply_to_schedule(sch, False, provide)
        modules.append(sch.mod)
    except Exception as error:
        if any(refusal in str(error) for refusal in _ONLY_AS_JSON):
            if provider:
                raise UserError("TVM cannot replay this trace with a decision provider.") from None
            sch, modules, stopped = _by_prefixes(module, sound, seed, reached)
            fault = stopped or fault
        elif modules:
            fault = TraceError(len(modules) - 1, cause_of(error))
        else:
            # An IndexMap that TVM cannot load: find its instruction.
            sch, modules, fault = _by_prefixes(module, sound, seed, reached)
    return AppliedTrace(sch, modules, _summary(sch, modules, trace, given, fault))


def applied(module: Any, trace: Trace, seed: int, provider: Provider | None = None) -> AppliedTrace:
    """Replay a trace that must succeed."""
    result = apply(module, trace, seed, provider)
    if result.replay.fault:
        raise UserError(headline(trace, result.replay.fault))
    return result


def within(module: Any, names: list[str], trace: Trace, seed: int) -> Any:
    """The module with these functions scheduled. The others need not be fit for a schedule."""
    result = module.clone()
    for var, function in applied(part_of(module, names), trace, seed).modules[-1].functions.items():
        result[var] = function
    return result


def cause_of(error: BaseException) -> str:
    """TVM's error without the whole module that it prints, nor the C++ of its check."""
    text = str(error).strip()
    if counts := _COUNTS.search(text):
        return f"It gives {counts[2]} results here, and the trace names {counts[1]}."
    if _ERROR_MESSAGE in text:
        names = {mark: loop or block for mark, loop, block in _MARKED.findall(text)}
        message = text.rpartition(_ERROR_MESSAGE)[2].removeprefix("ScheduleError: ")
        return re.sub(_MARK, lambda mark: names.get(mark[0], mark[0]), message)
    if isinstance(error, UserError):
        return text
    return _CHECK.sub("", text, count=1) if _CHECK.match(text) else explain(error)


def schedule_of(module: Any, seed: int) -> Any:
    try:
        return s_tir.Schedule(module, seed=seed)
    except Exception as error:
        raise UserError(f"TVM cannot schedule this function. {cause_of(error)}") from None


def _ask(provider: Provider, *given: Any) -> Any:
    try:
        return native.plain(provider(*given))
    except Exception as error:
        raise UserError(f"The decision provider raised {explain(error)}{places(error)}") from None


def _by_prefixes(
    module: Any, trace: Trace, seed: int, reached: Callable[[int], None]
) -> tuple[Any, list[Any], TraceError | None]:
    """Replay each prefix of the trace separately, since TVM's JSON reader has no hook between
    instructions.
    """
    sch = schedule_of(module, seed)
    modules = [sch.mod]
    for step, instruction in enumerate(trace):
        reached(step)
        longer = schedule_of(module, seed)
        try:
            schedule.Trace.apply_json_to_schedule(as_json(trace[: step + 1]), longer)
        except Exception as error:
            return sch, modules, TraceError(step, cause_of(error))
        sch = longer
        modules.append(modules[-1] if kinds.is_pure(instruction.kind) else sch.mod)
    return sch, modules, None


def _summary(
    sch: Any, modules: list[Any], trace: Trace, given: dict[int, Any], fault: TraceError | None
) -> Replay:
    steps, taken = range(len(modules) - 1), sch.trace
    instructions = taken.insts
    decisions = {
        step: native.plain(taken.get_decision(instructions[step]))
        for step in steps
        if trace[step].kind in kinds.SAMPLING
    }
    notes = {}
    for step, decision in decisions.items():
        asked = given.get(step)
        if asked is not None and asked != decision:
            notes[step] = f"TVM changed the decision {asked} to {decision}, to fit the IR."
        elif trace[step].decided and decision != trace[step].decision:
            notes[step] = f"The provider changed the decision {trace[step].decision} to {decision}."
    unchanged = map(tvm_ffi.Object.same_as, modules, modules[1:])
    changed = frozenset(compress(steps, map(not_, unchanged)))
    return Replay("error" if fault else "ok", fault, decisions, changed, notes)
