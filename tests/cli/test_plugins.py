import json
import shutil
from pathlib import Path

import pytest
import tvm

BACKEND = Path(__file__).parents[1] / "data" / "plugins" / "backend.py"
FAILING = """import tvm
from workbench.fusion import pre_fusion

class Refused(Exception):
    pass

@tvm.transform.module_pass(opt_level=0)
def picky(mod, ctx):
    print("looking")
    raise Refused("not this one")

pre_fusion.register(picky)
"""


@pytest.fixture(autouse=True)
def plugins(tmp_path):
    shutil.copy(BACKEND, tmp_path)
    (tmp_path / "failing.py").write_text(FAILING)
    (tmp_path / "broken.py").write_text("import absent_library\n")


def test_passes_lists_a_plugins_own(cli):
    status, out, _ = cli("passes", "--plugin", "backend.py", "--json")
    assert status == 0 and "backend.Stamp" in {entry["id"] for entry in json.loads(out)}


def test_a_saved_project_keeps_its_plugin(cli):
    steps = ("--pipeline", "Stamp(7), tag_module", "--instrument", "Veto('tag_module')")
    cli("run", "module.py", "--plugin", "backend.py", *steps, "--save-project", "p.pwb")
    assert json.loads(Path("p.pwb").read_text())["plugins"] == ["backend.py"]
    assert cli("run", "p.pwb", "-o", "out.json")[0] == 0
    assert dict(tvm.ir.load_json(Path("out.json").read_text()).attrs) == {"stamp": 7}


def test_a_failure_in_a_slot_names_the_pass_the_error_and_the_line(cli):
    arguments = ("--plugin", "failing.py", "--pipeline", "PreFusion", "--json")
    status, out, err = cli("run", "module.py", *arguments)
    assert (status, json.loads(out)["status"]) == (1, "error")
    assert "raised an error in picky.\nRefused: not this one" in err
    assert "failing.py, line 10" in err and "looking" in err


def test_a_broken_plugin_is_reported_and_the_rest_runs(cli):
    both = ("--plugin", "broken.py", "--plugin", "backend.py")
    status, _, err = cli("run", "module.py", *both, "--pipeline", "Stamp(1)")
    assert status == 0 and "absent_library" in err


def test_an_absent_plugin_is_refused(cli):
    status, _, err = cli("run", "module.py", "--plugin", "nope.py", "--pipeline", "FuseOps")
    assert status == 2 and "nope.py" in err
