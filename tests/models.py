"""Models for tests and benchmarks. Importing this does not import TVM."""

from pathlib import Path

from workbench.model.project import Input

MINILM_SHAPES = dict.fromkeys(("input_ids", "attention_mask", "token_type_ids"), (1, 32))

MLP = """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((2, 4), "float32"), w: R.Tensor((4, 4), "float32")):
        with R.dataflow():
            scale = R.add(R.const(1.0, "float32"), R.const(2.0, "float32"))
            a = R.matmul(x, w)
            b = R.matmul(x, w)
            c = R.nn.relu(R.add(a, b))
            out = R.multiply(c, scale)
            R.output(out)
        return out
"""
"""Has a constant to fold, a common subexpression and ops to fuse."""

RAISES = (
    """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((5,), "float32"), p: R.Tensor((5, 3), "float32"),
             q: R.Tensor((5, 3), "float32")):
        with R.dataflow():
            out = R.multiply(R.matmul(x, p), R.matmul(x, q))
            R.output(out)
        return out
""",
    "Normalize, CombineParallelMatmul, DeadCodeElimination",
)

CRASHES = (
    """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((2, 3), "float32")):
        R.func_attr({"num_input": 1000000})
        with R.dataflow():
            out = R.add(x, x)
            R.output(out)
        return out
""",
    "Normalize, LiftTransformParams, DeadCodeElimination",
)
"""It reads that many parameters. Just past the end, a warm heap may happen to hold valid ones."""

HANGS = (
    """
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((8,), "float32")):
        for i in T.unroll(2000000000):
            A[i % 8] = A[i % 8] + T.float32(1)
""",
    "FlattenBuffer, UnrollLoop, RemoveNoOp",
)
"""Each is a module and a pipeline whose second pass fails. This one grows by 300 MB a second."""


def written(folder, text=MLP, name="module.py"):
    path = Path(folder, name)
    path.write_text(text, encoding="utf-8")
    return Input(str(path))


def minilm():
    """Needs the network the first time, so it is for benchmarks only."""
    from huggingface_hub import hf_hub_download

    return Input(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), MINILM_SHAPES)


def transformer_module(layers, tokens=16, width=64, heads=4, masked=False):
    """An encoder with seeded constant weights, and 29 bindings a layer.

    With `masked`, as in BERT, a second input is added to the attention scores of every layer.
    """
    import numpy as np
    from tvm import relax
    from tvm.relax import op

    random = np.random.default_rng(0)
    builder = relax.BlockBuilder()
    emit = builder.emit

    def weight(*shape):
        return relax.const(random.normal(0, shape[0] ** -0.5, shape).astype("float32"))

    def dense(x, inputs, outputs):
        return emit(op.add(emit(op.matmul(x, weight(inputs, outputs))), weight(outputs)))

    def split(x, axes):
        x = emit(op.reshape(dense(x, width, width), (1, tokens, heads, width // heads)))
        return emit(op.permute_dims(x, axes))

    def add_and_norm(x, y):
        return emit(op.nn.layer_norm(emit(op.add(x, y)), weight(width), weight(width), -1))

    x = relax.Var("x", relax.TensorType((1, tokens, width), "float32"))
    mask = relax.Var("mask", relax.TensorType((1, 1, 1, tokens), "float32"))
    with builder.function("main", [x, mask] if masked else [x]):
        with builder.dataflow():
            for _ in range(layers):
                q, k, v = split(x, (0, 2, 1, 3)), split(x, (0, 2, 3, 1)), split(x, (0, 2, 1, 3))
                scores = emit(op.matmul(q, k))
                scores = emit(op.multiply(scores, relax.const((width // heads) ** -0.5)))
                scores = emit(op.add(scores, mask)) if masked else scores
                mixed = emit(op.matmul(emit(op.nn.softmax(scores)), v))
                mixed = emit(op.permute_dims(mixed, (0, 2, 1, 3)))
                mixed = emit(op.reshape(mixed, (1, tokens, width)))
                x = add_and_norm(x, dense(mixed, width, width))
                hidden = emit(op.nn.gelu(dense(x, width, 2 * width)))
                x = add_and_norm(x, dense(hidden, 2 * width, width))
            result = builder.emit_output(x)
        builder.emit_func_output(result)
    return builder.get()


def transformer(folder, layers):
    import tvm

    text = tvm.ir.save_json(transformer_module(layers))
    return written(folder, text, f"transformer{layers}.json")
