import pytest
from msgspec.structs import replace

from tests import faults, models
from workbench.api.diagnosis.diagnoser import Diagnoser
from workbench.model.pipeline_text import parse_pipeline
from workbench.model.project import Checks, Limits


@pytest.fixture
def planted(jobs, project_of):
    """Call it with pipeline text that may name planted passes. Other keywords are Checks."""

    def make(pipeline, module=models.MLP, plugins=(faults.PLANTED,), target="llvm", **checks):
        project = replace(
            project_of(module=module, target=target),
            plugins=plugins,
            checks=Checks(**checks),
            limits=Limits(megabytes=2000),
        )
        return replace(project, pipeline=parse_pipeline(pipeline, jobs.catalogue(project)))

    return make


@pytest.fixture
def locate(jobs, planted):
    """Takes what `planted` does, and gives the diagnosis before reduction."""
    return lambda *given, **named: Diagnoser(jobs, planted(*given, **named)).locate()


@pytest.fixture
def diagnose(jobs):
    """Call it with a project to get its whole diagnosis."""

    def whole(project, reproducer=False):
        diagnoser = Diagnoser(jobs, project)
        return diagnoser.reduce(diagnoser.locate(), reproducer)

    return whole
