"""Times a pass on each function alone, since TVM has no hook between the functions of one pass.

A function cannot be isolated from its callees, so its time is the time with them minus the time of
the callees alone.
"""

from contextlib import suppress
from time import perf_counter
from typing import Any, NamedTuple
from unittest.mock import patch

from tvm import relax, tirx
from tvm.ir.transform import Pass

from workbench.compilers.abilities.function_timing import FunctionTiming
from workbench.compilers.interface import BuiltPass, Compiler, Module, Report, explain
from workbench.compilers.tvm import contexts
from workbench.compilers.tvm.failure_sites import with_inner
from workbench.compilers.tvm.module_parts import callees_of, part_of
from workbench.model.errors import UserError
from workbench.model.project import Context
from workbench.protocol.function_times import FunctionTime, FunctionTimes, InnerPassCall

_REPEATS = 3
_REPEAT_SECONDS = 0.5
"""A pass is not repeated on a module once it has taken this long on it."""
_VISITED = (
    (tirx.transform.PrimFuncPass, tirx.PrimFunc),
    (relax.transform.FunctionPass, relax.Function),
    (relax.transform.DataflowBlockPass, relax.Function),
)
"""The kinds of pass that take one function at a time, and the functions that each takes."""


class _TimedCall(NamedTuple):
    """The least time that a pass took on a module, and the module that it gave."""

    seconds: float
    result: Any


class TvmFunctionTiming(FunctionTiming):
    """The FunctionTiming of TVM."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler

    def inner_pass(
        self, outer: BuiltPass, module: Module, call: InnerPassCall, context: Context
    ) -> tuple[BuiltPass, Module]:
        """Find the inner pass among those that Python called, since hooks receive only a
        PassInfo.
        """
        called, reached = [], []
        original = Pass.__call__

        def note_call(native: Any, given: Any) -> Any:
            called.append(native)
            return original(native, given)

        def before(given: Any, info: Any) -> None:
            if str(info.name) == call.name:
                reached.append((info, given.clone()))
            if len(reached) > call.earlier:
                raise RuntimeError("The pass has been reached.")

        with (
            suppress(Exception),
            patch.object(Pass, "__call__", note_call),
            contexts.target_of(context),
            contexts.pass_context(context, [{"run_before_pass": before}]),
        ):
            outer.native(module.clone())
        if len(reached) <= call.earlier:
            raise UserError(f"Running {outer.info.name} again did not reach {call.name}.")
        info, given = reached[call.earlier]
        for native in with_inner(called):
            if native.info.same_as(info):
                return BuiltPass.of(native), given
        raise UserError(
            f"TVM makes {call.name} in its C++ code, inside {outer.info.name}, so it cannot be "
            "run alone. Add it to the pipeline as a step to time it by function."
        )

    def time_functions(
        self, built: BuiltPass, module: Module, context: Context, report: Report
    ) -> FunctionTimes:
        native, name = built.native, built.info.name
        kind = next((kind for family, kind in _VISITED if isinstance(native, family)), None)
        visited = [v for v, f in module.functions.items() if kind is None or isinstance(f, kind)]
        if not visited:
            raise UserError(f"The module has no function that {name} works on.")
        if len(visited) == 1:
            raise UserError(
                f"{name} works on only one function here, {visited[0].name_hint}, so there is "
                "nothing to split its time between."
            )
        callees, times = callees_of(module), []
        with contexts.target_of(context), contexts.pass_context(context):
            report(f"Timing {name} on the whole module", 0, 0)
            try:
                whole = _time(native, module)
            except Exception as error:
                raise UserError(f"{name} failed when it was run again. {explain(error)}") from None
            for done, var in enumerate(visited):
                report(f"Timing {name} on each function", done, len(visited))
                times.append(self._time_alone(native, module, var, callees, whole.result))
        if all(time.seconds is None for time in times):
            raise UserError(
                f"{name} works on the module as a whole, so its time cannot be split by function. "
                f"For example, {times[0].name}: {times[0].obstacle}"
            )
        times.sort(key=lambda time: (time.seconds is None, -(time.seconds or 0), time.name))
        return FunctionTimes(tuple(times), whole.seconds, estimates=kind is None)

    def _time_alone(
        self, native: Any, module: Any, var: Any, callees: dict[Any, list[Any]], whole_result: Any
    ) -> FunctionTime:
        name, needed = str(var.name_hint), _reachable(var, callees)
        if var in needed:
            return FunctionTime(
                name,
                None,
                "It is mutually recursive with another function, so it cannot be timed alone.",
            )
        try:
            alone = _time(native, part_of(module, [var, *needed]))
            of_callees = _time(native, part_of(module, needed)).seconds if needed else 0.0
        except Exception as error:
            cause = explain(error).partition("\n")[0]
            return FunctionTime(name, None, f"The pass fails on it alone. {cause}")
        effects = [self._effect(module, var, result) for result in (alone.result, whole_result)]
        if effects[0] != effects[1]:
            obstacle = f"The pass {effects[0]} when it is alone, but {effects[1]} in the module."
            return FunctionTime(name, None, obstacle)
        return FunctionTime(name, max(alone.seconds - of_callees, 0.0))

    def _effect(self, module: Any, var: Any, result: Any) -> str:
        if var.name_hint not in result:
            return "removes it"
        before, after = part_of(module, []), part_of(module, [])
        before[var], after[var] = module[var], result[var.name_hint]
        return "leaves it as it is" if self._compiler.equal(before, after) else "changes it"


def _time(native: Any, module: Any) -> _TimedCall:
    times: list[float] = []
    while len(times) < _REPEATS and sum(times) < _REPEAT_SECONDS:
        given = module.clone()
        start = perf_counter()
        result = native(given)
        times.append(perf_counter() - start)
    return _TimedCall(min(times), result)


def _reachable(var: Any, callees: dict[Any, list[Any]]) -> set[Any]:
    """The functions that one calls, directly or not."""
    found: set[Any] = set()
    waiting = list(callees[var])
    while waiting:
        if (callee := waiting.pop()) not in found:
            found.add(callee)
            waiting += callees[callee]
    return found
