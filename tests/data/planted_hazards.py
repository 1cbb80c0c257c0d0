"""A plugin with a wrong legalization, and a pass that takes 1.2 GB."""

import time

import tvm
from tvm import topi
from tvm.ir.transform import module_pass


@tvm.ir.register_op_attr("relax.nn.relu", "FLegalize", level=20)
def _relu(builder, call):
    return builder.call_te(topi.abs, call.args[0])


@module_pass(opt_level=0)
def Hoard(mod, ctx):
    kept = []
    for _ in range(60):
        kept.append(b"x" * 20_000_000)
        time.sleep(0.02)
    return mod
