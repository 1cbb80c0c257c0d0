"""Seeded random modules, for holding the readers of printed IR against TVM's own objects."""

import random

import numpy as np
import tvm
from tvm import relax, tirx

_NAMES = ["lv", "lv", "gv", "x", "add", "exp", "helper", "in", "2d", "a.b", "é", "metadata"]


def relax_module(seed):
    choose, builder = random.Random(seed), relax.BlockBuilder()
    rows = tirx.Var(choose.choice(["n", "if"]), "int64") if choose.random() < 0.3 else 3
    dtype = choose.choice(["float32", "float16"])
    tensor = relax.TensorType((rows, 4), dtype)
    given = relax.Var("x", relax.TensorType(ndim=2, dtype=dtype))
    with builder.function(choose.choice(["helper", "fused-add"]), [given], private=True):
        helper = builder.emit_func_output(given)

    def array(*shape):
        return np.array([choose.randrange(3) for _ in range(int(np.prod(shape)))], dtype).reshape(
            shape
        )

    constants = [relax.const(array(*shape), dtype) for shape in ((4,), (1, 4), (1,), (4,), ())]
    attrs = {
        "z": choose.choice(constants),
        "a": [tvm.runtime.tensor(array(5)), relax.const(array(7), dtype)],
    }
    values = [relax.Var(choose.choice(_NAMES), tensor) for _ in range(2)]
    condition = relax.Var("condition", relax.TensorType((), "bool"))

    def emit(value):
        return builder.emit(value, choose.choice(_NAMES))

    def step():
        a, b, constant = choose.choice(values), choose.choice(values), choose.choice(constants)
        makers = [
            lambda: relax.op.add(a, b),
            lambda: relax.op.multiply(constant, a),
            lambda: relax.op.subtract(a, emit(relax.op.add(constant, choose.choice(constants)))),
            lambda: relax.op.nn.softmax(a),
            lambda: relax.op.matmul(a, relax.const(array(4, 4), dtype)),
            lambda: relax.op.reshape(a, (rows, 4)),
            lambda: relax.TupleGetItem(emit(relax.Tuple([a, b])), choose.randrange(2)),
            lambda: relax.TupleGetItem(
                emit(relax.op.split(emit(relax.op.concat([a, b], 1)), 2, 1)), 1
            ),
            lambda: builder.call_te(tvm.topi.exp, a),
            lambda: builder.match_cast(emit(helper(a)), tensor),
            lambda: relax.op.add(a, emit(relax.op.zeros((4,), dtype))),
            lambda: a,
        ]
        values.append(emit(choose.choice(makers)()))

    with builder.function("main", [*values, condition], attrs if choose.random() < 0.6 else None):
        with builder.dataflow():
            for _ in range(choose.randrange(2, 7)):
                step()
            values[2:] = [builder.emit_output(value) for value in values[-2:]]
        if choose.random() < 0.4:
            values.append(emit(relax.If(condition, relax.op.exp(values[-1]), values[-2])))
        step()
        builder.emit_func_output(relax.Tuple(values[-2:]))
    return builder.get()


def tir_module(seed):
    """Odd seeds have blocks; even ones have scalars, views and lets."""
    choose, with_blocks = random.Random(seed), seed % 2
    count = iter(range(10_000))

    def element(buffers, indexes):
        name, size = choose.choice(buffers)
        return f"{name}[{choose.choice(indexes) if size > 1 else 0}]"

    def body(buffers, indexes, depth):
        buffers, indexes, lines = list(buffers), list(indexes), []
        for _ in range(choose.randrange(1, 4)):
            n, kind = next(count), choose.randrange(8 if depth < 2 else 4)
            store = f"{element(buffers, indexes)} = {element(buffers, indexes)}"
            if kind == 0 and not with_blocks:
                size, scope = choose.choice(
                    [(1, "local"), (1, "global"), (8, "local"), (512, "global")]
                )
                lines.append(f't{n} = T.alloc_buffer(({size},), "float32", scope="{scope}")')
                buffers.append((f"t{n}", size))
                lines.append(f"t{n}[0] = {element(buffers[:-1], indexes)}")
            elif kind == 1 and not with_blocks:
                lines.append(f"k{n}: T.let[T.int32] = K[{choose.choice(indexes)}]")
                lines.append(f'w{n} = T.decl_buffer((4,), "float32", data=A.data)')
                indexes.append(f"k{n}")
                buffers.append((f"w{n}", 4))
                lines.append(f"w{n}[k{n}] = T.float32(1)")
            elif kind == 2:
                lines.append(f'{store} + T.call_extern("float32", "f{n % 2}", B[K[0]])')
            elif kind < 4:
                lines.append(f"{store} * {element(buffers, indexes)}")
            else:
                inner = [*indexes, f"i{n}"]
                if kind == 4:
                    lines.append(f"for i{n}, j{n} in T.grid(2, 4):")
                elif kind == 5:
                    lines.append(f"for i{n} in T.{choose.choice(['serial', 'unroll'])}(1, 3):")
                elif kind == 6 and with_blocks:
                    lines += [f'with T.sblock("b{n}"):', f"    u{n} = T.sblock_alloc_buffer((4,))"]
                    lines.append(f"    u{n}[0] = A[0]")
                    inner = indexes
                else:
                    lines.append(f"if {element(buffers, indexes)} > 0:")
                    lines += [f"    {line}" for line in body(buffers, indexes, depth + 1)]
                    lines.append("else:")
                    inner = indexes
                lines += [f"    {line}" for line in body(buffers, inner, depth + 1)]
        return lines

    lines = [
        f"@T.prim_func(s_tir={bool(with_blocks)})",
        'def main(A: T.Buffer((8,)), B: T.Buffer((8,)), K: T.Buffer((8,), "int32")):',
        *(f"    {line}" for _ in range(2) for line in body([("A", 8), ("B", 8)], ["0"], 0)),
    ]
    return tvm.IRModule({"main": tvm.script.from_source("\n".join(lines))})
