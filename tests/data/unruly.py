"""Passes and instruments that misbehave on purpose."""

import ctypes
import os
import sys
import time

import tvm
from tvm import relax
from tvm.ir.transform import module_pass


@module_pass(opt_level=0)
def raises(mod, context):
    print("last words")
    raise ValueError("planted")


@module_pass(opt_level=0)
def exits(mod, context):
    sys.exit(0)


@module_pass(opt_level=0)
def vanishes(mod, context):
    os._exit(3)


@module_pass(opt_level=0)
def holds_the_gil(mod, context):
    print('asleep')
    ctypes.PyDLL(None).sleep(600)


@module_pass(opt_level=0)
def empties(mod, context):
    del mod["main"]
    return mod


@module_pass(opt_level=0)
def swallows(mod, context):
    try:
        tvm.transform.Sequential([raises], name="inside")(mod)
    except ValueError:
        pass
    return relax.transform.Normalize()(mod)


@module_pass(opt_level=0)
def breaks(mod, context):
    """Leaves a function that returns a variable which nothing defines."""
    ghost = relax.Var("ghost", mod["main"].params[0].ty)
    mod["broken"] = relax.Function([], ghost, ghost.ty)
    return mod


@tvm.instrument.pass_instrument
class Trace:
    def __init__(self, tag: str = "", veto: str = ""):
        self.tag, self.veto = tag, veto

    def enter_pass_ctx(self):
        print(self.tag, "enter")

    def should_run(self, mod, info):
        print(self.tag, "should", info.name)
        return info.name != self.veto

    def run_before_pass(self, mod, info):
        print(self.tag, "before", info.name)

    def run_after_pass(self, mod, info):
        print(self.tag, "after", info.name)

    def exit_pass_ctx(self):
        print(self.tag, "exit")


@tvm.instrument.pass_instrument
class Raise:
    def __init__(self, hook: str):
        self.hook = hook

    def at(self, hook, info=None):
        if hook == self.hook and (info is None or info.name == "LegalizeOps"):
            raise ValueError("planted")
        return True

    def enter_pass_ctx(self):
        self.at("enter")

    def should_run(self, mod, info):
        return self.at("should", info)

    def run_before_pass(self, mod, info):
        self.at("before", info)

    def run_after_pass(self, mod, info):
        self.at("after", info)

    def exit_pass_ctx(self):
        self.at("exit")


@tvm.instrument.pass_instrument
class Dawdle:
    def run_before_pass(self, mod, info):
        time.sleep(0.05)

    def run_after_pass(self, mod, info):
        time.sleep(0.05)
