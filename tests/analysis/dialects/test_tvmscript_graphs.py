"""What is read from printed text must be what TVM's own objects say."""

import pytest
import tvm
import tvm_ffi
from hypothesis import given
from hypothesis import strategies as st
from tvm import relax, s_tir, tirx

from tests import graphs, models
from workbench.analysis import dialects
from workbench.analysis.dialects.tvmscript import parts
from workbench.model.errors import UserError
from workbench.model.ir import Function

BRANCHES = """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor(("n", 4), "float32"), flag: R.Tensor((), "bool")):
        parts = R.split(x, 2, axis=1)
        left = parts[0]
        if flag:
            y = R.exp(left)
        else:
            z = R.negative(left)
            y = R.add(z, left)
        return (y, x)
"""


@pytest.fixture(scope="module")
def stages():
    passes = ("LegalizeOps", "AnnotateTIROpPattern", "FuseOps", "FuseTIR")
    made = {"input": models.transformer_module(2)}
    for name in passes:
        made[name] = getattr(relax.transform, name)()(list(made.values())[-1])
    return made


def _found(root, kind):
    found = []
    tvm_ffi.structural_walk(root, (kind, found.append))
    return found


@pytest.mark.parametrize("stage", ["input", "LegalizeOps", "FuseOps", "FuseTIR"])
def test_each_binding_has_its_op_type_and_operands(stages, stage):
    main = stages[stage]["main"]
    nodes = graphs.printed(stages[stage]).graph("main").nodes
    bindings = [binding for block in main.body.blocks for binding in block.bindings]
    variables = [*main.params, *(binding.var for binding in bindings)]
    named = [index for index, node in enumerate(nodes) if node.name]
    places = dict(zip(variables, named, strict=True))
    for binding in bindings:
        node, value, type_ = nodes[places[binding.var]], binding.value, binding.var.ty
        assert node.type == f"{type_.dtype}{[int(size) for size in type_.shape]}"
        arguments = getattr(value, "args", [value])
        if not hasattr(value, "op"):
            assert node.kind == "alias"
        elif isinstance(value.op, tvm.ir.GlobalVar):
            assert node.callee == value.op.name_hint
        elif value.op.name == "relax.call_tir":
            assert node.callee == arguments[0].name_hint
            arguments = arguments[1].fields
        else:
            assert f"relax.{node.op}" == value.op.name
        tensors = [a for a in arguments if isinstance(a.ty, relax.TensorType)]
        read = [None if nodes[k].kind == "constant" else k for k in node.operands]
        assert read == [places.get(argument) for argument in tensors]


def test_blocks_have_the_loops_reads_and_writes_that_a_schedule_reports(stages):
    module, printed, checked = stages["FuseTIR"], graphs.printed(stages["FuseTIR"]), 0
    schedule = s_tir.Schedule(module)
    for name in [var.name_hint for var in module.functions if var.name_hint != "main"]:
        nodes = printed.graph(name).nodes
        blocks = schedule.get_child_blocks(schedule.get_sblock("root", name))
        read = [node for node in nodes if node.op == "block"]
        for handle, node in zip(blocks, read, strict=True):
            block = schedule.get(handle)
            extents = [str(int(schedule.get(loop).extent)) for loop in schedule.get_loops(handle)]
            assert (node.name, nodes[node.parent].type) == (block.name_hint, " × ".join(extents))
            for ours, regions in ((node.operands, block.reads), (node.writes, block.writes)):
                buffers = dict.fromkeys(region.source for region in regions)
                shapes = [f"{b.dtype}{[int(size) for size in b.shape]}" for b in buffers]
                assert [nodes[index].type for index in ours] == shapes
            checked += 1
    assert checked > 20


def test_a_lowered_kernel_has_each_store(stages):
    kernels = {v: f for v, f in stages["FuseTIR"].functions.items() if v.name_hint != "main"}
    lowered = tvm.IRModule(kernels)
    for name in ("LowerInitBlock", "ConvertBlocksToOpaque", "LowerOpaqueBlock"):
        lowered = getattr(s_tir.transform, name)()(lowered)
    printed = graphs.printed(lowered)
    for var, kernel in lowered.functions.items():
        stores = [node for node in printed.graph(var.name_hint).nodes if node.op == "store"]
        assert len(stores) == len(_found(kernel, tirx.BufferStore))
        assert all(len(store.writes) == 1 for store in stores)


def test_the_call_graph_has_each_call(stages):
    module = stages["FuseOps"]
    nodes = graphs.printed(module).calls().nodes
    ours = {(nodes[caller].callee, node.callee) for node in nodes for caller in node.operands}
    assert ours == {
        (var.name_hint, callee.name_hint)
        for var, function in module.functions.items()
        if isinstance(function, relax.Function)
        for callee in relax.analysis.all_global_vars(function.body)
    }


def test_branches_hold_their_arms_and_join_their_results():
    nodes = graphs.printed(tvm.script.from_source(BRANCHES)).graph("main").nodes
    by_op = {node.op: node for node in nodes}
    assert nodes[0].type == "float32[n, 4]"
    assert by_op["item 0"].item == 0
    assert [nodes[by_op[op].parent].op for op in ("exp", "negative", "add")] == [
        "if",
        "else",
        "else",
    ]
    results = [nodes[k] for k in by_op["if result"].operands]
    assert [nodes[result.operands[0]].op for result in results] == ["exp", "add"]
    assert [nodes[k].op for k in by_op["return"].operands] == ["if result", "input"]


@given(st.data())
def test_damaged_text_is_read_or_refused(stages, data):
    printed = graphs.printed(stages["FuseTIR"]).functions
    text = printed[data.draw(st.sampled_from(sorted(printed)))].unpacked().text
    lines = text.splitlines()
    dropped = data.draw(st.sets(st.integers(0, len(lines) - 1), max_size=4))
    text = "\n".join(line for number, line in enumerate(lines) if number not in dropped)
    try:
        graph = dialects.read(Function("tvmscript", text))
    except UserError as error:
        assert "cannot be read" in str(error)
    else:
        assert all(0 <= end < len(graph.nodes) for edge in graph.edges() for end in edge[:2])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (Function("os", "x"), "cannot draw graphs of os"),
        (Function("tvmscript", "def f(x):\n  return " + "(" * 5000), "cannot be read|too deeply"),
        (Function("tvmscript", "def f(x):\n  return x\0"), "cannot be read"),
    ],
)
def test_unreadable_text_is_refused(function, message):
    with pytest.raises(UserError, match=message):
        dialects.read(function)


@pytest.mark.parametrize("in_dataflow", [True, False])
def test_a_function_read_in_parts_has_the_same_graph(monkeypatch, in_dataflow):
    module = models.transformer_module(2, 4, 8, 2)
    module = module if in_dataflow else relax.transform.ToNonDataflow()(module)
    function = graphs.printed(module).functions["main"].unpacked()
    whole = dialects.read(function)
    monkeypatch.setattr(parts, "PART_LINES", 5)
    assert len(list(parts.parts_of(function.text))) > 10
    assert dialects.read(function) == whole
