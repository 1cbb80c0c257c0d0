"""Modules to draw, and measures of a drawing. Importing this loads neither TVM nor Graphviz."""

import random
from itertools import pairwise

import numpy as np

from workbench.analysis.graphs.modules import PrintedModule
from workbench.model.ir import Function, PackedFunction


def printed(module):
    """A TVM module as the application gets it."""
    from workbench.compilers.tvm.printing import Printer

    return PrintedModule(Printer().functions(module))


def written(**texts):
    return PrintedModule(
        {name: PackedFunction.of(Function("tvmscript", text)) for name, text in texts.items()}
    )


def function(bindings, parameters="x"):
    """Printed Relax, from lines such as `a = R.exp(x)`. It returns the last."""
    tensor = 'R.Tensor((4,), dtype="float32")'
    signature = ", ".join(f"{name}: {tensor}" for name in parameters.split())
    body = [line.replace(" = ", f": {tensor} = ", 1) for line in bindings]
    lines = [f"def main({signature}):", *body, f"return {bindings[-1].split()[0]}"]
    return "@R.function\n" + "\n    ".join(lines)


def mesh(count, width):
    """Rows of ops, each of which takes two of the rows above. No few values cut it in two."""
    choose = random.Random(0)
    lines = [f"v{n} = R.exp(x)" for n in range(width)]
    for n in range(width, count):
        near = choose.randrange(max(n // width - 3, 0) * width, n // width * width)
        lines.append(f"v{n} = R.add(v{n - width}, v{near})")
    return written(main=function(lines))


def routes_of(drawing):
    curves = np.frombuffer(drawing.curves, np.float32).reshape(-1, 4, 2)
    bounds = np.frombuffer(drawing.bounds, np.int32)
    return [
        [curves[a, 0].tolist(), *curves[a:b, 1:].reshape(-1, 2).tolist()]
        for a, b in pairwise(bounds)
    ]


def sampled(route, steps=8):
    """Points along a route."""
    t = np.linspace(0, 1, steps, endpoint=False)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    points = np.array(route, float)
    return np.vstack(
        [*(weights @ points[k : k + 4] for k in range(0, len(route) - 1, 3)), route[-1]]
    )


def crossings(routes, edges):
    """How often the routes of two edges with no box in common cross."""
    lines = [sampled(route) for route in routes]
    spans = [(line[:, 1].min(), line[:, 1].max()) for line in lines]

    def straddles(a, b):
        along, to = (a[1:] - a[:-1])[:, None], b[None] - a[:-1, None]
        left = along[..., 0] * to[..., 1] > along[..., 1] * to[..., 0]
        return left[:, 1:] != left[:, :-1]

    return sum(
        int((straddles(lines[i], lines[j]) & straddles(lines[j], lines[i]).T).sum())
        for i in range(len(lines))
        for j in range(i)
        if spans[i][0] <= spans[j][1] and spans[j][0] <= spans[i][1]
        if not set(edges[i]) & set(edges[j])
    )
