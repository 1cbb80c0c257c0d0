"""One of each thing that a plugin can define."""

import tvm
from tvm import relax, tirx
from tvm.relax.dpl import is_op, wildcard
from tvm.relax.transform import FuseOps

PATTERNS = [("acme.matmul", is_op("relax.matmul")(wildcard(), wildcard()))]
_PRIVATE = 1


@tvm.transform.module_pass(opt_level=0)
def tag_module(mod, ctx):
    """Mark the module."""
    return mod.with_attr("tagged", True)


@relax.transform.function_pass(opt_level=3, name="acme.Tag")
class TagFunctions:
    """Mark each Relax function.

    Parameters
    ----------
    key : str
        The attribute to set.
    """

    def __init__(self, key: str = "mark", times: int = 1):
        self.key, self.times = key, times

    def transform_function(self, func, mod, ctx):
        return func.with_attr(self.key, self.times)


@tirx.transform.prim_func_pass(opt_level=0, required=["LegalizeOps"])
def tag_kernels(func, mod, ctx):
    return func.with_attr("kernel", True)


@relax.transform.dataflowblock_pass(opt_level=0)
class KeepBlocks:
    def transform_dataflowblock(self, block, mod, ctx):
        return block


def Stamp(value: int):
    @tvm.transform.module_pass(opt_level=0, name="Stamp")
    def stamp(mod, ctx):
        return mod.with_attr("stamp", value)

    return stamp


def compile_it(mod):
    pipeline = tvm.transform.Sequential([FuseOps()])
    return pipeline(mod)


@tvm.instrument.pass_instrument
class CountFunctions:
    """Plot the number of functions."""

    def run_after_pass(self, mod, info):
        return {"size (functions)": len(mod.functions)}


@tvm.instrument.pass_instrument
class Veto:
    def __init__(self, name: str):
        self.unwanted = name

    def should_run(self, mod, info):
        return info.name != self.unwanted
