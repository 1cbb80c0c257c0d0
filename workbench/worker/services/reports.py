"""Handlers for bug reports."""

from pathlib import Path

from workbench.compilers.abilities.anonymizing import Anonymizing
from workbench.protocol.reports import Anonymize, PublicModule
from workbench.worker.session import WorkerSession, handle


@handle.register
def _anonymize(request: Anonymize, session: WorkerSession) -> PublicModule:
    anonymizing = session.compiler(request.project).ability(Anonymizing)
    return anonymizing.anonymize(session.load(request.project)[0], Path(request.folder))
