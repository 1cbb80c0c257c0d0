# A matrix product and its activation, as plain loops. DLight tiles them for the GPU, and the
# lowering passes turn the blocks into a kernel and its host function. No GPU is needed.
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main(
        A: T.Buffer((256, 256), "float32"),
        B: T.Buffer((256, 256), "float32"),
        Out: T.Buffer((256, 256), "float32"),
    ):
        T.func_attr({"tirx.noalias": True})
        C = T.sblock_alloc_buffer((256, 256), "float32")
        for i, j, k in T.grid(256, 256, 256):
            with T.sblock("matmul"):
                vi, vj, vk = T.axis.remap("SSR", [i, j, k])
                with T.init():
                    C[vi, vj] = T.float32(0)
                C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]
        for i, j in T.grid(256, 256):
            with T.sblock("relu"):
                vi, vj = T.axis.remap("SS", [i, j])
                Out[vi, vj] = T.max(C[vi, vj], T.float32(0))
