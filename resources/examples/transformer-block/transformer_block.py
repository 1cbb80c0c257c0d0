# One encoder block: 16 tokens, width 64, four heads. The input is normalized once for each
# projection, as exporters often leave it, so EliminateCommonSubexpr has work to do.
@I.ir_module
class Module:
    @R.function
    def main(
        x: R.Tensor((1, 16, 64), "float32"),
        gamma1: R.Tensor((64,), "float32"),
        beta1: R.Tensor((64,), "float32"),
        w_query: R.Tensor((64, 64), "float32"),
        w_key: R.Tensor((64, 64), "float32"),
        w_value: R.Tensor((64, 64), "float32"),
        w_out: R.Tensor((64, 64), "float32"),
        gamma2: R.Tensor((64,), "float32"),
        beta2: R.Tensor((64,), "float32"),
        w_up: R.Tensor((64, 256), "float32"),
        b_up: R.Tensor((256,), "float32"),
        w_down: R.Tensor((256, 64), "float32"),
        b_down: R.Tensor((64,), "float32"),
    ):
        with R.dataflow():
            q_norm = R.nn.layer_norm(x, gamma1, beta1, axes=[-1])
            q_flat = R.matmul(q_norm, w_query)
            q_heads = R.reshape(q_flat, (1, 16, 4, 16))
            query = R.permute_dims(q_heads, axes=[0, 2, 1, 3])

            k_norm = R.nn.layer_norm(x, gamma1, beta1, axes=[-1])
            k_flat = R.matmul(k_norm, w_key)
            k_heads = R.reshape(k_flat, (1, 16, 4, 16))
            key = R.permute_dims(k_heads, axes=[0, 2, 3, 1])

            v_norm = R.nn.layer_norm(x, gamma1, beta1, axes=[-1])
            v_flat = R.matmul(v_norm, w_value)
            v_heads = R.reshape(v_flat, (1, 16, 4, 16))
            value = R.permute_dims(v_heads, axes=[0, 2, 1, 3])

            scale = R.rsqrt(R.const(16.0, "float32"))
            scores = R.matmul(query, key)
            scaled = R.multiply(scores, scale)
            weights = R.nn.softmax(scaled)
            mixed = R.matmul(weights, value)
            by_token = R.permute_dims(mixed, axes=[0, 2, 1, 3])
            joined = R.reshape(by_token, (1, 16, 64))
            attended = R.matmul(joined, w_out)
            residual = R.add(x, attended)

            normed = R.nn.layer_norm(residual, gamma2, beta2, axes=[-1])
            up = R.matmul(normed, w_up)
            up_biased = R.add(up, b_up)
            activated = R.nn.gelu(up_biased)
            down = R.matmul(activated, w_down)
            down_biased = R.add(down, b_down)
            out = R.add(residual, down_biased)
            R.output(out)
        return out
