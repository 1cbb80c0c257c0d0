"""A saved project's stock pipeline follows --target, --config and its input."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests import models
from workbench.model.pipeline import Call, anonymous
from workbench.storage import project_file, run_file

KERNEL = """
@T.prim_func(s_tir=True)
def main(A: T.Buffer((4,), "float32")):
    for i in T.vectorized(4):
        A[i] = A[i] * T.float32(2)
"""
NO_VECTORS = ("--config", "tirx.disable_vectorize=true")
MINE = Call("relax.transform.Normalize")


@pytest.fixture
def saved(cli):
    """Call it with the arguments of `run` to get the project that was run, and the messages."""

    def run(*arguments, to="out.pwb"):
        status, _, err = cli("run", *arguments, "--save-project", to)
        assert status == 0, err
        return project_file.load(Path(to)), err

    return run


def as_format_1(name):
    document = json.loads(Path(name).read_text())
    del document["preset"]
    Path(name).write_text(json.dumps(document | {"version": 1}))


@pytest.mark.parametrize("old_format", [False, True])
def test_a_stock_pipeline_follows_the_config(cli, saved, tmp_path, old_format):
    models.written(tmp_path, KERNEL)
    saved("module.py", "-o", "before.py", to="p.pwb")
    if old_format:
        as_format_1("p.pwb")
    assert saved("p.pwb")[1] == ""
    _, err = saved("p.pwb", *NO_VECTORS, "-o", "after.py")
    assert "now the default preset" in err
    assert "Broadcast" in Path("before.py").read_text()
    assert "Broadcast" not in Path("after.py").read_text()


@pytest.mark.parametrize("old_format", [False, True])
def test_an_edited_pipeline_warns_and_merges_on_request(saved, old_format):
    project, _ = saved("module.py", to="p.pwb")
    for_cuda = anonymous(saved("module.py", "--target", "cuda")[0].pipeline)
    assert anonymous(saved("p.pwb", "--target", "cuda")[0].pipeline) == for_cuda

    edited = (MINE, *project.pipeline)
    project_file.save(replace(project, pipeline=edited), Path("p.pwb"))
    if old_format:
        as_format_1("p.pwb")
    kept, err = saved("p.pwb", "--target", "cuda", to="kept.pwb")
    assert anonymous(kept.pipeline) == anonymous(edited)
    assert "made for the target llvm" in err and "--update-preset" in err
    merged, _ = saved("kept.pwb", "--update-preset")
    assert anonymous(merged.pipeline) == (*anonymous((MINE,)), *for_cuda)
    assert saved("out.pwb", to="again.pwb")[1] == ""


def test_a_format_1_project_saved_for_another_target_is_pointed_out(saved):
    project, _ = saved("module.py")
    stale = replace(project, preset=None, context=replace(project.context, target="cuda"))
    project_file.save(stale, Path("p.pwb"))
    kept, err = saved("p.pwb")
    assert anonymous(kept.pipeline) == anonymous(stale.pipeline) and "for the target llvm" in err


def test_the_default_follows_the_kind_of_input(saved, tmp_path):
    saved("module.py", to="p.pwb")
    models.written(tmp_path, KERNEL)
    assert saved("p.pwb")[0].pipeline[0].id == "tirx.transform.BindTarget"


def test_a_pipeline_of_ones_own_has_no_preset_and_nor_has_a_run_file(saved):
    assert saved("module.py", "--preset", "zero", "--save-run", "r.pwbrun", to="p.pwb")[0].preset
    assert run_file.load(Path("r.pwbrun")).project.preset is None
    assert saved("p.pwb", "--pipeline", "LegalizeOps")[0].preset is None
