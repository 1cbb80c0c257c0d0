import json
from pathlib import Path

from tests import faults


def test_a_checked_library_is_written(cli, tmp_path):
    status, out, _ = cli("build", "module.py", "-o", "m.so", "--target", "native", "--json")
    result = json.loads(out)
    assert (status, result["status"], result["failure"]) == (0, "ok", None)
    assert result["library"] == str(tmp_path / "m.so") and Path("m.so").exists()
    assert result["check"].keys() == {"outcome", "against", "message"}
    assert result["check"]["outcome"] == "agrees"


def test_a_miscompile_exits_with_1_from_build_and_from_worth(cli):
    wrong = ("module.py", "--plugin", faults.PLANTED, "--pipeline", "AddToSubtract")
    status, out, _ = cli("build", *wrong, "-o", "m.so")
    assert status == 1 and "no library was written" in out and not Path("m.so").exists()
    status, out, _ = cli("worth", *wrong, "--json")
    assert status == 1 and json.loads(out)[0].keys() == {"off", "step", "error", "check"}


def test_a_library_does_not_replace_the_input(cli):
    Path("link.so").symlink_to("module.py")
    status, _, err = cli("build", "module.py", "-o", "link.so")
    assert status == 2 and "is an input" in err
