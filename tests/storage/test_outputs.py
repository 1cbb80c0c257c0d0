import os
import shutil
from pathlib import Path

import pytest

from workbench.model.catalogue import Catalogue, Plugin
from workbench.model.errors import UserError
from workbench.model.ir import InputSummary
from workbench.model.pipeline import Call
from workbench.model.project import Checks, Input, Project
from workbench.storage.outputs import check_outputs, files_read

DATA = Path(__file__).parents[1] / "data"
KINDS = ("project", "run", "module", "trace", "other")


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_kept_under_any_name(link):
    Path("layers.py").write_text("N = 4")
    link("layers.py", "alias.py")
    Path("here").symlink_to(".")
    for name in ("layers.py", "alias.py", "here/layers.py"):
        with pytest.raises(UserError, match="is an input"):
            check_outputs([(Path(name), "module")], reads=[Path("layers.py").absolute()])
    check_outputs([(Path("layers.py"), "module"), (None, "run")], reads=["absent.py", "a\0"])


def test_two_outputs_cannot_share_a_file_that_is_not_there_yet():
    Path("alias.pwb").symlink_to("out.pwb")
    with pytest.raises(UserError, match="Two outputs"):
        check_outputs([(Path("out.pwb"), "project"), (Path("alias.pwb"), "other")])


@pytest.mark.parametrize(
    ("stored", "name", "replaced_by"),
    [
        ("project-v1.pwb", "p.pwb", ["project"]),
        ("project-v1.pwb", "p.json", []),
        ("run-v1.pwbrun", "r.PWBRUN", ["run"]),
        ("run-v1.pwbrun", "r.html", []),
        ("inputs/save-json.json", "m.json", ["module"]),
        ("inputs/printed.py", "m.py", ["module"]),
        ("inputs/printed.py", "report.md", ["module", "trace", "other"]),
        ("inputs/printed.py", "m.onnx", []),
        ("traces/matmul.trace.json", "t.json", ["trace"]),
        ("traces/matmul-db/database_workload.json", "database_workload.json", []),
    ],
)
def test_a_file_is_replaced_only_by_its_own_kind(stored, name, replaced_by):
    shutil.copy(DATA / stored, name)
    allowed = []
    for kind in KINDS:
        try:
            check_outputs([(Path(name), kind)])
            allowed.append(kind)
        except UserError as error:
            assert name in str(error)
    assert allowed == replaced_by


def test_a_run_of_a_newer_release_is_kept():
    data = bytearray((DATA / "run-v1.pwbrun").read_bytes())
    data[63] = 99
    Path("r.pwbrun").write_bytes(data)
    with pytest.raises(UserError, match="newer release"):
        check_outputs([(Path("r.pwbrun"), "run")])


def test_all_that_a_project_reads_is_listed():
    Path("db").mkdir()
    project = Project(
        Input("m.py"),
        (Call("a", {"trace": "path('t.json')"}), Call("b", {"database": "path('db')"})),
        plugins=("plugin.py",),
        checks=Checks("in.npz"),
    )
    catalogue = Catalogue(
        plugins=(Plugin("plugin", ("plugin.py", "helper.py"), reads=("table.csv",)),)
    )
    found = files_read(project, InputSummary(1, reads=("weights.bin",)), catalogue)
    assert set(map(Path.as_posix, found)) == {
        *("m.py", "t.json", "plugin.py", "helper.py", "in.npz", "weights.bin"),
        *("table.csv", "db", "db/database_workload.json", "db/database_tuning_record.json"),
    }
    assert files_read(Project(Input("m.py", text="an edited copy"))) == []
