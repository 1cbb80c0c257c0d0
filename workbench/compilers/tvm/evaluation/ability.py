"""TVM behind the Evaluation interface. `onnx` is imported late, to keep the start short."""

import secrets
from collections.abc import Collection
from pathlib import Path
from typing import Any

import tvm
import tvm_ffi

from workbench.compilers.abilities.evaluation import (
    Evaluation,
    ModelNames,
    ParameterSpec,
    Program,
    ReferenceRuntime,
    ResultSpec,
    Sizes,
)
from workbench.compilers.checks import reproducer
from workbench.compilers.export.embedding import source_of
from workbench.compilers.interface import Compiler, Module
from workbench.compilers.tvm import verifier
from workbench.compilers.tvm.evaluation import integers, lowering, parameters, threads, widening
from workbench.compilers.tvm.export import script
from workbench.compilers.tvm.export.loading import embedding
from workbench.model.project import Input, Project

_MAX_READABLE_BYTES = 2_000_000
"""A module whose JSON is longer goes into a reproducer compressed."""


class TvmEvaluation(Evaluation):
    """The Evaluation implementation for TVM."""

    lowering = (
        *lowering.RELAX_LOWERING,
        *lowering.GPU_LOWERING,
        *lowering.LAUNCH_LOWERING,
        *lowering.TIR_LOWERING,
        *lowering.HOST_LOWERING,
    )

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler

    def entries(self, module: Module) -> list[str]:
        return list(parameters.entries(module))

    def parameters(self, module: Module, entry: str, sizes: Sizes) -> list[ParameterSpec] | None:
        return parameters.Signature(parameters.entries(module)[entry], sizes).specs()

    def constrained(self, module: Module, entry: str, sizes: Sizes) -> list[ParameterSpec] | None:
        return integers.constrained(module, entry, sizes)

    def build(self, module: Module) -> Program:
        return lowering.build(module)

    def results(self, module: Module, entry: str) -> list[ResultSpec] | None:
        return parameters.results(parameters.entries(module)[entry])

    def model_names(self, source: Input) -> ModelNames:
        if not _is_onnx(source):
            return ModelNames()
        from workbench.compilers.tvm.evaluation import onnx_references

        return onnx_references.names(Path(source.path))

    def frozen_inputs(self, source: Input, names: Collection[str]) -> dict[str, Any]:
        if not _is_onnx(source):
            return {}
        from workbench.compilers.tvm.evaluation import onnx_references

        return onnx_references.initializers(Path(source.path), names)

    def runtimes(self, source: Input, module: Module) -> list[ReferenceRuntime]:
        if not _is_onnx(source):
            return []
        from workbench.compilers.tvm.evaluation import onnx_references

        return onnx_references.runtimes(Path(source.path))

    def has_16_bit_sums(self, module: Module) -> bool:
        return widening.has_16_bit_sums(module)

    def build_widened(self, module: Module) -> Program:
        return widening.build_widened(module)

    def calls(self, module: Module) -> dict[str, tuple[str, ...]]:
        def callees(function: Any) -> tuple[str, ...]:
            found: list[Any] = []
            tvm_ffi.structural_walk(function, (tvm.ir.GlobalVar, found.append))
            return tuple(dict.fromkeys(str(var.name_hint) for var in found))

        return {str(var.name_hint): callees(f) for var, f in module.functions.items()}

    def extract(self, module: Module, functions: Collection[str], folder: Path) -> Input:
        part = module.clone()
        for var in module.get_global_vars():
            if var.name_hint not in functions:
                del part[var]
        file = folder / f"{secrets.token_hex(6)}.json"
        file.write_text(tvm.ir.save_json(part), encoding="utf-8")
        return Input(str(file))

    def definitions(self, project: Project, module: Module, builds: bool) -> str:
        copied = [verifier, *([threads, lowering] if builds else [])]
        own = script.definitions(project, self._compiler.describe(), _loader(module))
        return "\n".join([own, *map(source_of, copied)])


def _is_onnx(source: Input) -> bool:
    return (source.file or "").lower().endswith(".onnx")


def _loader(module: Any) -> str:
    """The script holds the module itself, so that it needs no file and no importer."""
    text = tvm.ir.save_json(module)
    if len(text) <= _MAX_READABLE_BYTES:
        return embedding(module)
    return (
        f"def load():\n    return tvm.ir.load_json({reproducer.packed(text.encode())}.decode())\n"
    )
