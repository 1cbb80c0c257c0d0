import json

import pytest

from tests import faults


def test_a_profile_is_reported_saved_shown_and_compared(cli):
    status, out, _ = cli("profile", "module.py", "--save-run", "a.pwbrun", "--json")
    result = json.loads(out)
    assert (status, result["status"], result["check"]["outcome"]) == (0, "ok", "agrees")
    assert result["latency"].keys() == {"median", "low", "high"}
    kernels = result["kernels"]
    assert kernels == sorted(kernels, key=lambda kernel: -kernel["seconds"])
    assert sum(kernel["share"] for kernel in kernels) == pytest.approx(1)
    assert kernels[0].keys() >= {"name", "calls", "seconds", "share", "flops", "bytes"}
    assert "Peak memory" in cli("show", "a.pwbrun")[1]
    status, out, _ = cli("profile", "module.py", "--pipeline", "", "--baseline", "a.pwbrun")
    assert status == 0 and "in the baseline" in out


def test_a_miscompile_is_not_timed(cli):
    wrong = ("module.py", "--plugin", faults.PLANTED, "--pipeline", "AddToSubtract")
    status, out, _ = cli("profile", *wrong, "--json", "--save-run", "a.pwbrun")
    result = json.loads(out)
    assert (status, result["check"]["outcome"]) == (1, "differs")
    assert (result["latency"], result["kernels"]) == (None, [])
    status, _, err = cli("profile", "module.py", "--baseline", "a.pwbrun")
    assert status == 2 and "has no profile" in err
