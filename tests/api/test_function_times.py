import pytest
from msgspec.structs import replace

from tests import models
from workbench.api.function_times import time_by_function
from workbench.model.building import with_build
from workbench.model.errors import UserError
from workbench.model.pipeline_text import parse_pipeline
from workbench.model.project import Project
from workbench.model.run import Run

SLEEPS = """
import time
import tvm

@tvm.tirx.transform.prim_func_pass(opt_level=0)
class SlowOnMatmul:
    def transform_function(self, function, module, context):
        if "matmul" in function.script():
            time.sleep(0.2)
        return function
"""


@pytest.fixture
def project(tmp_path, catalogue):
    return lambda pipeline: Project(models.written(tmp_path), parse_pipeline(pipeline, catalogue))


def timed(jobs, run, label):
    span = next(s for s in run.spans if s.label == label and s.role != "foreign")
    return time_by_function(jobs, run, span)


def test_the_time_goes_to_the_function_that_took_it(jobs, project, tmp_path):
    plugin = tmp_path / "sleeps.py"
    plugin.write_text(SLEEPS)
    plain = replace(project("LegalizeOps"), plugins=(str(plugin),))
    steps = parse_pipeline("LegalizeOps, SlowOnMatmul", jobs.catalogue(plain))
    times = timed(jobs, jobs.run(replace(plain, pipeline=steps)), "SlowOnMatmul")
    seconds = {function.name: function.seconds for function in times.functions}
    assert not times.estimates and "main" not in seconds and len(seconds) > 1
    assert times.whole >= 0.2 and seconds["matmul"] >= 0.2
    assert list(seconds.values()) == sorted(seconds.values(), reverse=True)


def test_a_module_pass_gives_estimates_and_names_what_it_treats_differently(jobs, project):
    times = timed(
        jobs, jobs.run(project("LegalizeOps, DeadCodeElimination")), "DeadCodeElimination"
    )
    by_name = {function.name: function for function in times.functions}
    assert times.estimates and by_name["main"].seconds is not None
    assert by_name["matmul"].seconds is None
    assert "removes it when it is alone" in by_name["matmul"].obstacle


def test_a_pass_inside_the_build_step(jobs, project):
    run = jobs.run(with_build(project("LegalizeOps")))
    times = timed(jobs, run, "tirx.FlattenBuffer")
    assert "matmul" in [function.name for function in times.functions if function.seconds]
    with pytest.raises(UserError, match=r"in its C\+\+ code, inside Build"):
        timed(jobs, run, "tirx.ConvertSSA")


def test_says_where_it_is_not_possible(jobs, project, tmp_path):
    run = jobs.run(project("LegalizeOps, AnnotateTIROpPattern, FuseOps, FuseTIR"))
    with pytest.raises(UserError, match="only one function here, main"):
        timed(jobs, run, "LegalizeOps")
    saved = Run(run.project, spans=run.spans, file=tmp_path / "saved.pwr")
    with pytest.raises(UserError, match="holds only printed IR"):
        timed(jobs, saved, "FuseOps")
