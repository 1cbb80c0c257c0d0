from itertools import takewhile

from tvm.relax import op

from tests import graphs, models
from tests.cpu import oracle
from workbench import cpu
from workbench.analysis.graphs.lineage import ops_by_kernel, trace


def _indexes(module, title):
    return [i for i, node in enumerate(module.graph("main").nodes) if node.title == title]


def _weights(module, index):
    nodes = module.graph("main").nodes
    return {nodes[k].attributes for k in nodes[index].operands if nodes[k].kind == "constant"}


def test_every_matmul_is_followed_to_its_kernel_and_back(printed):
    modules = list(printed.values())
    for index in _indexes(modules[0], "matmul")[8:16]:
        (end,) = trace(modules, 0, "main", index)[-1]
        assert end.sure and end.kernel and "matmul" in end.node.callee
        assert _weights(modules[0], index) <= _weights(modules[-1], end.index)
        kernel = modules[-1].functions[end.node.callee].unpacked().text
        assert 'T.sblock("matmul")' in kernel.splitlines()[end.inside - 1]
        sources = trace(modules, len(modules) - 1, "main", end.index)[0]
        assert index in [source.index for source in sources]
        assert all(source.sure for source in sources)


def test_a_kernel_leads_back_to_all_its_ops(printed):
    modules = list(printed.values())
    nodes = modules[-1].graph("main").nodes
    index = next(i for i, node in enumerate(nodes) if "gelu" in node.callee)
    sources = trace(modules, len(modules) - 1, "main", index)[0]
    assert [source.node.op for source in sources] == ["matmul", "add", "nn.gelu"]


def test_the_line_inside_a_fused_function_is_the_ops_own(printed):
    modules = list(printed.values())[:4]
    (holder,) = trace(modules, 0, "main", _indexes(modules[0], "nn.gelu")[2])[-1]
    text = modules[-1].functions[holder.node.callee].unpacked().text
    assert "call_tir(gelu" in text.splitlines()[holder.inside - 1]


def test_each_of_two_like_ops_leads_to_its_own_block(staged):
    text = """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((4,), "float32")):
        with R.dataflow():
            y = R.add(R.add(x, R.const(1.0)), R.const(2.0))
            R.output(y)
        return y
"""
    names = ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR")
    modules = list(map(graphs.printed, staged(text, *names)))
    for index, addend in zip(_indexes(modules[0], "add"), ("1.0", "2.0"), strict=True):
        (end,) = trace(modules, 0, "main", index)[-1]
        kernel = modules[-1].functions[end.node.callee].unpacked().text.splitlines()
        assert f"T.float32({addend})" in next(s for s in kernel[end.inside :] if " + " in s)
        # Without the fused function nothing tells the two blocks apart.
        assert trace([*modules[:2], modules[-1]], 0, "main", index)[-1][0].inside is None


def test_a_folded_op_is_guessed_to_be_the_constant(staged):
    modules = list(map(graphs.printed, staged(models.MLP, "LegalizeOps", "FoldConstant")))
    _, (legal,), (folded,) = trace(modules, 0, "main", _indexes(modules[0], "add")[0])
    assert legal.sure and not folded.sure
    assert (folded.node.kind, folded.node.attributes) == ("constant", "3.0")


def test_a_common_subexpression_is_guessed_to_be_its_twin(staged):
    names = ("EliminateCommonSubexpr", "CanonicalizeBindings", "LegalizeOps")
    modules = list(map(graphs.printed, staged(models.MLP, *names)))
    ends = [trace(modules, 0, "main", index)[-1][0] for index in _indexes(modules[0], "matmul")]
    assert [(end.node.title, end.sure) for end in ends] == [("matmul", True), ("matmul", False)]


def test_a_kernel_is_still_sure_once_its_symbolic_shape_is_lowered(staged):
    text = """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor(("n", 4), "float32")):
        return R.exp(R.negative(R.exp(x)))
"""
    names = ("LegalizeOps", "RemovePurityChecking", "CallTIRRewrite", "LowerAllocTensor")
    modules = list(map(graphs.printed, staged(text, *names, "VMShapeLower")))
    ends = [trace(modules, 0, "main", index)[-1][0] for index in _indexes(modules[0], "exp")]
    assert all(end.sure and end.kernel for end in ends) and ends[0].index < ends[1].index


def test_the_trail_goes_on_past_a_module_of_kernels_alone():
    module = graphs.written(main=graphs.function(["a = R.exp(x)"]))
    trail = trace([module, graphs.written(), module], 0, "main", 1)
    assert [[holder.index for holder in holders] for holders in trail] == [[1], [], [1]]


def test_dead_code_is_gone():
    before = graphs.written(main=graphs.function(["a = R.exp(x)", "b = R.sin(x)"]))
    after = graphs.written(main=graphs.function(["b = R.sin(x)"]))
    assert trace([before, after, graphs.written()], 0, "main", 1)[1:] == [[], []]


def _ops_of_fast_kernels(mod):
    modules = [graphs.printed(mod)]
    with oracle.host():
        for step in takewhile(lambda step: step.factory is not cpu.ApplyCPURules, cpu.STEPS):
            mod = step.build()(mod)
            modules.append(graphs.printed(mod))
    return {name: [held.op for held in ops] for name, ops in ops_by_kernel(modules).items()}


def test_ops_are_followed_through_a_layout_conversion():
    def build(x):
        x = op.nn.relu(op.nn.conv2d(x, oracle.weight(8, 3, 3, 3)))
        return op.tanh(op.nn.conv2d(x, oracle.weight(5, 8, 3, 3)))

    kernels = _ops_of_fast_kernels(oracle.graph(build, (1, 3, 9, 11)))
    for activation in ("nn.relu", "tanh"):
        (ops,) = (ops for name, ops in kernels.items() if activation.split(".")[-1] in name)
        assert ops == ["nn.conv2d", activation]


def test_a_merged_product_holds_all_its_projections():
    def build(x):
        x = op.nn.relu(x)
        q, k, v = (op.matmul(x, oracle.weight(8, columns)) for columns in (4, 5, 6))
        return op.concat([q, k, v], axis=1)

    kernels = _ops_of_fast_kernels(oracle.graph(build, (3, 8)))
    assert [ops for name, ops in kernels.items() if "packed_matmul" in name] == [["matmul"] * 3]
