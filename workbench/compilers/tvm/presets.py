"""TVM's stock pipelines as editable steps.

They build their Sequential inside a module pass, by target and config. So each is called on an
empty module, and the Sequential is caught as it is about to run.
"""

from contextlib import suppress
from typing import Any, NamedTuple
from unittest.mock import patch

import tvm
from tvm import relax, tirx

from workbench.compilers import slots
from workbench.compilers.interface import explain
from workbench.compilers.tvm import contexts
from workbench.compilers.tvm.provenance import PassProvenance
from workbench.model.catalogue import Preset, label_of
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, Steps
from workbench.model.project import Context

PRESETS = (
    Preset("default", "The target's default pipeline, with fusion; tir if there is no Relax"),
    Preset("zero", "Legalize, fold constants and fuse"),
    Preset("build", "What tvm.compile runs on Relax: lowering, without fusion"),
    Preset(
        "tir", "Bind the target and lower TIR, until host and device code are lowered separately"
    ),
)


class StockPass(NamedTuple):
    """A real pass of one of TVM's pipelines, with the id and arguments that a step gives it."""

    id: str
    arguments: dict[str, str]
    native: Any

    @property
    def label(self) -> str:
        return label_of(self.id)


def expand(name: str, module: Any, context: Context) -> Steps:
    """The steps of one of `PRESETS`."""
    if name == "default" and module is not None and not has_relax(module):
        name = "tir"
    provenance = PassProvenance()
    steps = tuple(map(provenance.step, _capture(name, context, provenance)))
    return slots.around(steps, "relax.transform.FuseOps", "relax.transform.FuseTIR")


def stock_passes(name: str, context: Context) -> list[StockPass]:
    """The passes of a preset, of "finalize host" or of "finalize device", as TVM made them."""
    provenance = PassProvenance()

    def described(native: Any) -> StockPass:
        with suppress(UserError):
            if isinstance(step := provenance.step(native), Call):
                return StockPass(step.id, step.arguments, native)
        return StockPass(str(native.info.name), {}, native)

    return list(map(described, _capture(name, context, provenance)))


def has_relax(module: Any) -> bool:
    return any(isinstance(function, relax.Function) for function in module.functions.values())


def _capture(name: str, context: Context, provenance: PassProvenance) -> list[Any]:
    caught: list[Any] = []

    def catch(sequential: Any, module: Any) -> Any:
        caught.extend(sequential.passes)
        return module

    target = contexts.target_of(context)
    with (
        contexts.pass_context(context),
        target,
        provenance.watching(),
        patch.object(tvm.transform.Sequential, "__call__", catch, create=True),
    ):
        try:
            if name == "tir":
                caught.append(tirx.transform.BindTarget(target.with_host(contexts.host_of(target))))
            _stock(name, target)(tvm.IRModule())
        except Exception as error:
            raise UserError(f"TVM has no {name} pipeline here. {explain(error)}") from None
    return caught


def _stock(name: str, target: Any) -> Any:
    # tvm.compile uses this TIR pipeline for every target, even Adreno, which has one of its own.
    lower, finalize_host, finalize_device = tirx.get_tir_pipeline("default")
    match name:
        case "tir":
            return lower
        case "finalize host":
            return finalize_host()
        case "finalize device":
            return finalize_device()
        case "zero":
            return relax.get_pipeline("zero")
        case "default":
            # A target with no pipeline of its own, such as c, gets the one that tvm.compile runs.
            with suppress(ValueError):
                return relax.get_default_pipeline(target)
    return relax.get_pipeline("default_build")
