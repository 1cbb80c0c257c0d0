import pytest
from msgspec.structs import replace

from tests import faults, models
from workbench.analysis.diagnosis.procedure import Procedure
from workbench.analysis.experiments.lab import Lab
from workbench.model.pipeline_text import parse_pipeline
from workbench.model.project import Checks, Limits


@pytest.fixture
def lab(worker):
    return Lab(worker)


@pytest.fixture
def planted(lab, project_of):
    """Call it with pipeline text that may name planted passes. Other keywords are Checks."""

    def make(pipeline, module=models.MLP, plugins=(faults.PLANTED,), target="llvm", **checks):
        project = replace(
            project_of(module=module, target=target),
            plugins=plugins,
            checks=Checks(**checks),
            limits=Limits(megabytes=2000),
        )
        return replace(project, pipeline=parse_pipeline(pipeline, lab.catalogue(project)))

    return make


@pytest.fixture
def locate(lab, planted):
    """Takes what `planted` does, and gives the diagnosis before reduction."""
    return lambda *given, **named: Procedure(lab, planted(*given, **named)).locate()


@pytest.fixture
def diagnose(lab):
    """Call it with a project to get its whole diagnosis."""

    def whole(project, reproducer=False):
        procedure = Procedure(lab, project)
        return procedure.reduce(procedure.locate(), reproducer)

    return whole
