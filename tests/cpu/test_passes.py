"""The graph passes and the whole preset, against TVM's default pipeline."""

import os
import random

import numpy as np
import pytest
import tvm
from tvm import relax, tirx, topi
from tvm.relax import op

from tests import models
from tests.cpu.oracle import (
    calls,
    check_graph,
    check_products_are_tiled,
    graph,
    host,
    until,
    weight,
)
from workbench import cpu

SEEDS = range(int(os.environ.get("CPU_TEST_SEEDS", 2)))


def symbol(name="n"):
    return tirx.Var(name, "int64")


@pytest.mark.parametrize("seed", range(3 * len(SEEDS)))
def test_products_of_any_rank_size_and_dtype(seed):
    draw, n = random.Random(seed), symbol()
    dtype = draw.choice(["float32"] * 3 + ["float64", "float16", "int8"])
    is_constant = seed % 3 == 0
    sizes = [1, 2, 7, 24, 37] + ([] if is_constant else [n])
    rows, depth, columns = draw.choice([*sizes, n]), draw.choice(sizes), draw.choice(sizes)
    batch, other = draw.choice([((), ()), ((3,), ()), ((2, 3), (1, 3)), ((1,), (2,)), ((), (2,))])
    left = (depth,) if draw.random() < 0.15 else (*batch, rows, depth)
    transposed = draw.random() < 0.4
    right = (*other, columns, depth) if transposed else (*other, depth, columns)
    rank = len(right)

    def build(x, w):
        w = weight(*right, dtype=dtype) if is_constant else w
        w = op.permute_dims(w, [*range(rank - 2), rank - 1, rank - 2]) if transposed else w
        return op.nn.relu(op.matmul(x, w, out_dtype="int32" if dtype == "int8" else None))

    mod = graph(build, (left, dtype), (right, dtype))
    check_products_are_tiled(mod, cores=1 + seed % 2)
    check_graph(mod, cores=1 + seed % 2)


@pytest.mark.parametrize("seed", range(3 * len(SEEDS)))
def test_convolutions_of_any_window_and_grouping(seed):
    draw = random.Random(seed)
    groups, inputs, outputs = draw.choice(
        [(1, 3, 20), (1, 8, 1), (1, 16, 24), (3, 2, 5), (24, 1, 1), (13, 1, 1), (4, 1, 2)]
    )
    window = [draw.choice((1, 1, 3, 4)) for _ in "hw"]
    options = {
        "strides": [draw.choice((1, 1, 2)) for _ in "hw"],
        "padding": [draw.choice((0, 0, 1, 2)) for _ in "tlbr"],
        "dilation": [draw.choice((1, 1, 2)) for _ in "hw"],
        "groups": groups,
    }
    n = symbol()
    batch, height = draw.choice([(1, 7), (2, 10), (n, 8), (1, n)])
    kernel = (groups * outputs, inputs, *window)

    def build(x, w):
        w = weight(*kernel) if seed % 4 else w
        return op.nn.relu(op.nn.conv2d(x, w, **options) + weight(groups * outputs, 1, 1))

    mod = graph(build, (batch, groups * inputs, height, 9), kernel)
    check_products_are_tiled(mod, cores=1 + seed % 2)
    check_graph(mod, cores=1 + seed % 2, sizes=(7, 12))


@pytest.mark.parametrize("seed", SEEDS)
def test_winograd_with_odd_sizes_and_uneven_padding(seed):
    draw = random.Random(seed)
    padding = [draw.choice((0, 1, 2)) for _ in "tlbr"]
    mod = graph(
        lambda x: op.nn.relu(op.nn.conv2d(x, weight(35, 33, 3, 3), padding=padding)),
        ((1, symbol(), 2)[seed % 3], 33, draw.randint(10, 13), draw.randint(10, 13)),
    )
    assert "winograd_output" in calls(until(cpu.WinogradConvolution, mod))
    check_graph(mod, cores=1 + seed % 2, sizes=(1, 2))


def test_winograd_gives_the_infinities_of_the_direct_sum():
    mod = graph(lambda x: op.nn.conv2d(x, weight(35, 33, 3, 3), padding=1), (symbol(), 33, 11, 12))
    assert "winograd_output" in calls(until(cpu.WinogradConvolution, mod))
    image = np.random.default_rng(0).standard_normal((2, 33, 11, 12)).astype("float32")
    image[0, 3, 0, 0] = image[0, 32, 5, 6] = image[1, 0, 10, 3] = np.inf
    image[0, 7, 6, 8] = image[1, 9, 2, 11] = -np.inf
    image[1, 1, 5, 5] = np.nan
    builds = tvm.compile(mod, "llvm"), tvm.compile(mod, host(), relax_pipeline=cpu.pipeline(host()))
    direct, fast = (
        relax.VirtualMachine(build, tvm.cpu())["main"](tvm.runtime.tensor(image)).numpy()
        for build in builds
    )
    assert np.isinf(direct).any()
    np.testing.assert_allclose(fast, direct, atol=1e-3)


@pytest.mark.parametrize("seed", SEEDS)
def test_transposed_convolutions(seed):
    draw = random.Random(seed)
    strides, window = [draw.randint(1, 3) for _ in "hw"], [draw.randint(2, 4) for _ in "hw"]
    padding, extra = [draw.randint(0, 1) for _ in "tlbr"], [draw.randrange(s) for s in strides]
    mod = graph(
        lambda x: op.nn.conv2d_transpose(x, weight(3, 5, *window), strides, padding, extra),
        (2, 3, 5, 4),
    )
    assert "nn.conv2d_transpose" not in calls(until(cpu.DecomposeTransposedConvolution, mod))
    check_graph(mod)


def test_a_symbolic_extent_that_shares_a_factor_with_the_tile_is_tiled():
    check_products_are_tiled(graph(lambda x: op.matmul(x, weight(8, 64)), (symbol(), 784, 8)), 2)


def batch_norm(x, channels, training=False):
    statistics = weight(channels), relax.const(np.linspace(0.5, 2, channels, dtype="float32"))
    return op.nn.batch_norm(x, weight(channels), *statistics[:1], *statistics, 1, training=training)


def test_batch_norm_goes_into_the_weights_only_at_inference():
    def build(x, training=False):
        y = op.nn.conv2d(x, weight(6, 4, 1, 1)) + weight(6, 1, 1)
        return batch_norm(op.nn.relu(batch_norm(y, 6, training)[0]), 6, training)[0]

    mod = graph(build, (2, 4, 3, 5))
    assert calls(until(cpu.FoldBatchNorm, mod)) == [
        "nn.conv2d",
        "add",
        "nn.relu",
        "multiply",
        "add",
    ]
    check_graph(mod)
    training = graph(lambda x: build(x, training=True), (2, 4, 3, 5))
    assert calls(until(cpu.FoldBatchNorm, training)).count("nn.batch_norm") == 2


def test_a_depthwise_convolution_pads_as_it_reads_and_is_vectorized():
    mod = graph(lambda x: op.nn.conv2d(x, weight(8, 1, 3, 3), padding=1, groups=8), (1, 8, 5, 5))
    assert until(cpu.ApplyCPURules, mod)["depthwise_conv2d"].attrs[cpu.RULE_ATTRIBUTE] == "Pooling"


def test_channels_stay_last_through_a_network():
    def build(x):
        y = op.nn.conv2d(x, weight(8, 3, 3, 3), padding=1)
        y = op.nn.prelu(op.nn.pad(y, [0, 0, 0, 0, 1, 0, 2, 1]), weight(8))
        y = op.nn.max_pool2d(y, 3, 2, 1, ceil_mode=True)
        halves = op.split(y, [3], axis=1)
        y = op.concat([halves[1], op.nn.avg_pool2d(halves[0], 3, 1, 1)], axis=1)
        y = y * op.sigmoid(op.nn.adaptive_avg_pool2d(y, 1))
        y = op.strided_slice(op.image.resize2d(y, (9, 8)), [-1, 2], [1, 0], [7, 9], [2, 1])
        return y - op.max(y, axis=2, keepdims=True) * weight(3)

    mod = graph(build, (2, 3, 9, 8))
    assert calls(until(cpu.ConvertToChannelsLast, mod)).count("permute_dims") == 2
    check_graph(mod, cores=2)


def test_operators_that_need_channels_first_get_them():
    def build(x, signal):
        y = op.nn.conv2d(x, weight(5, 3, 1, 1))
        sequence = op.nn.conv1d(signal, weight(6, 2, 3), strides=2, padding=(1, 2), groups=2)
        return relax.Tuple(
            [op.nn.softmax(y, 1), op.reshape(y, (2, 5, 12)), op.sum(y, [0, 3]), sequence]
        )

    check_graph(graph(build, (2, 3, 4, 3), (2, 4, 9)))


def test_a_transformer_layer_has_merged_projections_and_fused_epilogues():
    mod = models.transformer_module(layers=2, tokens=13, width=32, masked=True)
    names = calls(until(relax.transform.FuseTIR, mod))
    # The first layer projects a parameter, which is not merged.
    assert sum("packed_matmul" in name for name in names) == 8 + 6
    assert not {"add", "gelu", "multiply", "strided_slice"} & set(names)
    check_graph(mod, cores=2)


def test_a_norm_spelled_out_is_one_kernel_for_any_length():
    def build(x):
        centered = x - op.mean(x, -1, keepdims=True)
        variance = op.mean(op.power(centered, relax.const(2.0)), -1, keepdims=True)
        return centered / op.sqrt(variance + relax.const(1e-5))

    mod = graph(build, (symbol("rows"), symbol()))
    assert len(calls(until(relax.transform.FuseTIR, mod))) == 1
    check_graph(mod, cores=2)


def test_attention_with_a_symbolic_length():
    n = symbol()
    mod = graph(op.nn.attention, *[(1, n, 2, 8)] * 3, (1, 2, n, n))
    assert "nn.softmax" in calls(until(cpu.CanonicalizeOperators, mod))
    check_graph(mod, cores=2)


def test_a_clip_imported_as_kernels_becomes_operators():
    def build(x, bound):
        emit_te = relax.BlockBuilder.current().emit_te
        clipped = emit_te(topi.minimum, emit_te(topi.maximum, x, -0.5), relax.const(0.5))
        return emit_te(topi.maximum, clipped, bound)

    mod = graph(build, (1, 3, 4), (4,))
    rewritten = until(cpu.CanonicalizeOperators, mod)
    operators = [binding.value.op.name for binding in rewritten["main"].body.blocks[0].bindings[:3]]
    assert operators == ["relax.maximum", "relax.minimum", "relax.call_tir"]
    check_graph(mod)


def test_reshapes_move_only_where_broadcasting_allows():
    def build(x, rows, middle):
        y = op.reshape(op.matmul(x, weight(4, 5)), (2, 3, 5))
        return relax.Tuple([op.nn.softmax((y + weight(1, 5)) * rows), y + middle, op.sum(y, 1)])

    check_graph(graph(build, (6, 4), (2, 3, 1), (3, 5)))


def test_empty_tensors_and_scalars():
    check_graph(graph(lambda x, w: op.matmul(x, w) + relax.const(1.0), (3, 0), (0, 4)))
    check_graph(graph(lambda x: op.exp(op.reshape(op.sum(x), ())), (5, 1)))


def test_a_slice_whose_bounds_are_computed():
    def build(x, bounds):
        ones = relax.const([1, 1], "int64")
        return op.dynamic_strided_slice(x, op.minimum(op.abs(bounds), ones), ones + ones, ones)

    check_graph(graph(build, (5, 6), ((2,), "int64")))


def test_both_branches_run():
    mod = tvm.script.from_source("""
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((4, 6), "float32")):
        positive = R.greater(R.sum(x), R.const(0, "float32"))
        if positive:
            y = R.reshape(R.add(R.negative(x), R.abs(x)), (24,))
        else:
            y = R.flatten(R.multiply(R.add(x, x), R.abs(x)))
        return y
""")
    built = tvm.compile(mod, host(), relax_pipeline=cpu.pipeline(host()))
    main = relax.VirtualMachine(built, tvm.cpu())["main"]
    for value, expected in ((3, 0), (-3, -18)):
        result = main(tvm.runtime.tensor(np.full((4, 6), value, "float32")))
        assert result.numpy().tolist() == [expected] * 24


def test_the_pipeline_keeps_its_input_and_refuses_other_targets():
    mod = graph(lambda x: op.matmul(x, weight(4, 5)), (3, 4))
    before = tvm.ir.save_json(mod)
    cpu.pipeline(host())(mod)
    assert tvm.ir.save_json(mod) == before
    with pytest.raises(ValueError, match="LLVM target, not c"):
        cpu.pipeline("c")


def test_each_pass_is_exported_documented_and_named_as_its_factory():
    assert {cpu.PackMatmul, cpu.ApplyCPURules, *cpu.KERNEL_PASSES} <= set(cpu.PASSES)
    for factory in cpu.PASSES:
        assert getattr(cpu, factory.__name__) is factory
        assert factory.__doc__
        assert factory().info.name == factory.__name__
