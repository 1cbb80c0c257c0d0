import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.strategies import projects
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, SequentialStep, anonymous, walk
from workbench.model.project import Context, Input, Limits, Project, StockPipeline
from workbench.storage import project_file

STORED = Path(__file__).parents[1].resolve() / "data" / "project-v1.pwb"
TEXT = STORED.read_text(encoding="utf-8")


def plain(project):
    steps, instruments = anonymous(project.pipeline), anonymous(project.instruments)
    return replace(project, pipeline=steps, instruments=instruments)


def stored(folder, text=TEXT):
    path = folder / "p.pwb"
    path.write_bytes(text.encode())
    return path


def test_version_1_still_loads():
    off = Call("relax.transform.DeadCodeElimination", enabled=False)
    assert plain(project_file.load(STORED)) == plain(
        Project(
            Input(str(STORED.parent / "models" / "encoder.onnx"), {"ids": (1, 32)}),
            (
                Call("relax.transform.FuseOps", {"fuse_opt_level": "2"}),
                SequentialStep("tidy", 1, ("FoldConstant",), steps=(off,)),
            ),
            Context("cuda", 3, ("FuseTIR",), ("tidy",), {"tirx.disable_vectorize": True}),
            (Call("instrument.DumpIR", {"directory": f"path({str(STORED.parent / 'dumps')!r})"}),),
            Limits(60, 4000),
        )
    )


def test_version_2_loads_and_is_saved_as_it_was(tmp_path):
    text = STORED.with_name("project-v2.pwb").read_text(encoding="utf-8")
    project = project_file.load(path := stored(tmp_path, text))
    steps = anonymous((Call("relax.transform.LegalizeOps"), Call("relax.transform.FuseOps")))
    assert project.preset == StockPipeline("zero", "llvm", steps, {"tirx.disable_vectorize": True})
    assert (anonymous(project.pipeline), project.context) == (steps[:1], Context("cuda", threads=2))
    project_file.save(project, path)
    assert path.read_bytes() == text.encode()


def test_saving_an_unchanged_project_changes_no_byte(tmp_path):
    path = stored(tmp_path)
    project_file.save(project_file.load(path), path)
    assert path.read_bytes() == TEXT.encode()


@given(st.data())
def test_any_project_comes_back(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "any.pwb"
    project = data.draw(projects(path.parent))
    project_file.save(project, path)
    assert plain(project_file.load(path)) == plain(project)


def test_a_folder_can_be_moved(tmp_path):
    (tmp_path / "old").mkdir()
    project_file.save(Project(Input(str(tmp_path / "old" / "m.py"))), tmp_path / "old" / "p.pwb")
    moved = shutil.move(tmp_path / "old", tmp_path / "déplacé")
    assert project_file.load(moved / "p.pwb").input.path == str(moved / "m.py")


def test_a_file_from_windows_reads_the_same(tmp_path):
    clean = project_file.load(stored(tmp_path))
    text = "\ufeff" + TEXT.replace("\n", "\r\n").replace("models/", "models\\\\")
    assert plain(project_file.load(stored(tmp_path, text))) == plain(clean)


def test_steps_get_ids_of_their_own_whatever_the_file_says(tmp_path):
    project = project_file.load(stored(tmp_path, TEXT.replace('"is":', '"uid": "same", "is":')))
    assert len({step.uid for _, step in walk(project.pipeline + project.instruments)}) == 4


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        ('"cuda",', '"cuda"', "line 39, column 5"),
        ('"version": 1', '"version": 3', "Upgrade"),
        ('"version": 1', '"version": "1"', '"version" must be'),
        ("pass-workbench-project", "other", "not a Pass Workbench project"),
        ('"opt_level": 3', '"opt_level": "high"', "$.context.opt_level"),
        ('"enabled"', '"enable"', "`enable` - at `$.pipeline[1].steps[0]`"),
        ('"2"', '"1 + 1"', "argument fuse_opt_level of step [0]"),
        ("fuse_opt_level", "x=1, y", "no parameter name"),
        ("true", "[" * 100_000, "too deep"),
        ("true", "9" * 30, "number"),
        ("cuda", "\\ud800", "Unicode surrogate"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_or_newer_file_is_explained_and_never_replaced(tmp_path, old, new, place):
    path = stored(tmp_path, text := TEXT.replace(old, new))
    with pytest.raises(UserError, match=re.escape(place)):
        project_file.load(path)
    with pytest.raises(UserError, match="left as it is"):
        project_file.save(Project(), path)
    assert path.read_bytes() == text.encode()


@given(st.integers(0, len(TEXT) - 2), st.integers(0, 30), st.text('{}[]",:0a-\\', max_size=2))
def test_any_damage_gives_a_message_or_a_project_that_saves(tmp_path_factory, at, cut, patch):
    path = stored(tmp_path_factory.getbasetemp(), TEXT[:at] + patch + TEXT[at + cut :])
    try:
        project = project_file.load(path)
    except UserError as error:
        assert str(path) in str(error)
    else:
        project_file.save(project, path)
        assert plain(project_file.load(path)) == plain(project)
