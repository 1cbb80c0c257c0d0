"""Our pass manager against TVM's, which is where its rules come from. Needs no PyTorch."""

from contextlib import suppress
from types import SimpleNamespace

import pytest
import tvm
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench import jit
from workbench.compilers.interface import HOOKS
from workbench.compilers.tvm.contexts import instrument

NAMES = ["jit_a", "jit_b", "jit_c"]
names = st.sampled_from(NAMES)
lists = st.lists(names, max_size=2)
infos = st.tuples(names, st.integers(0, 3), st.lists(names, max_size=1))
trees = st.recursive(infos, lambda inner: st.tuples(infos, st.lists(inner, max_size=3)))
watchers = st.lists(st.tuples(lists, st.sampled_from([None, None, None, *HOOKS])), max_size=3)
# TVM aborts if an exit hook raises while it is dealing with another hook's error.
watchers = watchers.filter(lambda drawn: sum(bool(failing) for _, failing in drawn) < 2)


def hooks(log, number, vetoed, failing):
    def hook(name):
        def call(mod=None, info=None):
            log.append((number, name, info and str(info.name)))
            if name == failing:
                raise ValueError(name)
            return (info.name not in vetoed) if name == "should_run" else None

        return call

    return {name: hook(name) for name in HOOKS}


def built(tree, leaf, group):
    if len(tree) == 3:
        return leaf(*tree)
    (name, level, required), members = tree
    return group([built(member, leaf, group) for member in members], level, name, required)


def by_tvm(tree, settings, watching):
    log = []

    def leaf(name, level=0, required=()):
        def work(mod, ctx):
            log.append(name)
            return mod

        return tvm.transform.module_pass(work, level, name, list(required))

    for name in NAMES:
        tvm.register_global_func(f"transform.{name}", lambda n=name: leaf(n), override=True)
    attached = [instrument(hooks(log, n, *watcher)) for n, watcher in enumerate(watching)]
    with suppress(ValueError), tvm.transform.PassContext(*settings, attached):
        built(tree, leaf, tvm.transform.Sequential)(tvm.IRModule())
    return log


def by_us(tree, settings, watching):
    log = []

    def leaf(name, level=0, required=()):
        return jit.graph_pass(
            lambda graph: log.append(name), opt_level=level, name=name, required=required
        )

    attached = [SimpleNamespace(**hooks(log, n, *watcher)) for n, watcher in enumerate(watching)]
    with suppress(ValueError), jit.PassContext(*settings, attached, {n: leaf(n) for n in NAMES}):
        built(tree, leaf, jit.Sequential)(SimpleNamespace(graph=object))
    return log


@settings(max_examples=300)
@given(trees, st.tuples(st.integers(0, 3), lists, lists), watchers)
def test_passes_and_hooks_come_in_the_order_that_tvm_gives(tree, settings, watching):
    assert by_us(tree, settings, watching) == by_tvm(tree, settings, watching)


def test_a_graph_pass_may_return_another_graph_and_other_results_are_ignored():
    mod = SimpleNamespace(graph=[1])
    jit.Sequential([lambda graph: [*graph, 2], lambda graph: True])(mod)
    assert mod.graph == [1, 2]


def test_an_unknown_requirement_is_named():
    with pytest.raises(LookupError, match="inner requires absent"):
        jit.Sequential([jit.Sequential(name="inner", required=["absent"])])(None)
