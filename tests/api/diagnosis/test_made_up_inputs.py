"""Made-up inputs fit what the function's body requires, and hold the values that find faults."""

import numpy as np
import pytest

from workbench.api.ablation import time_without_each_step

MODULE = """
@I.ir_module
class Module:
    @R.function
    def main({parameters}):
        n, m, k = T.int64(), T.int64(), T.int64()
        {body}
        return out
"""
KV_CACHE = """
from tvm.relax.frontend import nn

class Decoder(nn.Module):
    def __init__(self):
        self.cache = nn.KVCache(32, [4])

    def decode(self, x, total):
        self.cache.append(nn.op.silu(x))
        return nn.op.matmul(x, nn.op.permute_dims(self.cache.view(total)))

modes = {{"param_mode": "none", "effect_mode": "{mode}"}}
spec = {{"x": nn.spec.Tensor([{rows}, 4], "float32"), "total": int, "$": modes}}
mod, _ = Decoder().export_tvm(spec={{"decode": spec}}, debug={debug})
"""
REPLACES = """
import tvm
from tvm import relax

@tvm.transform.module_pass(opt_level=0, name="Replace")
class Replace:
    def transform_module(self, module, context):
        return tvm.script.from_source(module.script().replace({old!r}, {new!r}))
"""
SUM = """
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((4, 4096), "float16"), B: T.Buffer((4,), "float16")):
        for i, j in T.grid(4, 4096):
            with T.sblock("sum"):
                row, column = T.axis.remap("SR", [i, j])
                with T.init():
                    B[row] = T.float16(0)
                B[row] = B[row] + A[row, column]
"""
FOLD = "LegalizeOps, AnnotateTIROpPattern"


def module(parameters, *lines):
    return MODULE.format(parameters=parameters, body="\n        ".join(lines))


@pytest.mark.parametrize(
    ("parameters", "lines"),
    [
        (
            'x: R.Tensor((16,), "float32"), s: R.Shape(ndim=2)',
            ["t = R.match_cast(s, R.Shape([n, 16]))", "out = R.broadcast_to(x, R.shape([n, 16]))"],
        ),
        (
            'x: R.Tensor(dtype="float32"), y: R.Any',
            [
                'a = R.match_cast(x, R.Tensor((n, n, 3), "float32"))',
                'b = R.match_cast(y, R.Tensor((n * 2, 3), "float32"))',
                "out = R.add(R.concat([a, a], axis=1), b)",
            ],
        ),
        (
            'x: R.Tensor(("m", "k"), "float32"), y: R.Tensor(("n",), "float32")',
            [
                'a = R.match_cast(R.exp(x), R.Tensor((m, 16), "float32"))',
                'b = R.match_cast(y, R.Tensor((m,), "float32"))',
                "out = R.matmul(b, a)",
            ],
        ),
    ],
)
def test_shapes_fit_the_match_casts(locate, parameters, lines):
    found = locate(FOLD, module(parameters, *lines), plugins=())
    assert found.kind == "none", found.message


@pytest.mark.parametrize(("mode", "rows", "debug"), [("packed", 1, False), ("plain", 9, True)])
def test_a_kv_cache_is_fed(locate, mode, rows, debug):
    found = locate(FOLD, KV_CACHE.format(mode=mode, rows=rows, debug=debug), plugins=())
    assert found.kind == "none", found.message


@pytest.mark.parametrize("mode", ["packed", "plain"])
def test_a_function_that_appends_to_a_kv_cache_is_timed(jobs, project_of, mode):
    project = project_of("", KV_CACHE.format(mode=mode, rows=1, debug=False))
    (timed,) = time_without_each_step(jobs, project, [], rounds=1)
    assert timed.check.outcome == "agrees" and timed.kernel_calls
    assert len(timed.seconds) == 5 and min(timed.seconds) > 0


@pytest.mark.parametrize(
    ("dtype", "line", "old", "new", "inputs"),
    [
        ("float32", "out = R.greater(x, y)", "R.greater", "R.greater_equal", "ties"),
        (
            "int64",
            "out = R.maximum(x, y)",
            "(x, y)",
            '(x.astype("int32").astype("int64"), y)',
            "extreme integers",
        ),
    ],
)
def test_a_fault_that_ordinary_values_hide_is_found(
    locate, tmp_path, dtype, line, old, new, inputs
):
    plugin = tmp_path / "replaces.py"
    plugin.write_text(REPLACES.format(old=old, new=new))
    tensors = f'x: R.Tensor((32,), "{dtype}"), y: R.Tensor((32,), "{dtype}")'
    found = locate("Replace", module(tensors, line), plugins=(str(plugin),))
    assert found.kind == "wrong-result" and found.message.endswith(f"The inputs have {inputs}.")


def test_a_float16_kernel_that_loses_precision_is_not_bad_input(locate, tmp_path):
    ones = np.ones((4, 4096))
    for total, loses_precision in [(4096, True), (3000, False)]:
        np.savez(tmp_path / "in.npz", ones, np.zeros(4), ones, np.full(4, total))
        found = locate("LowerInitBlock", SUM, plugins=(), arrays=str(tmp_path / "in.npz"))
        assert (found.kind != "bad-input") == loses_precision
        assert any("loses precision" in caveat for caveat in found.caveats) == loses_precision


@pytest.mark.parametrize(("index", "kind"), [("4095 - column", "none"), ("0", "wrong-result")])
def test_reordering_an_imprecise_sum_is_no_fault(locate, tmp_path, index, kind):
    plugin = tmp_path / "replaces.py"
    plugin.write_text(REPLACES.format(old="+ A[row, column]", new=f"+ A[row, {index}]"))
    rows = np.ones((4, 4096))
    rows[:, 0] = 2048  # From here on, adding 1 changes nothing.
    np.savez(tmp_path / "in.npz", rows, np.zeros(4))
    found = locate("Replace", SUM, plugins=(str(plugin),), arrays=str(tmp_path / "in.npz"))
    assert found.kind == kind, found.message
    assert any("loses precision" in caveat for caveat in found.caveats)
