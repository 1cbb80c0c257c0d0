import json
from pathlib import Path

import numpy as np
import pytest

from tests import faults, models


def test_a_fault_is_reported_with_its_step_and_its_files(cli, tmp_path):
    models.written(tmp_path, models.RAISES[0])
    pipeline = "Normalize, Sequential(CanonicalizeBindings, CombineParallelMatmul)"
    options = ("--reproducer", "r.py", "--report", "r.md", "--json")
    status, out, _ = cli("diagnose", "module.py", "--pipeline", pipeline, *options)
    found, culprit = json.loads(out), "relax.transform.CombineParallelMatmul"
    assert (status, found["kind"], found["culprit"], found["step"]) == (1, "error", culprit, [1, 1])
    assert (found["minimal"], found["minimal_pipeline"]) == ([culprit], culprit)
    assert Path("r.py").read_text().strip() in Path("r.md").read_text()


def test_no_fault_is_status_0_and_writes_no_reproducer(cli):
    options = ("--pipeline", "FoldConstant, LegalizeOps", "--reproducer", "r.py", "--json")
    status, out, _ = cli("diagnose", "module.py", *options)
    found = json.loads(out)
    assert (status, found["kind"], found["culprit"], found["minimal"]) == (0, "none", None, [])
    assert [item["step"] for item in found["not_checked"]] == [[1]]
    assert not Path("r.py").exists()


def test_a_result_that_was_not_checked_is_status_3(cli):
    call = 'R.call_pure_packed("no.such.function", x, ty_args=R.Tensor((4,), "float32"))'
    models.written(Path(), faults.relax_module('x: R.Tensor((4,), "float32")', f"return {call}"))
    status, out, _ = cli("diagnose", "module.py", "--plugin", faults.PLANTED, "--pipeline", "Mark")
    assert status == 3 and "Not checked: Mark (step 1)" in out


def test_a_result_that_cannot_be_built_is_status_1(cli):
    options = ("--plugin", faults.PLANTED, "--pipeline", "Obscure", "--no-reduce")
    status, out, _ = cli("diagnose", "module.py", *options)
    assert status == 1 and out.startswith("Code generation raises an error.")
    assert "Traceback (most recent call last)" in out


def test_tolerances_and_inputs_are_taken(cli):
    drifting = ("diagnose", "module.py", "--plugin", faults.PLANTED, "--pipeline", "Drift")
    assert cli(*drifting, "--no-reduce")[0] == 1
    assert cli(*drifting, "--rtol", "0.01")[0] == 0
    np.savez("zeros.npz", x=np.zeros((2, 4)))
    assert cli(*drifting, "--inputs", "zeros.npz")[0] == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--inputs", "absent.npz"), "Cannot read absent.npz"),
        (("--inputs", "module.py"), "numpy.savez"),
        (("--size", "n"), "such as n=32"),
        (("--rtol", "inf"), "finite"),
        (("--reproducer", "no/r.py"), "no folder"),
        (("--reproducer", "module.py"), "another name"),
        (("--reproducer", "r.py", "--report", "r.py"), "different names"),
    ],
)
def test_a_mistake_is_status_2(cli, options, words):
    status, out, err = cli("diagnose", "module.py", "--pipeline", "FoldConstant", *options)
    assert (status, out) == (2, "") and words in err


def test_worth_times_each_variant(cli):
    options = ("--preset", "zero", "--without", "FuseOps", "--rounds", "1", "--json")
    status, out, _ = cli("worth", "module.py", *options)
    whole, unfused = json.loads(out)
    assert (status, whole["off"], unfused["off"]) == (0, None, "relax.transform.FuseOps")
    assert whole["kernel_calls"] < unfused["kernel_calls"]
    assert "Did you mean FuseOps" in cli("worth", "module.py", "--without", "FuseOp")[2]
