"""This machine's CPU: the target `native`, which code it can run, and TVM's thread pool."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import tvm
from tvm.target import codegen

NATIVE = "native"

_INSTRUCTION_SETS = re.compile(
    r"avx.*|amx-.*|s?sse[\d.]+a?|fma4?|xop|f16c|bmi2?|tbm|lzcnt|popcnt|movbe|gfni|egpr|ndd"
    r"|neon|sve2?|sme2?|dotprod|i8mm|bf16|fullfp16|fp16fml|lse|rcpc|v|zv[a-z\d]+"
)
"""The LLVM features that add instructions. Most of the others only tune for a processor."""
_ARCHITECTURE_ALIASES = {"arm64": "aarch64", "amd64": "x86_64"}
_SYSTEMS = ("android", "linux", "apple", "windows")
ALL_CORES = 1
"""TVM's `kBig` affinity mode, which has every core where they are all alike."""


def physical_cores() -> int:
    """The number of physical cores that this process may use."""
    return min(psutil.cpu_count(logical=False) or _usable_cpus(), _usable_cpus())


def native_spec() -> dict[str, Any]:
    """What `tvm.target.Target` takes for this CPU."""
    spec = {
        "kind": "llvm",
        "mtriple": str(codegen.llvm_get_system_triple()),
        "mcpu": str(codegen.llvm_get_system_cpu()),
    }
    hidden = _hidden_features(_instruction_sets(tvm.target.Target(spec)))
    return {**spec, "mattr": [f"-{name}" for name in hidden]} if hidden else spec


def why_not_runnable(host: Any) -> str | None:
    """Why code for this host target cannot run here."""
    if host.kind.name != "llvm":
        return None
    if triple := foreign_triple(host):
        return f"The target is {triple}, and this machine is {codegen.llvm_get_system_triple()}."
    if missing := _instruction_sets(host) - _instruction_sets(tvm.target.Target(native_spec())):
        return f"The target uses {', '.join(sorted(missing))}, which this machine's CPU lacks."
    return None


def foreign_triple(host: Any) -> str | None:
    """The target's triple, if it names another architecture or operating system than ours."""
    ours = str(codegen.llvm_get_system_triple())
    triple = str(host.attrs.get("mtriple") or ours)
    (architecture, system), (our_architecture, our_system) = _platform(triple), _platform(ours)
    return triple if architecture != our_architecture or system not in (None, our_system) else None


def prepare_thread_pool() -> None:
    """Call it before any parallel loop runs: TVM sizes its pool once, and can only use less of it.

    Threads are not pinned, since workers that run side by side would all take the same cores.
    """
    os.environ.setdefault("TVM_BIND_THREADS", "0")
    os.environ["TVM_NUM_THREADS"] = str(_usable_cpus())


def use_threads(count: int) -> int:
    """Returns the number in use, which is at most one for each logical CPU."""
    prepare_thread_pool()
    tvm.get_global_func("runtime.config_threadpool")(ALL_CORES, min(count, _usable_cpus()))
    return int(tvm.runtime.num_threads())


@cache
def _usable_cpus() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _platform(triple: str) -> tuple[str, str | None]:
    architecture = triple.partition("-")[0]
    system = next((name for name in _SYSTEMS if name in triple), None)
    return _ARCHITECTURE_ALIASES.get(architecture, architecture), system


def _instruction_sets(target: Any) -> set[str]:
    features = map(str, codegen.llvm_get_cpu_features(target))
    return set(filter(_INSTRUCTION_SETS.fullmatch, features))


def _hidden_features(features: set[str]) -> list[str]:
    """The features that the CPU model has but this machine lacks.

    LLVM goes by the model, but a virtual machine may switch off AVX-512 or AMX.
    """
    flags = _cpu_flags()
    vector = (name for name in features if re.match(r"avx(?!10)|amx", name))
    return sorted(name for name in vector if flags and name.replace("-", "") not in flags)


@cache
def _cpu_flags() -> set[str]:
    """Linux's names for an x86 CPU's features, without underscores. Empty elsewhere."""
    info = Path("/proc/cpuinfo")
    line = re.search(r"^flags\s*:(.*)", info.read_text(), re.M) if info.exists() else None
    return set(line[1].replace("_", "").split()) if line else set()
