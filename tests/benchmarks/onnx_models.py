"""Seeded ONNX models, spelled as PyTorch's exporter spells them."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper, shape_inference


class GraphWriter:
    """Collects nodes and weights. `graph.Relu(x)` adds a node and gives its output's name."""

    def __init__(self, **inputs):
        self.inputs, self.nodes, self.weights = inputs, [], []
        self.random = np.random.default_rng(0)

    def __getattr__(self, op):
        def add(*inputs, **attributes):
            names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
            output = f"{op}_{len(self.nodes)}"
            self.nodes.append(helper.make_node(op, names, [output], **attributes))
            return output

        return add

    def constant(self, values):
        values = np.asarray(values)
        values = values.astype("float32" if values.dtype.kind == "f" else "int64")
        self.weights.append(numpy_helper.from_array(values, f"weight_{len(self.weights)}"))
        return self.weights[-1].name

    def normal(self, *shape, scale=0.1, mean=0.0):
        return self.random.standard_normal(shape, "float32") * scale + mean

    def convolution(self, x, inputs, outputs, size, stride=1, groups=1, padding=None):
        scale = (1.5 / (inputs // groups * size * size)) ** 0.5
        return self.Conv(
            x,
            self.normal(outputs, inputs // groups, size, size, scale=scale),
            self.normal(outputs),
            kernel_shape=[size, size],
            strides=[stride, stride],
            pads=[size // 2 if padding is None else padding] * 4,
            group=groups,
        )

    def linear(self, x, inputs, outputs, bias=True):
        x = self.MatMul(x, self.normal(inputs, outputs, scale=inputs**-0.5))
        return self.Add(self.normal(outputs), x) if bias else x

    def classifier(self, x, channels):
        x = self.Flatten(self.GlobalAveragePool(x))
        weights = self.normal(1000, channels, scale=channels**-0.5)
        return self.Gemm(x, weights, self.normal(1000), transB=1)

    def model(self, *outputs):
        def declare(name, shape):
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

        inputs = [declare(*item) for item in self.inputs.items()]
        outputs = [declare(name, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "model", inputs, outputs, self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return shape_inference.infer_shapes(model)


def resnet18():
    g = GraphWriter(image=(1, 3, 224, 224))
    x = g.Relu(g.convolution("image", 3, 64, 7, stride=2))
    x, inputs = g.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 64
    for outputs in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = outputs // inputs
        y = g.Relu(g.convolution(x, inputs, outputs, 3, stride))
        y = g.convolution(y, outputs, outputs, 3)
        shortcut = x if stride == 1 else g.convolution(x, inputs, outputs, 1, stride)
        x, inputs = g.Relu(g.Add(y, shortcut)), outputs
    return g.model(g.classifier(x, 512))


def mobilenet():
    """Inverted residual blocks, with relu6 first and then hardswish and squeeze-excite."""
    g = GraphWriter(image=(1, 3, 224, 224))
    x, inputs = g.HardSwish(g.convolution("image", 3, 16, 3, stride=2)), 16
    blocks = [(16, 16, 3, 1), (64, 24, 3, 2), (72, 24, 3, 1), (72, 40, 5, 2), (120, 40, 5, 1)]
    blocks += [(240, 80, 3, 2), (200, 80, 3, 1), (480, 112, 3, 1), (672, 112, 3, 1)]
    blocks += [(672, 160, 5, 2), (960, 160, 5, 1), (960, 160, 5, 1)]
    for number, (hidden, outputs, size, stride) in enumerate(blocks):
        activate = g.HardSwish if number > 4 else lambda y: g.Clip(y, 0.0, 6.0)
        y = activate(g.convolution(x, inputs, hidden, 1))
        y = activate(g.convolution(y, hidden, hidden, size, stride, groups=hidden))
        if size == 5 or number > 6:
            gate = g.Relu(g.convolution(g.GlobalAveragePool(y), hidden, hidden // 4, 1))
            y = g.Mul(y, g.HardSigmoid(g.convolution(gate, hidden // 4, hidden, 1), alpha=1 / 6))
        y = g.convolution(y, hidden, outputs, 1)
        x, inputs = g.Add(x, y) if (inputs, stride) == (outputs, 1) else y, outputs
    return g.model(g.classifier(g.HardSwish(g.convolution(x, inputs, 960, 1)), 960))


def vision_transformer(layers=6, width=192, heads=3):
    """It has 197 tokens, a prime number."""
    g = GraphWriter(image=(1, 3, 224, 224))

    def norm(x):
        return g.LayerNormalization(x, g.normal(width, mean=1.0), g.normal(width), epsilon=1e-6)

    x = g.Reshape(g.convolution("image", 3, width, 16, stride=16, padding=0), [1, width, 196])
    x = g.Concat(g.normal(1, 1, width), g.Transpose(x, perm=[0, 2, 1]), axis=1)
    x = g.Add(x, g.normal(1, 197, width))
    for _ in range(layers):
        y = norm(x)
        q, k, v = (
            g.Transpose(g.Reshape(g.linear(y, width, width), [1, 197, heads, -1]), perm=order)
            for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        y = g.MatMul(g.Softmax(g.Mul(g.MatMul(q, k), (width // heads) ** -0.5), axis=-1), v)
        y = g.Reshape(g.Transpose(y, perm=[0, 2, 1, 3]), [1, 197, width])
        x = g.Add(x, g.linear(y, width, width))
        y = g.linear(norm(x), width, 4 * width)
        y = g.Mul(g.Mul(y, g.Add(g.Erf(g.Div(y, 2**0.5)), 1.0)), 0.5)
        x = g.Add(x, g.linear(y, 4 * width, width))
    return g.model(g.linear(g.Gather(norm(x), 0, axis=1), width, 1000))


def decoder(layers=4, width=512, heads=8, hidden=1376, past=127):
    """One token, with RMSNorm, RoPE, attention over a cache, and a gated feed-forward block."""
    size = width // heads
    caches = {f"{kind}{n}": (1, heads, past, size) for n in range(layers) for kind in "kv"}
    g = GraphWriter(token=(1, 1, width), cos=(1, 1, 1, size), sin=(1, 1, 1, size), **caches)

    def norm(x):
        root = g.Sqrt(g.Add(g.ReduceMean(g.Pow(x, 2.0), axes=[-1]), 1e-6))
        return g.Mul(g.normal(width, mean=1.0), g.Mul(x, g.Div(1.0, root)))

    def project(x):
        x = g.Reshape(g.linear(x, width, width, bias=False), [1, 1, heads, size])
        return g.Transpose(x, perm=[0, 2, 1, 3])

    def rotate(x):
        low, high = g.Slice(x, [0], [size // 2], [3]), g.Slice(x, [size // 2], [size], [3])
        return g.Add(g.Mul(x, "cos"), g.Mul(g.Concat(g.Neg(high), low, axis=-1), "sin"))

    x, present = "token", []
    for n in range(layers):
        y = norm(x)
        q = rotate(project(y))
        k, v = g.Concat(f"k{n}", rotate(project(y)), axis=2), g.Concat(f"v{n}", project(y), axis=2)
        present += [k, v]
        scores = g.Mul(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])), size**-0.5)
        y = g.Transpose(g.MatMul(g.Softmax(scores, axis=-1), v), perm=[0, 2, 1, 3])
        x = g.Add(x, g.linear(g.Reshape(y, [1, 1, width]), width, width, bias=False))
        y = norm(x)
        gate = g.linear(y, width, hidden, bias=False)
        y = g.Mul(g.Mul(gate, g.Sigmoid(gate)), g.linear(y, width, hidden, bias=False))
        x = g.Add(x, g.linear(y, hidden, width, bias=False))
    return g.model(g.linear(norm(x), width, 4000, bias=False), *present)
