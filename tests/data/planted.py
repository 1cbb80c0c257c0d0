"""A plugin of passes that go wrong on purpose, each in its own way."""

import tvm
import tvm_ffi
from tvm import relax, tirx
from tvm.ir.transform import module_pass


def rewritten(mod, kind, change, only=None):
    mod = mod.clone()
    for var, function in list(mod.functions.items()):
        if only in (None, var.name_hint):
            mod[var] = tvm_ffi.structural_map(function, (kind, change))
    return mod


def swapped(mod, old, new, only=None):
    def swap(call):
        return tvm.ir.Call(tvm.ir.Op.get(new), call.args, ret_ty=call.ty) if is_op(call, old) else call

    return rewritten(mod, tvm.ir.Call, swap, only)


def is_op(call, name):
    return isinstance(call.op, tvm.ir.Op) and call.op.name == name


def returning(mod, change):
    """With `change` applied to what main returns."""
    main, builder = mod["main"], relax.BlockBuilder()
    with builder.function("main", main.params):
        result = builder.emit(change(builder.emit(main.body)))
        builder.emit_func_output(result)
    mod = mod.clone()
    mod["main"] = builder.get()["main"]
    return mod


@module_pass(opt_level=0)
def AddToSubtract(mod, ctx):
    return swapped(mod, "relax.add", "relax.subtract")


@module_pass(opt_level=0)
def SkewSums(mod, ctx):
    """Wrong at any stage: in Relax before there are kernels, and in the kernels after."""

    def skew(add):
        if not str(add.ty.dtype).startswith("float32"):
            return add
        return add.a + add.b * tvm.prim.const(0.99, "float32")

    if not any(isinstance(function, tirx.PrimFunc) for function in mod.functions.values()):
        return swapped(mod, "relax.erf", "relax.tanh")
    return rewritten(mod, tvm.prim.Add, skew)


@module_pass(opt_level=0)
def TanhToErf(mod, ctx):
    return swapped(mod, "relax.tanh", "relax.erf")


@module_pass(opt_level=0)
def Flatten(mod, ctx):
    return returning(mod, relax.op.flatten)


@module_pass(opt_level=0)
def Widen(mod, ctx):
    return returning(mod, lambda result: relax.op.astype(result, "float64"))


@module_pass(opt_level=0)
def Drift(mod, ctx):
    return returning(mod, lambda result: relax.op.multiply(result, relax.const(1.001)))


@module_pass(opt_level=0)
def Obscure(mod, ctx):
    """Leaves a stage that cannot be run, until Reveal."""
    return swapped(mod, "relax.nn.relu", "relax.exp").with_attr("external_mods", [1])


@module_pass(opt_level=0)
def Reveal(mod, ctx):
    return mod.without_attr("external_mods")


@module_pass(opt_level=0)
def Mark(mod, ctx):
    return mod.with_attr("marked", True)


@module_pass(opt_level=0)
def RejectMarked(mod, ctx):
    if "marked" in mod.attrs:
        raise ValueError("this module is marked")
    return mod


@module_pass(opt_level=0)
def NeedMark(mod, ctx):
    if "marked" not in mod.attrs:
        raise ValueError("this module has no mark")
    return mod.with_attr("seen", True)


@module_pass(opt_level=0)
def AlwaysRaise(mod, ctx):
    raise ValueError("this module is marked" if "marked" in mod.attrs else "something else went wrong")
