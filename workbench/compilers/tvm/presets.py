"""TVM's stock pipelines as editable steps.

They build their Sequential inside a module pass, by target and config. So each is called on an
empty module, and the Sequential is caught as it is about to run.
"""

from typing import Any
from unittest.mock import patch

import tvm
from tvm import relax, tirx

from workbench.compilers import slots
from workbench.compilers.interface import explain
from workbench.compilers.tvm import contexts
from workbench.compilers.tvm.provenance import Provenance
from workbench.model.catalogue import Preset
from workbench.model.errors import UserError
from workbench.model.pipeline import Steps
from workbench.model.project import Context

PRESETS = (
    Preset("default", "The target's default pipeline, with fusion; tir if there is no Relax"),
    Preset("zero", "Legalize, fold constants and fuse"),
    Preset("build", "What tvm.compile runs on Relax: lowering, without fusion"),
    Preset("tir", "Bind the target and lower TIR, up to the host and device fork"),
)


def expand(name: str, module: Any, context: Context) -> Steps:
    names = [preset.name for preset in PRESETS]
    if name not in names:
        raise UserError(f"There is no preset called {name}. Choose from {', '.join(names)}.")
    if name == "default" and module is not None and not has_relax(module):
        name = "tir"
    provenance = Provenance()
    caught: list[Any] = []

    def catch(sequential: Any, module: Any) -> Any:
        caught.extend(sequential.passes)
        return module

    target = contexts.target(context.target)
    with (
        contexts.pass_context(context),
        target,
        provenance.watching(),
        patch.object(tvm.transform.Sequential, "__call__", catch, create=True),
    ):
        try:
            if name == "tir":
                caught.append(tirx.transform.BindTarget(target))
            _stock(name, target)(tvm.IRModule())
        except Exception as error:
            raise UserError(f"TVM has no {name} pipeline here. {explain(error)}") from None
    steps = tuple(map(provenance.step, caught))
    return slots.around(steps, "relax.transform.FuseOps", "relax.transform.FuseTIR")


def has_relax(module: Any) -> bool:
    return any(isinstance(function, relax.Function) for function in module.functions.values())


def _stock(name: str, target: Any) -> Any:
    if name == "default":
        return relax.get_default_pipeline(target)
    if name == "tir":
        return tirx.get_default_tir_pipeline(target)[0]
    return relax.get_pipeline("default_build" if name == "build" else name)
