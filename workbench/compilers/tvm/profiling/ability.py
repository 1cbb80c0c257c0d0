"""TVM's implementation of the Profiling ability."""

import statistics
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import tvm
from msgspec.structs import replace

from workbench.compilers.abilities.evaluation import Arguments, TimedProgram
from workbench.compilers.abilities.profiling import ObservedCall, ObservedRun, Profiling
from workbench.compilers.tvm import contexts, host_cpu
from workbench.compilers.tvm.building import listings
from workbench.compilers.tvm.building.kernel_calls import functions_by_symbol, signature
from workbench.compilers.tvm.building.programs import DeployedModule, RemoteModule
from workbench.compilers.tvm.profiling import limits
from workbench.compilers.tvm.profiling.assembly import AssemblyListing
from workbench.compilers.tvm.profiling.kernel_work import work_of, workspace_of
from workbench.compilers.tvm.profiling.memory import MemoryTracker
from workbench.compilers.tvm.rpc_sessions import upload
from workbench.cpu.kernels.apply_rules import DECLINED_ATTRIBUTE, RULE_ATTRIBUTE
from workbench.model.performance import KernelProfile, MachineLimits

_MEMORY_BYTES = 256 * 2**20
_BOARD_MEMORY_BYTES = 64 * 2**20


class TvmProfiling(Profiling):
    """The profiler of TVM executables, on this machine or through RPC."""

    def median_latency(
        self, program: TimedProgram, entry: str, arguments: Arguments, repeats: int
    ) -> float:
        module = cast(DeployedModule, program)
        return statistics.median(module.time(entry, arguments, repeats, batch_ms=1))

    def observe(self, program: TimedProgram, entry: str, arguments: Arguments) -> ObservedRun:
        module, memory = cast(DeployedModule, program), MemoryTracker()
        kernels, lowered = _kernels_of(module), functions_by_symbol(module.artifact.lowered)
        threads, calls = self.threads(program), []
        known: dict[object, tuple[int | None, int, int]] = {}

        def on_kernel(name: str, given: Sequence[Any]) -> None:
            key = name, signature(given)
            if key not in known:
                kernel = kernels.get(name)
                workspace = workspace_of(lowered[name], kernel, given, threads) if kernel else 0
                known[key] = *work_of(kernel, given), workspace
            flops, touched, workspace = known[key]
            memory.note_kernel(given)
            calls.append(ObservedCall(name, flops, touched, memory.bytes_in_use() + workspace))

        if module.vm:
            module.instrumented.watch(entry, arguments, on_kernel, memory.note_builtin)
        else:
            on_host = (tvm.runtime.tensor(a) if isinstance(a, np.ndarray) else a for a in arguments)
            on_kernel(entry, list(on_host))
        return ObservedRun(calls, memory.resident_bytes)

    def described(
        self, program: TimedProgram, kernels: Sequence[KernelProfile], with_code: bool
    ) -> list[KernelProfile]:
        module = cast(DeployedModule, program)
        artifact, functions = module.artifact, _kernels_of(module)
        assembly = AssemblyListing(listings.assembly(artifact) if with_code else "")

        def describe(kernel: KernelProfile) -> KernelProfile:
            if (function := functions.get(kernel.name)) is None:
                return kernel
            rule, declined = map(function.attrs.get, (RULE_ATTRIBUTE, DECLINED_ATTRIBUTE))
            return replace(
                kernel,
                rule=str(rule) if rule else None,
                declined={str(name): str(why) for name, why in dict(declined or {}).items()},
                tir=str(function.script()) if with_code else "",
                assembly=assembly.of_kernel(kernel.name),
            )

        return list(map(describe, kernels))

    def threads(self, program: TimedProgram) -> int:
        if isinstance(program, RemoteModule):
            return int(program.session.get_function("runtime.NumThreads")())
        return int(tvm.runtime.num_threads())

    def runs_on_cpu(self, program: TimedProgram) -> bool:
        context = cast(DeployedModule, program).artifact.context
        return bool(contexts.target_of(context).kind.name == "llvm")

    def measure_limits(self, program: TimedProgram) -> MachineLimits:
        module, threads = cast(DeployedModule, program), self.threads(program)
        if isinstance(module, RemoteModule):
            session, target = module.session, contexts.target_of(module.artifact.context)
            return limits.measure(
                target, threads, _BOARD_MEMORY_BYTES, module.device, lambda e: upload(e, session)
            )
        native = tvm.target.Target(host_cpu.native_spec())
        return limits.measure(native, threads, _MEMORY_BYTES, module.device, lambda e: e.jit())


def _kernels_of(module: DeployedModule) -> dict[str, Any]:
    return functions_by_symbol(module.artifact.kernels)
