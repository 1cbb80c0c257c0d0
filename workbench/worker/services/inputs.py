"""Handlers for the source editor and the Builder."""

import tempfile
from pathlib import Path

from workbench.compilers.abilities.composing import Composing
from workbench.model import wording
from workbench.model.builder.blueprint import BlueprintPreview
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.protocol import inputs
from workbench.storage import scratch
from workbench.worker.session import WorkerSession, handle


@handle.register
def _print_input(request: inputs.PrintInput, session: WorkerSession) -> str:
    module = session.load(request.project)[0]
    with tempfile.TemporaryDirectory(dir=scratch.folder()) as folder:
        printed = Path(folder, "module.py")
        session.bare_compiler(request.project).save(module, printed)
        if (size := printed.stat().st_size) > request.limit:
            raise UserError(
                f"With its constants, the module prints as {wording.size(size)}. "
                f"The editor takes up to {wording.size(request.limit)}."
            )
        return printed.read_text(encoding="utf-8")


@handle.register
def _list_operators(request: inputs.ListOperators, session: WorkerSession) -> dict[str, str]:
    return session.bare_compiler(Project()).ability(Composing).operators()


@handle.register
def _preview(request: inputs.PreviewBlueprint, session: WorkerSession) -> BlueprintPreview:
    return session.bare_compiler(Project()).ability(Composing).preview(request.root)
