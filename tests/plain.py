"""TVM called directly, as the oracle."""

from functools import cache

import tvm
import tvm_ffi

from tests import models


def parsed(text=models.MLP):
    return _parsed(text).clone()


def same(a, b):
    return tvm_ffi.structural_equal(a, b, map_free_vars=True)


def applied(*passes, text=models.MLP, target="llvm", **context):
    with tvm.target.Target(target), tvm.transform.PassContext(**context):
        return tvm.transform.Sequential(passes)(parsed(text))


def instrument(**hooks):
    methods = {name: staticmethod(hook) for name, hook in hooks.items()}
    return tvm.instrument.pass_instrument(type("Watcher", (), methods))()


def python_pass(name, opt_level=0, required=(), does=lambda mod: mod):
    make = tvm.transform.module_pass(opt_level=opt_level, name=name, required=list(required))
    return make(lambda mod, context: does(mod))


_parsed = cache(tvm.script.from_source)
