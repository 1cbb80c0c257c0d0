# A two-layer perceptron. Watch FoldConstant compute the scale, and FuseOps join each
# matmul with the bias and activation that follow it.
@I.ir_module
class Module:
    @R.function
    def main(
        x: R.Tensor((8, 784), "float32"),
        w1: R.Tensor((784, 128), "float32"),
        b1: R.Tensor((128,), "float32"),
        w2: R.Tensor((128, 10), "float32"),
        b2: R.Tensor((10,), "float32"),
    ):
        with R.dataflow():
            scale = R.divide(R.const(1.0, "float32"), R.const(255.0, "float32"))
            pixels = R.multiply(x, scale)
            dense1 = R.matmul(pixels, w1)
            biased1 = R.add(dense1, b1)
            hidden = R.nn.relu(biased1)
            dense2 = R.matmul(hidden, w2)
            logits = R.add(dense2, b2)
            probabilities = R.nn.softmax(logits)
            R.output(probabilities)
        return probabilities
