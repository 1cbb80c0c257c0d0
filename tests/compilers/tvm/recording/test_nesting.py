"""Every way of making a pipeline accepts 32 nested Sequentials, and no more."""

import pytest
import tvm
from msgspec.structs import replace
from tvm.relax import transform

from tests import plain
from workbench.model import edits, recording
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, SequentialStep, depth, walk
from workbench.model.pipeline_text import parse_pipeline
from workbench.model.project import Project
from workbench.notebook import Recorder
from workbench.protocol.runs import WriteScript
from workbench.storage import project_file, run_file

PASS = "relax.transform.LegalizeOps"


def nested(levels, *innermost):
    steps = innermost
    for _ in range(levels):
        steps = (SequentialStep(steps=steps),)
    return steps


@pytest.mark.parametrize("inside", ["", "LegalizeOps", "FuseOps(fuse_opt_level=1)"])
@pytest.mark.parametrize(
    ("opening", "closing"), [("Sequential(", ")"), ("off(Sequential([", "]))")]
)
def test_text(opening, closing, inside, catalogue):
    assert depth(parse_pipeline(opening * 32 + inside + closing * 32, catalogue)) == 32
    with pytest.raises(UserError, match="nest at most 32"):
        parse_pipeline(opening * 33 + inside + closing * 33, catalogue)


@pytest.mark.parametrize("inside", [(), (Call(PASS),)])
def test_a_project_file(inside, tmp_path):
    path = tmp_path / "deep.pwb"
    path.write_text(project_file.encode(Project(pipeline=nested(32, *inside))))
    assert depth(project_file.load(path).pipeline) == 32
    path.write_text(project_file.encode(Project(pipeline=nested(33, *inside))))
    with pytest.raises(UserError, match="nest at most 32"):
        project_file.load(path)


def test_a_drag():
    innermost, call, empty = SequentialStep(), Call(PASS), SequentialStep()
    steps, place = (*nested(31, innermost), call, empty), edits.InsertionPoint(innermost.uid, 0)
    assert ((0,) * 33, call) in walk(edits.move(steps, {call.uid}, place))
    with pytest.raises(UserError, match="nest at most 32"):
        edits.move(steps, {empty.uid}, place)


@pytest.mark.parametrize("levels", [32, 33])
def test_a_recording(levels, tmp_path):
    path, module = tmp_path / "deep.pwbrun", plain.parsed()
    recorder = Recorder(path)
    with tvm.transform.PassContext(instruments=[recorder]):
        made = transform.LegalizeOps()
        for _ in range(levels):
            made = tvm.transform.Sequential([made])
        made(module)
    pipeline = run_file.load(path).project.pipeline
    *_, (_, innermost) = walk(pipeline)
    assert depth(pipeline) == 32
    assert innermost.id == PASS if levels == 32 else recording.is_unknown(innermost)


def test_32_run_and_export(project_of, run_of, module_of, worker):
    project = replace(project_of(), pipeline=nested(32, Call(PASS)))
    run = run_of(project)
    assert plain.same(module_of(run), transform.LegalizeOps()(plain.parsed()))
    script = worker.submit(WriteScript(project)).result(120)
    compile(script, "deep.py", "exec")
    assert script.count("Sequential(") >= 32
