"""Times a TorchScript graph, and each op in it."""

import timeit
from collections.abc import Callable
from typing import Any

import torch

from workbench.compilers.torchscript.scripted import CallableGraph, torch_values

_MIN_BATCH_SECONDS = 0.02


class TimedGraph(CallableGraph):
    """A callable graph that can be timed."""

    def time(self, entry: str, arguments: Any, repeats: int) -> tuple[float, ...]:
        """A quick graph is run in batches that are long enough for the clock."""
        timer, count = timeit.Timer(self._bound(arguments)), 1
        while timer.timeit(count) < _MIN_BATCH_SECONDS:
            count *= 4
        return tuple(seconds / count for seconds in timer.repeat(repeats, count))

    def profile(self, entry: str, arguments: Any) -> list[tuple[str, float]]:
        once = self._bound(arguments)
        with torch.autograd.profiler.profile() as profiler:
            once()
        ops = [event for event in profiler.function_events if "::" in event.name]
        outermost = (op for op in ops if not (op.cpu_parent and "::" in op.cpu_parent.name))
        return [(op.name, op.cpu_time_total / 1e6) for op in outermost]

    def _bound(self, arguments: Any) -> Callable[[], None]:
        values = [*self._state(), *torch_values(self._mod.arguments, arguments)]

        def once() -> None:
            with torch.no_grad(), torch.jit.optimized_execution(False):
                self._function(*values)

        return once
