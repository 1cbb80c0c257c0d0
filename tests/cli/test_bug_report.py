import base64
import re
from pathlib import Path

import numpy as np
import pytest

from tests import faults

WEIGHTS = np.array([[1234.5, 2.0], [3.0, 6789.25]], "float32")
SINE = f"""
import numpy as np
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((1, 2), "float32")):
        with R.dataflow():
            y = R.matmul(x, R.const(np.array({WEIGHTS.tolist()}, "float32")))
            z = R.sin(y)
            R.output(z)
        return z
"""
PLUGIN = """
from tvm import relax
NOTE = "unreleased chip"
@relax.expr_functor.mutator
class _Mutator(relax.PyExprMutator):
    def visit_call_(self, call):
        call = self.visit_expr_post_order(call)
        return relax.op.cos(call.args[0]) if call.op.name == "relax.sin" else call
@relax.transform.function_pass(opt_level=0)
def SinToCos(function, mod, ctx):
    return _Mutator().visit_expr(function)
"""


@pytest.fixture
def report(cli):
    def write(module, *options):
        Path("model.py").write_text(module)
        assert cli("diagnose", "model.py", "--report", "bug.md", *options)[0] == 1
        return Path("bug.md").read_text()

    return write


def tensors_in(text):
    return b"".join(map(base64.b64decode, re.findall(r"P6G0[\w+/=\\]+", text)))


def test_a_report_holds_private_data_only_when_asked(report, tmp_path):
    Path("acme.py").write_text(PLUGIN)
    x = np.array([[0.001953125, 0.0001220703125]], "float32")
    np.savez("private.npz", x=x)
    options = ("--plugin", "acme.py", "--pipeline", "SinToCos", "--inputs", "private.npz")
    private = [
        str(tmp_path),
        "unreleased chip",
        "0.001953125",
        f"{np.sin(x @ WEIGHTS)[0, 0]:.7f}"[:5],
    ]
    text = report(SINE, *options)
    assert [word for word in private if word in text] == [] and not tensors_in(text)
    assert "differs in 2 of 2 values" in text and "R.sin(" in text and "acme.py" in text
    text = report(SINE, *options, "--include-private")
    assert private[1] in text and private[3] in text


def test_the_script_of_a_report_fails_on_random_weights(report, tmp_path):
    module = SINE.replace("R.sin(y)", "R.add(y, y)")
    text = report(module, "--pipeline", "KillAfterLastUse")
    script = re.search("```python\n(.*)\n```\n\nIt ends", text, re.DOTALL)[1]
    assert "1234.5" not in text and not tensors_in(text)
    assert str(tmp_path) not in text and "site-packages" not in text
    assert "The fault is there" in faults.run_alone(script, tmp_path).stderr


def test_a_wrong_result_on_the_users_arrays_is_reported_on_random_ones(report, tmp_path):
    module = (
        Path(faults.PLANTED).parent / "faults/wrong-expand-matmul-broadcast/module.py"
    ).read_text()
    shape = re.search(r"x: R.Tensor\(\(([\d, ]+)\)", module)[1]
    np.savez(
        "private.npz", x=np.full([int(n) for n in re.findall(r"\d+", shape)], 123.4375, "float32")
    )
    text = report(module, "--pipeline", "ExpandMatmulOfSum", "--inputs", "private.npz")
    assert "123.4375" not in text and "private.npz" not in text and str(tmp_path) not in text
    script = re.search("```python\n(.*)\n```\n\nIt ends", text, re.DOTALL)[1]
    assert "The fault is there" in faults.run_alone(script, tmp_path).stderr
