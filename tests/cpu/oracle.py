"""Builds kernels and graphs with and without `workbench.cpu`, and compares what they compute."""

import numpy as np
import tvm
from tvm import relax, te, tirx

from workbench import cpu
from workbench.compilers.checks.agreement import Baseline, difference
from workbench.cpu.rules.blocks import read_blocks


def host(cores=1):
    processor = tvm.target.codegen.llvm_get_system_cpu()
    return tvm.target.Target({"kind": "llvm", "mcpu": processor, "num-cores": cores})


REFERENCE = tvm.target.Target({"kind": "llvm", "opt-level": 0})
"""Unoptimized code takes the least time to compile."""


def values(random, shape, dtype="float32"):
    if dtype == "bool":
        return random.random(shape) < 0.5
    if "int" in dtype:
        return random.integers(0 if dtype.startswith("u") else -5, 6, shape).astype(dtype)
    if dtype == "float16":
        # Sums of these are exact, so they do not depend on the order of the terms.
        return random.integers(-2, 3, shape).astype(dtype)
    return random.standard_normal(shape).astype(dtype)


def weight(*shape, dtype="float32"):
    return relax.const(values(np.random.default_rng(shape), shape, dtype), dtype)


def sized(extents, size):
    """A shape in which every symbolic variable has this value."""

    def evaluate(extent):
        symbols = tirx.analysis.undefined_vars(extent)
        bound = {var: tvm.sym.IntervalSet(*[tirx.const(size, var.ty.dtype)] * 2) for var in symbols}
        return int(tvm.sym.Analyzer().int_set(extent, bound).min_value)

    return [evaluate(extent) for extent in extents]


def assert_same(expected, actual, arguments):
    assert difference(Baseline(expected), actual, arguments, (None, None)) is None


def finished(sch):
    mod = sch.mod
    for factory in cpu.KERNEL_PASSES:
        mod = factory()(mod)
    assert tvm.s_tir.analysis.verify_well_formed(mod)
    return mod


def check_kernel(tensors, mod, target, sizes=(1, 7, 37)):
    """`mod` must compute what the unscheduled kernel of these TE tensors does."""
    kernels = tvm.compile(te.create_prim_func(tensors), REFERENCE), tvm.compile(mod, target)
    is_static = all(isinstance(n, tirx.IntImm) for tensor in tensors for n in tensor.shape)
    random = np.random.default_rng(0)
    for size in sizes[:1] if is_static else sizes:
        arrays = [values(random, sized(t.shape, size), str(t.dtype)) for t in tensors]
        results = []
        for kernel in kernels:
            buffers = [tvm.runtime.tensor(array) for array in arrays]
            kernel(*buffers)
            results.append([buffer.numpy() for buffer in buffers])
        assert_same(*results, arrays)


def graph(build, *inputs):
    """A module whose `main` is `build`. Each input is a shape, or a shape and a dtype."""
    typed = [item if isinstance(item[-1], str) else (item, "float32") for item in inputs]
    parameters = [relax.Var(f"x{n}", relax.TensorType(*item)) for n, item in enumerate(typed)]
    builder = relax.BlockBuilder()
    with builder.function("main", parameters):
        with builder.dataflow():
            result = builder.emit_output(build(*parameters))
        builder.emit_func_output(result)
    return builder.get()


def until(factory, mod, target=None):
    """The module as the preset's first step with this factory leaves it."""
    with target or host():
        for step in cpu.STEPS:
            mod = step.build()(mod)
            assert relax.analysis.check_well_formed(mod), step.factory.__name__
            if step.factory is factory:
                return mod
    raise AssertionError(f"{factory} is not in the preset.")


def calls(mod):
    """The operators and kernels that `main` calls, in order."""
    bound = [b.value for block in mod["main"].body.blocks for b in block.bindings]
    return [
        call.args[0].name_hint if call.op.name == "relax.call_tir" else call.op.name[6:]
        for call in bound
        if isinstance(call, tvm.ir.Call)
    ]


def check_products_are_tiled(mod, cores):
    """A later rule would take a kernel that TVM refuses to tile, and be many times slower."""
    fused = until(relax.transform.FuseTIR, mod, host(cores))
    with host(cores):
        scheduled = cpu.ApplyCPURules()(fused)
    for name, func in fused.functions_items():
        if "packed" not in name.name_hint:
            continue
        # A sum of one term is an element-wise kernel.
        if any(block.reduced for block in read_blocks(tvm.s_tir.Schedule(func))):
            assert scheduled[name].attrs[cpu.RULE_ATTRIBUTE] in ("Matmul", "Convolution"), name


def check_graph(mod, cores=1, sizes=(1, 7, 37), scheduled_for=None):
    """The preset must compute what TVM's default pipeline does."""
    target = host(cores)
    builds = (
        tvm.compile(mod, REFERENCE),
        tvm.compile(mod, target, relax_pipeline=cpu.pipeline(scheduled_for or target)),
    )
    machines = [relax.VirtualMachine(build, tvm.cpu()) for build in builds]
    types = [parameter.ty for parameter in mod["main"].params]
    is_static = all(isinstance(n, tirx.IntImm) for ty in types for n in ty.shape.values)
    random = np.random.default_rng(0)
    for size in sizes[:1] if is_static else sizes:
        arrays = [values(random, sized(ty.shape.values, size), str(ty.dtype)) for ty in types]
        results = [machine["main"](*map(tvm.runtime.tensor, arrays)) for machine in machines]
        results = [[r] if isinstance(r, tvm.runtime.Tensor) else r for r in results]
        assert_same(*([tensor.numpy() for tensor in result] for result in results), arrays)
