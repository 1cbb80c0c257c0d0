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
from workbench.compilers.tvm.blueprints.writer import Fault, Writer
from workbench.model.builder import blueprint, scopes
from workbench.model.builder.blueprint import Node, Preview
from workbench.model.errors import UserError

_FILE = "<blueprint>"


class TvmComposing(Composing):
    def operators(self) -> dict[str, str]:
        return terms.operators()

    def preview(self, root: Node) -> Preview:
        try:
            module, program = _build(root)
        except Fault as fault:
            return Preview(fault=str(fault), place=fault.place)
        return Preview(str(module.script()), program)


def load(root: Node) -> Any:
    try:
        return _build(root)[0]
    except Fault as fault:
        nodes = blueprint.lineage(root, fault.place)
        names = (f"{scopes.SPECS[n.kind].title} {scopes.summary(n)[:60]}".strip() for n in nodes)
        raise UserError(f"In the Builder, at {' › '.join(names)}: {fault}") from None


def _build(root: Node) -> tuple[Any, str]:
    writer = Writer(root)
    made: dict[str, Any] = {}
    try:
        exec(compile(writer.program, _FILE, "exec"), made)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == _FILE]
        raise Fault(explain(error), writer.place_of(lines[-1] if lines else None)) from None
    module = made["mod"]
    for index, node in enumerate(root.children):
        if node.kind == "prim_func":
            try:
                tvm.s_tir.analysis.verify_well_formed(module[node.get("name")])
            except Exception as error:
                raise Fault(explain(error), (index,)) from None
    return module, writer.program
