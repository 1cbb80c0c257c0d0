"""Reducing the IR, and the reproducer and the test that come of it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.faults import relax_module
from workbench.api.diagnosis import smallest_case
from workbench.api.diagnosis.diagnoser import Diagnoser
from workbench.api.diagnosis.proof import save_script
from workbench.api.step_tests import step_test
from workbench.model.errors import UserError

X = 'x: R.Tensor((8, 48), "float32")'
WEIGHT = 'R.const(np.full((48, 48), 0.0123, "float32"))'


def layers(count, tanh_at):
    lines = []
    for n in range(count):
        lines += [f"x = R.matmul(x, {WEIGHT})", f"x = R.{'tanh' if n == tanh_at else 'sin'}(x)"]
    return "import numpy as np\n" + relax_module(X, *lines, "return x")


def plugin(folder, condition):
    path = Path(folder, "acme.py")
    path.write_text(
        "import tvm, tvm_ffi\n"
        "def unused_helper(): pass\n"
        "@tvm.transform.module_pass(opt_level=0)\n"
        "def Picky(mod, context):\n"
        "    weights = []\n"
        "    tvm_ffi.structural_walk(mod, (tvm.ir.GenericConst, weights.append))\n"
        f"    if {condition}:\n"
        "        raise ValueError('cannot take this module')\n"
        "    return mod\n"
    )
    return (str(path),)


def pytest_passes(path):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", path.name]
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        command, cwd=path.parent, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode in (0, 1), done.stdout
    return done.returncode == 0


def test_a_wrong_op_among_many_gives_a_short_script_with_no_weights(planted, diagnose):
    found = diagnose(planted("TanhToErf", layers(12, tanh_at=7)), reproducer=True)
    assert (found.reduced.before, found.reduced.after) == (24, 1)
    assert "R.tanh" in found.reduced_text and "48" not in found.reduced_text
    script = found.reproducer
    assert script.public and script.data is None and script.text.count("\n") < 100
    assert "tvm.compile" in script.text and "assert_allclose" in script.text
    assert "SkewSums" not in script.text


def test_a_fault_that_needs_a_constant_gets_a_seeded_one(planted, diagnose, tmp_path):
    project = planted("Picky", layers(3, None), plugin(tmp_path, "weights"))
    script = diagnose(project, reproducer=True).reproducer
    assert script.public and "seeded(0, (2, 2), 'float32')" in script.text
    assert "0.0123" not in script.text and "unused_helper" not in script.text


def test_weights_that_are_needed_go_beside_a_test_that_passes_once_fixed(
    planted, diagnose, tmp_path
):
    needs = "any(w.value.numpy().size > 2000 and w.value.numpy().std() < 1e-6 for w in weights)"
    found = diagnose(planted("Picky", layers(2, None), plugin(tmp_path, needs)), reproducer=True)
    assert found.reduced.after == 1 and not found.reproducer.public
    path = tmp_path / "test_picky.py"
    for _ in range(2):
        save_script(path, found.test)
    (weight,) = np.load(tmp_path / "test_picky.data.npz").values()
    np.testing.assert_array_equal(weight, np.full((48, 48), 0.0123, "float32"))
    assert not pytest_passes(path)
    plugin(tmp_path, "False")
    assert pytest_passes(path)


def test_the_users_arrays_are_never_replaced_by_a_scripts(planted, diagnose, tmp_path):
    from workbench.model.diagnosis import Reproducer

    np.savez(tmp_path / "r.data.npz", x=np.ones(3))
    with pytest.raises(UserError, match="file of arrays"):
        save_script(tmp_path / "r.py", Reproducer("", "", data=b"PK"))


def test_a_search_that_runs_out_of_time_says_so(planted, diagnose, monkeypatch):
    monkeypatch.setattr(smallest_case, "REDUCTION_SECONDS", 0.0)
    found = diagnose(planted("AlwaysRaise", layers(2, None)))
    assert found.reduced.after == found.reduced.before and "was stopped after" in found.notes[0]


def test_each_gain_is_reported_as_it_comes(planted, jobs):
    diagnoser, heard = Diagnoser(jobs, planted("AlwaysRaise", layers(12, None))), []
    diagnoser.reduce(diagnoser.locate(), reproducer=False, on_progress=heard.append)
    sizes = [found.reduced.after for found in heard]
    assert sizes == sorted(sizes, reverse=True) and (sizes[0], sizes[-1]) == (24, 1)
    assert len(set(sizes)) > 2


def test_a_step_is_saved_as_a_test_of_before_and_expected(planted, jobs, tmp_path):
    project = planted("Mark, TanhToErf, AlwaysRaise", layers(1, tanh_at=0))
    run = jobs.run(project)
    test = step_test(jobs, run, project.pipeline[1].uid)
    assert "class Before:" in test.text and "class Expected:" in test.text
    path = tmp_path / "test_step.py"
    for _ in range(2):
        save_script(path, test)
    assert pytest_passes(path)
    path.write_text(test.text.replace("R.erf(", "R.exp("))
    assert not pytest_passes(path)
    with pytest.raises(UserError, match="gave no result"):
        step_test(jobs, run, project.pipeline[2].uid)
