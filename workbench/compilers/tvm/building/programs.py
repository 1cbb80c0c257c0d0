"""Runs and times a deployable build, on this machine or on a board through TVM's RPC."""

import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tvm
from tvm import relax

from workbench.compilers.abilities.building import BuildArtifact
from workbench.compilers.interface import explain
from workbench.compilers.tvm import contexts, host_cpu, rpc_sessions
from workbench.compilers.tvm.building.kernel_calls import ForwardingVM, InstrumentedVM
from workbench.compilers.tvm.evaluation.lowering import LoadedModule, flattened
from workbench.model.errors import UserError
from workbench.model.traces.measurement import RpcAddress

_MIN_REPEAT_MS = 40
"""A quick function is called in batches that are at least this long."""


class DeployedModule(LoadedModule):
    """A deployable build on its device, which can be timed as well as run."""

    def __init__(self, library: Any, artifact: BuildArtifact, device: Any) -> None:
        super().__init__(library, device, isinstance(artifact.executable, relax.VMExecutable))
        self.artifact = artifact
        self.instrumented = InstrumentedVM(library, artifact, device)

    def time(
        self, entry: str, arguments: Sequence[Any], repeats: int, batch_ms: int = _MIN_REPEAT_MS
    ) -> tuple[float, ...]:
        given = self.converted(list(arguments))
        if not _has_kv_cache(list(arguments)):
            return self._timed(entry, given, repeats, batch_ms)
        self._timed_on_new_caches(entry, arguments, given, batch_ms)  # A warm-up.
        return tuple(
            self._timed_on_new_caches(entry, arguments, given, batch_ms) for _ in range(repeats)
        )

    def profile(self, entry: str, arguments: Sequence[Any]) -> list[tuple[str, float]]:
        if not self.vm:
            return [(entry, statistics.median(self.time(entry, arguments, repeats=3, batch_ms=1)))]
        return self.instrumented.time_calls(entry, arguments)

    def _timed(
        self, name: str, given: Sequence[Any], repeats: int, batch_ms: int
    ) -> tuple[float, ...]:
        evaluator = (self.vm or self.library).time_evaluator(
            name, self.device, number=1, repeat=repeats, min_repeat_ms=batch_ms
        )
        return tuple(map(float, evaluator(*given).results))

    def _timed_on_new_caches(
        self, entry: str, arguments: Sequence[Any], given: Sequence[Any], batch_ms: int
    ) -> float:
        """The mean seconds of a batch of calls. A call appends to its KV caches, so each gets its
        own, which `time_evaluator` cannot do.
        """
        function = (self.vm or self.library)[entry]
        seconds: list[float] = []
        end = time.perf_counter() + batch_ms / 1000
        while not seconds or time.perf_counter() < end:
            renewed = [
                self.converted(argument) if _has_kv_cache(argument) else value
                for argument, value in zip(arguments, given, strict=True)
            ]
            self.device.sync()
            began = time.perf_counter()
            function(*renewed)
            self.device.sync()
            seconds.append(time.perf_counter() - began)
        return sum(seconds) / len(seconds)


class RemoteModule(DeployedModule):
    """A deployable build on an RPC server, whose VM takes its arguments ahead of a call."""

    def __init__(self, library: Any, artifact: BuildArtifact, device: Any, session: Any) -> None:
        super().__init__(library, artifact, device)
        self.session = session
        self.instrumented = ForwardingVM(library, artifact, device, session)

    def run(self, entry: str, arguments: Sequence[Any]) -> list[Any]:
        if not self.vm:
            return super().run(entry, arguments)
        self.vm.set_input(entry, *self.converted(list(arguments)))
        self.vm.invoke_stateful(entry)
        return flattened(_outputs(self.vm.module, entry))

    def time(
        self, entry: str, arguments: Sequence[Any], repeats: int, batch_ms: int = _MIN_REPEAT_MS
    ) -> tuple[float, ...]:
        if not self.vm:
            return super().time(entry, arguments, repeats, batch_ms)
        self.vm.set_input(entry, *self.converted(list(arguments)))
        return self._timed("invoke_stateful", [entry], repeats, batch_ms)


def _outputs(vm: Any, entry: str, *index: int) -> Any:
    """Fetch the outputs.

    `VirtualMachine.get_outputs` leaves a reference cycle, which would keep the RPC server occupied.
    """
    arity = vm["get_output_arity"](entry, *index)
    if arity == -1:
        return vm["get_output"](entry, *index)
    return [_outputs(vm, entry, *index, number) for number in range(arity)]


def _has_kv_cache(argument: Any) -> bool:
    if isinstance(argument, list):
        return any(map(_has_kv_cache, argument))
    return isinstance(argument, str) and argument == "kv_cache"


def load_here(artifact: BuildArtifact, exported: Path | None) -> DeployedModule:
    device = tvm.device(contexts.target_of(artifact.context).get_target_device_type())
    try:
        library = tvm.runtime.load_module(str(exported)) if exported else artifact.executable.jit()
        return DeployedModule(library, artifact, device)
    except Exception as error:
        raise UserError(f"TVM cannot load what it built. {explain(error)}") from None


def load_remotely(
    artifact: BuildArtifact, remote: RpcAddress, say: Callable[[str], None]
) -> RemoteModule:
    """Load the build on an RPC server, which stays occupied while the result is referenced."""
    session, target = rpc_sessions.connect(remote, say), contexts.target_of(artifact.context)
    device = session.device(target.get_target_device_type())
    if not device.exist:
        raise UserError(f"The server has no {target.kind.name} device that TVM can use.")
    say("Uploading")
    try:
        if threads := artifact.context.threads:
            session.get_function("runtime.config_threadpool")(host_cpu.ALL_CORES, threads)
        return RemoteModule(
            rpc_sessions.upload(artifact.executable, session), artifact, device, session
        )
    except Exception as error:
        raise UserError(
            "The server cannot load the build. It needs a C++ compiler, and the target must "
            f"name its architecture. {explain(error)}"
        ) from None
