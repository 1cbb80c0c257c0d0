import random

import pytest
import tvm
from tvm import relax

from tests import graphs, models
from workbench.analysis.fusion.explanation import explain_function
from workbench.model.fuse_ops import MAX_DEPTH_OPTION, FuseOpsSettings

PREPARE = ("LegalizeOps", "AnnotateTIROpPattern")
TENSOR = 'R.Tensor((4, 4), "float32")'


def script(*lines, outputs="out", dataflow=True):
    body = ["with R.dataflow():", *(f"    {line}" for line in [*lines, f"R.output({outputs})"])]
    body = [*(body if dataflow else lines), f"return {outputs}"]
    header = f"@I.ir_module\nclass Module:\n    @R.function\n    def main(x: {TENSOR}):\n"
    return tvm.script.from_source(header + "".join(f"        {line}\n" for line in body))


def explained(module, passes=PREPARE, depth=256, told=None):
    for name in passes:
        module = getattr(relax.transform, name)()(module)
    with tvm.transform.PassContext(config={MAX_DEPTH_OPTION: depth}):
        fused = relax.transform.FuseOps()(module)
    settings = FuseOpsSettings(max_depth=told or depth)
    return explain_function(graphs.printed(module), graphs.printed(fused), "main", settings), fused


def reasons(module, **options):
    edges = explained(module, **options)[0].edges
    assert not any(edge.guess for edge in edges)
    return {f"{edge.producer.name} {edge.consumer.name}": edge.reason for edge in edges}


CHAIN = ("a = R.exp(x)", "b = R.negative(a)", "out = R.abs(b)")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (
            ["a = R.matmul(x, x)", "b = R.exp(a)", "out = R.matmul(b, x)"],
            {"a b": None, "b out": "pattern-kinds"},
        ),
        (
            ["a = R.matmul(x, x)", "b = R.matmul(x, x)", "out = R.add(b, a)"],
            {"a out": None, "b out": "pattern-kinds"},
        ),
        (
            ["a = R.exp(x)", "b = R.sum(a, axis=0)", "out = R.exp(b)"],
            {"a b": None, "b out": "pattern-kinds"},
        ),
        (
            ["a = R.exp(x)", "b = R.matmul(a, x)", "out = R.add(a, b)"],
            {"a b": "pattern-kinds", "a out": "other-consumer", "b out": None},
        ),
        (
            ["a = R.exp(x)", "t = R.split(a, 2)", "p = t[0]", "q = t[1]", "out = R.add(p, q)"],
            {"a t": None, "t out": None},
        ),
        (
            ["a = R.exp(x)", "b = R.abs(x)", "t = (a, b)", "p = t[1]", "out = R.exp(p)"],
            {"b out": "opaque"},
        ),
        (
            ["a = R.exp(x)", f"b = R.match_cast(a, {TENSOR})", "out = R.exp(b)"],
            {"a out": "opaque"},
        ),
        (
            ["a = R.exp(x)", f'out = R.call_dps_packed("f", (a,), {TENSOR})'],
            {"a out": "opaque"},
        ),
        (["a = R.exp(x)", "b = R.abs(a)", "out = R.exp(x)"], {"a b": "dead-code"}),
    ],
)
def test_each_edge_has_the_reason_that_applies(lines, expected):
    assert reasons(script(*lines)) == expected


def test_what_is_missing_around_the_ops_is_named():
    assert set(reasons(script(*CHAIN), passes=()).values()) == {"not-legalized"}
    assert set(reasons(script(*CHAIN), passes=PREPARE[:1]).values()) == {"not-annotated"}
    assert set(reasons(script(*CHAIN, dataflow=False)).values()) == {"not-dataflow"}
    assert reasons(script(*CHAIN, outputs="a, out")) == {"a b": "block-output", "b out": None}
    assert reasons(script(*CHAIN), depth=2) == {"a b": None, "b out": "depth-limit"}
    branches = [
        "if R.const(True):",
        "    a = R.exp(x)",
        "    out = R.abs(a)",
        "else:",
        "    out = x",
    ]
    assert reasons(script(*branches, dataflow=False)) == {"a out_then": "control-flow"}


def test_symbolic_sizes_packed_weights_and_several_functions():
    body = """
    @R.function
    def {name}(x: R.Tensor(("{size}", 4), "float32"), weights: R.Tuple({tensor}, {tensor})):
        R.func_attr({{"num_input": 1}})
        with R.dataflow():
            a = R.matmul(x, weights[0])
            b = R.exp(a)
            c = R.matmul(b, weights[1])
            out = R.exp(c)
            R.output(out)
        return out
"""
    sizes = {"main": "n", "other": "m"}
    text = "".join(body.format(name=name, size=n, tensor=TENSOR) for name, n in sizes.items())
    module = tvm.script.from_source(f"@I.ir_module\nclass Module:{text}")
    assert reasons(module) == {"a b": None, "b c": "pattern-kinds", "c out": None}


def test_a_reason_that_the_real_groups_contradict_is_called_a_guess():
    fused, apart = explained(script(*CHAIN), depth=2, told=256)[0].edges
    assert fused.reason is None and not fused.guess
    assert (apart.reason, apart.guess) == ("unknown", True)
    assert apart.message.startswith("This is a guess.")


def test_layers_that_share_a_fused_function_are_groups_of_their_own():
    fusion, fused = explained(models.transformer_module(2, 4, 8, 2, masked=True))
    values = [binding.value for binding in fused["main"].body.blocks[0].bindings]
    called = [value.op for value in values if isinstance(value, relax.Call)]
    callees = [op.name_hint for op in called if isinstance(op, tvm.ir.GlobalVar)]
    groups = {call.group: call.fused_function for call in fusion.calls if call.group}
    assert sorted(groups.values()) == sorted(callees) and len(set(callees)) < len(callees)
    assert not any(edge.guess for edge in fusion.edges)


def random_module(seed, kinds, own_kernels):
    """Calls of empty kernels. With `own_kernels`, each has a kernel that is named after it."""
    choose, builder = random.Random(seed), relax.BlockBuilder()
    tensor = relax.TensorType((4,), "float32")
    values, kernels, used = [relax.Var("x", tensor)], {}, set()
    with builder.function("main", values[:1]):
        with builder.dataflow():
            for number in range(14):
                kind, is_pair = choose.choice(kinds), choose.random() < 0.15
                given = [choose.choice(values[-3:]) for _ in range(choose.choice((1, 1, 2)))]
                if choose.random() < 0.2:
                    given.append(relax.const([float(number)] * 4))
                used.update(given)
                count = len(given) + 1 + is_pair
                name = f"k{number}k" if own_kernels else f"kernel{kind}_{count}"
                if name not in kernels:
                    buffers = [tvm.tirx.decl_buffer((4,), "float32") for _ in range(count)]
                    kernel = tvm.tirx.PrimFunc(buffers, tvm.tirx.Evaluate(0))
                    kernel = kernel.with_attr({"op_pattern": kind, "name": name})
                    kernels[name] = builder.add_func(kernel, name)
                call = relax.call_tir(kernels[name], given, [tensor] * 2 if is_pair else tensor)
                value = builder.emit(call, f"v{number}v")
                values += [builder.emit(value[n]) for n in (0, 1)] if is_pair else [value]
            result = builder.emit_output([value for value in values if value not in used])
        builder.emit_func_output(result)
    return builder.get()


@pytest.mark.parametrize("seed", range(25))
def test_random_graphs_are_explained_as_tvm_fused_them(seed):
    kinds, depth = (0, 0, 0, 0, 1, 2, 2, 3, 4, 4, 8), (256, 4)[seed % 2]
    named, fused = explained(random_module(seed, kinds, own_kernels=True), (), depth)
    homes = {
        binding.value.args[0].name_hint.replace("k", "v"): var.name_hint
        for var, function in fused.functions.items()
        if var.name_hint.startswith("fused")
        for block in function.body.blocks
        for binding in block.bindings
        if isinstance(binding.value, relax.Call)
    }
    shared = explained(random_module(seed, kinds, own_kernels=False), (), depth)[0]
    assert len(shared.edges) == len(named.edges) > 5
    for edge in named.edges + shared.edges:
        producer, consumer = edge.producer.name, edge.consumer.name
        assert (edge.reason is None) == (homes.get(producer, 0) == homes.get(consumer, 1))
        assert not edge.guess
