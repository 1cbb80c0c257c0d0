"""The verifier of long functions says what TVM's own does, without checking their types whole."""

import pytest
import tvm
from tvm import relax

from tests import faults
from workbench.compilers.tvm import sliced_verifier

LINES = [
    "n = T.int64()",
    'v = R.match_cast(R.unique(x), R.Tensor((n,), "float32"))',
    *["v = R.sin(v)"] * 12,
    "v = R.add(v, R.sum(x))",
    "return v",
]


@pytest.fixture
def module(monkeypatch):
    monkeypatch.setattr(sliced_verifier, "SLICE_BINDINGS", 3)
    return tvm.script.from_source(faults.relax_module('x: R.Tensor((4,), "float32")', *LINES))


def complaint(check, module):
    try:
        check(module)
    except Exception as error:
        return str(error).strip()
    return None


def test_types_are_checked_only_on_slices(module, monkeypatch):
    whole, lengths = relax.analysis.well_formed, []

    def noting(given, check_ty=True):
        if check_ty:
            lengths.append(len(given["main"].body.blocks[0].bindings))
        whole(given, check_ty)

    monkeypatch.setattr(relax.analysis, "well_formed", noting)
    sliced_verifier.verify(module)
    assert (max(lengths), sum(lengths)) == (3, len(module["main"].body.blocks[0].bindings))


@pytest.mark.parametrize("flaw", ["dtype", "size", "order", "impure"])
def test_a_flaw_at_any_binding_is_found(module, flaw):
    main = module["main"]
    original = list(main.body.blocks[0].bindings)
    for place in range(2, len(original) - 3):
        bindings, value = list(original), original[place].value
        if flaw == "order":
            bindings[place : place + 2] = original[place + 1], original[place]
        else:
            shape = [tvm.ir.Var("m", "int64")] if flaw == "size" else value.ty.shape
            ty = relax.TensorType(shape, "int8" if flaw == "dtype" else "float32")
            if flaw == "dtype":
                call = relax.Call(value.op, value.args)
            elif flaw == "size":
                call = relax.call_pure_packed("f", *value.args, ty_args=ty)
            else:
                call = relax.Call(relax.ExternFunc("f"), value.args, ty_args=[ty])
            relax.expr._update_type(call, ty)
            bindings.insert(place, relax.VarBinding(relax.Var("bad", ty), call))
        body = relax.SeqExpr([relax.BindingBlock(bindings)], main.body.body)
        relax.expr._update_type(body, main.body.ty)
        broken = tvm.IRModule({"main": relax.Function(main.params, body, attrs=main.attrs)})
        expected = complaint(relax.analysis.well_formed, broken)
        assert expected and complaint(sliced_verifier.verify, broken) == expected
