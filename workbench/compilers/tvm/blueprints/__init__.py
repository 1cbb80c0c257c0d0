"""The Builder's blueprints through TVM's IRBuilder.

A blueprint is written out as an IRBuilder program, and that one program both builds the module
and is exported, so the two cannot differ. No text of the blueprint is copied into it: `terms`
reads each field against a closed grammar, and writes it anew.
"""

import traceback
from typing import Any

import tvm

from workbench.compilers.abilities.composing import Composing
from workbench.compilers.interface import explain
from workbench.compilers.tvm.blueprints import terms
from workbench.compilers.tvm.blueprints.writer import BlueprintError, BlueprintWriter
from workbench.model.builder import blueprint, scopes
from workbench.model.builder.blueprint import BlueprintNode, BlueprintPreview
from workbench.model.errors import UserError

_FILE = "<blueprint>"


class TvmComposing(Composing):
    """The Composing implementation for TVM, on its IRBuilder."""

    def operators(self) -> dict[str, str]:
        return terms.operators()

    def preview(self, root: BlueprintNode) -> BlueprintPreview:
        try:
            module, program = _build(root)
        except BlueprintError as fault:
            return BlueprintPreview(fault=str(fault), place=fault.place)
        return BlueprintPreview(str(module.script()), program)


def load(root: BlueprintNode) -> Any:
    try:
        return _build(root)[0]
    except BlueprintError as fault:
        nodes = blueprint.lineage(root, fault.place)
        names = (f"{scopes.SPECS[n.kind].title} {scopes.summary(n)[:60]}".strip() for n in nodes)
        raise UserError(f"In the Builder, at {' › '.join(names)}: {fault}") from None


def _build(root: BlueprintNode) -> tuple[Any, str]:
    writer = BlueprintWriter(root)
    made: dict[str, Any] = {}
    try:
        exec(compile(writer.program, _FILE, "exec"), made)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == _FILE]
        raise BlueprintError(
            explain(error), writer.place_of(lines[-1] if lines else None)
        ) from None
    module = made["mod"]
    for index, node in enumerate(root.children):
        if node.kind == "prim_func":
            try:
                tvm.s_tir.analysis.verify_well_formed(module[node.get("name")])
            except Exception as error:
                raise BlueprintError(explain(error), (index,)) from None
    return module, writer.program
