"""Compares an imported model with its framework node by node, on one set of inputs.

An error at a node's output may come from earlier nodes. So the framework is given the compiler's
own values of the node's inputs, and the node is wrong only if the results still differ.
"""

import copy
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from workbench.compilers.abilities.evaluation import Arguments
from workbench.compilers.abilities.model_graphs import ModelGraph, Values
from workbench.compilers.checks import agreement
from workbench.compilers.checks.agreement import Baseline
from workbench.model.diagnosis import FrameworkNode, NodeError

_MAX_OFF_BY_ONE = 0.001
"""The share of a quantized output that may be rounded the other way."""
_EDGE_NOISE = 0.03
"""The error that an exact zero may have on edge inputs, relative to the tolerance at 1."""
_ORDERING = re.compile(r"(?i)(?<!soft)max|min(?!g)|topk|sort|unique|median")
_QUANTIZING = re.compile(r"(?i)quantize|qlinear")
_CONVOLVING = re.compile(r"(?i)conv(?!ert)")
"""These match the names of operators, in ONNX and in PyTorch."""


class NodeVerdict(NamedTuple):
    """A node whose result differs from the framework's, and how."""

    number: int
    cause: Literal["wrong", "rounding", "drops-nan", "undefined", "unchecked"]
    difference: str = ""


class ImportedModel:
    """A model's builds that return the value of every node. Each is made when first needed."""

    def __init__(self, graph: ModelGraph) -> None:
        self.graph = graph
        self.nodes = graph.imported(len(graph.nodes))
        self.run = graph.compiled(self.nodes, widened=False)

    @cached_property
    def run_widened(self) -> Callable[[Arguments], Values]:
        return self.graph.compiled(self.nodes, widened=True)


def framework_values(graph: ModelGraph, runtimes: Sequence[str], arguments: Arguments) -> Values:
    """Every value that one of the runtimes can compute."""
    values = {**graph.constants(), **dict(zip(graph.inputs, arguments, strict=True))}
    for index in graph.ancestors(graph.outputs):
        node = graph.nodes[index]
        for runtime in runtimes:
            with suppress(Exception):
                given = [values[name] for name in node.inputs]
                results = graph.node_function(runtime, index, given)(given)
                values.update(zip(node.outputs, results, strict=True))
                break
    return values


class NodeComparison:
    """The values of a model's nodes as the compiler and the framework compute them.

    The first of `runtimes` is the reference, and a second may dispute it. With `must_confirm`, a
    node is wrong only if they agree. On an `is_edge` set of inputs, a dropped NaN is told apart.
    """

    def __init__(
        self,
        model: ImportedModel,
        runtimes: Sequence[str],
        arguments: Arguments,
        tolerance: agreement.Tolerance,
        must_confirm: bool,
        is_edge: bool,
    ) -> None:
        self._model, self._graph, self._runtimes = model, model.graph, runtimes
        self._arguments, self._tolerance = arguments, tolerance
        self._must_confirm, self._is_edge = must_confirm, is_edge
        self._expected = framework_values(self._graph, runtimes, arguments)
        self._actual = model.run(arguments)

    def verdicts(self) -> Iterator[NodeVerdict]:
        """The verdicts on the nodes that differ, starting with those whose difference reaches an
        output.

        Shape and dtype are checked only for those: an importer may use another type for a value
        that later nodes handle correctly.
        """
        differing, suspects = set(self._graph.outputs), []
        for index in reversed(range(len(self._graph.nodes))):
            node = self._graph.nodes[index]
            if any(name in differing and self._differs(name) for name in node.outputs):
                differing.update(node.inputs)
                suspects.append(index)
        others = sorted(set(self._graph.ancestors(self._graph.outputs)) - set(suspects))
        for indexes, is_strict in ((suspects[::-1], True), (others, False)):
            for index in indexes:
                if verdict := self._verdict(index, is_strict):
                    yield verdict

    def _differs(self, name: str) -> bool:
        """Whether a value differs, through its own node or an earlier one."""
        if name not in self._expected or name not in self._actual:
            return name in self._actual
        wanted, got = _flat([self._expected[name]]), _flat([self._actual[name]])
        return bool(agreement.difference(Baseline(wanted), got, self._arguments, self._tolerance))

    def has_outputs(self, outputs: Sequence[Any]) -> bool:
        """Whether the build that returns every value gives these as the model's outputs."""
        values = {**self._expected, **self._actual}
        own = _flat([values[name] for name in self._graph.outputs if name in values])
        return not agreement.difference(Baseline(own), outputs, self._arguments, self._tolerance)

    def errors(self) -> tuple[NodeError, ...]:
        """The relative error after each node that gives floats."""
        errors = []
        for node in self._graph.nodes:
            known = [n for n in node.outputs if n in self._expected and n in self._actual]
            if known and node.inputs:
                error = _relative_error(self._expected[known[0]], self._actual[known[0]])
                if error is not None:
                    variable = self._model.nodes.variables.get(known[0])
                    errors.append(NodeError(FrameworkNode(node.name, node.op), error, variable))
        return tuple(errors)

    def only_imprecise_node(self) -> int | None:
        """The node whose own error is over a tenth of the tolerance, if there is just one."""
        rtol, atol = self._tolerance
        if rtol is None:
            rtol = agreement.precision(_flat(list(self._actual.values())))[0]
        tighter = copy.copy(self)
        tighter._tolerance = (rtol / 10, None if atol is None else atol / 10)
        found = []
        for index in self._graph.ancestors(self._graph.outputs):
            with suppress(Exception):
                if tighter._own_difference(self._runtimes[0], index, self._actual, False, False):
                    found.append(index)
            if len(found) > 1:
                return None
        return found[0] if found else None

    @cached_property
    def _widened(self) -> Values | None:
        with suppress(Exception):
            return self._model.run_widened(self._arguments)
        return None

    def _verdict(self, index: int, is_strict: bool) -> NodeVerdict | None:
        def difference(runtime: str, values: Values, ignore_nan: bool = False) -> str | None:
            return self._own_difference(runtime, index, values, is_strict, ignore_nan)

        first, *others = self._runtimes
        try:
            found = difference(first, self._actual)
        except Exception:
            return NodeVerdict(index, "unchecked")
        if not found:
            return None
        for other in others:
            try:
                if not difference(other, self._actual) or (
                    self._must_confirm and self._disagree(index, first, other)
                ):
                    return NodeVerdict(index, "undefined", found)
            except Exception:
                if self._must_confirm and not all(
                    map(_is_finite, _flat(self._inputs(index, self._actual)))
                ):
                    return NodeVerdict(index, "undefined", found)
        if self._is_edge and not difference(first, self._actual, ignore_nan=True):
            return NodeVerdict(index, "drops-nan", found)
        if self._is_edge and self._has_no_defined_result(index):
            return NodeVerdict(index, "undefined", found)
        with suppress(Exception):
            if self._widened and not difference(first, self._widened):
                return NodeVerdict(index, "rounding", found)
        return NodeVerdict(index, "wrong", found)

    def _has_no_defined_result(self, index: int) -> bool:
        """Whether a node's inputs leave its result open, even if two runtimes happen to agree.

        NaN has no place in an order, and no integer value. Nor has a quotient by a scale of zero.
        A convolution may or may not multiply an infinity by the zeros that it pads with.
        """
        node, given = self._graph.nodes[index], _flat(self._inputs(index, self._actual))
        results = _flat([self._expected[name] for name in node.outputs if name in self._expected])
        gives_integers = any(result.dtype.kind in "iu" for result in results)
        if _CONVOLVING.search(node.op) and not all(map(_is_finite, given)):
            return True
        if any(_is_nan(array).any() for array in given):
            return gives_integers or bool(_ORDERING.search(node.op))
        floats = list(agreement.float_arrays(given))
        if gives_integers and _QUANTIZING.search(node.op):
            return not all(map(_is_finite, floats)) or any((a == 0).any() for a in floats[1:])
        return False

    def _inputs(self, index: int, values: Values) -> list[Any]:
        """The compiler's values of a node's inputs, in the types that the framework takes."""
        names = self._graph.nodes[index].inputs
        given = [_like(self._expected[name], values.get(name)) for name in names]
        return [self._expected[n] if v is None else v for n, v in zip(names, given, strict=True)]

    def _own_difference(
        self, runtime: str, index: int, values: Values, is_strict: bool, ignore_nan: bool
    ) -> str | None:
        """How a node's results in `values` differ from the runtime's, given its inputs there."""
        outputs, given = self._graph.nodes[index].outputs, self._inputs(index, values)
        function = self._graph.node_function(runtime, index, given)

        def compared(inputs: Sequence[Any]) -> list[Any]:
            return _flat([r for n, r in zip(outputs, function(inputs), strict=True) if n in values])

        wanted, got = compared(given), _flat([values[name] for name in outputs if name in values])
        if len(wanted) == len(got):
            got = [_as_rounded(*pair, given) for pair in zip(wanted, got, strict=True)]
            if not is_strict:
                got = [
                    w if (g := _like(w, a)) is None else g for w, a in zip(wanted, got, strict=True)
                ]
        if not agreement.difference(Baseline(wanted), got, given, self._tolerance):
            return None
        noise: Sequence[float] = [0.0] * len(wanted)
        with suppress(Exception):  # An input that is a size or a scale may not be moved.
            noise = agreement.baseline(compared, given, self._tolerance, mask=False).noise
        if self._is_edge:
            noise = [
                n + _EDGE_NOISE * agreement.precision(w)[0]
                for n, w in zip(noise, wanted, strict=True)
            ]
        if ignore_nan:
            wanted = [np.ma.array(w, mask=_is_nan(w)) for w in wanted]
        return agreement.difference(Baseline(wanted, noise), got, given, self._tolerance)

    def _disagree(self, index: int, *runtimes: str) -> bool:
        given = self._inputs(index, self._actual)
        first, second = (_flat(self._graph.node_function(r, index, given)(given)) for r in runtimes)
        return bool(agreement.difference(Baseline(first), second, given, self._tolerance))


def _flat(values: Sequence[Any]) -> list[Any]:
    return [
        np.asarray(a) for value in values for a in (value if isinstance(value, list) else [value])
    ]


def _is_nan(array: Any) -> Any:
    return np.isnan(array.astype("float64"))


def _is_finite(array: Any) -> bool:
    return bool(np.isfinite(array.astype("float64")).all())


def _like(expected: Any, actual: Any) -> Any:
    """`actual` in the shape and dtype of `expected`, or None if it has another size."""
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        items = list(map(_like, expected, actual))
        return None if any(item is None for item in items) else items
    if not (isinstance(expected, np.ndarray) and isinstance(actual, np.ndarray)):
        return None
    with np.errstate(all="ignore"):
        return (
            actual.reshape(expected.shape).astype(expected.dtype)
            if actual.size == expected.size
            else None
        )


def _as_rounded(expected: Any, actual: Any, inputs: Sequence[Any]) -> Any:
    """`expected`, if both are integers made of floats and only a few values are one step apart."""
    same_type = (expected.shape, expected.dtype) == (actual.shape, actual.dtype)
    if same_type and expected.dtype.kind in "iu" and any(agreement.precision(list(inputs))):
        steps = np.abs(expected.astype("float64") - actual)
        if steps.max(initial=0) == 1 and steps.mean() <= _MAX_OFF_BY_ONE:
            return expected
    return actual


def _relative_error(expected: Any, actual: Any) -> float | None:
    """The norm of the difference over that of `expected`, among the values that are finite."""
    actual = _like(expected, actual)
    if not isinstance(actual, np.ndarray) or not any(agreement.precision(expected)):
        return None
    wanted, got = expected.astype("float64").ravel(), actual.astype("float64").ravel()
    finite = np.isfinite(wanted) & np.isfinite(got)
    size = np.linalg.norm(wanted[finite])
    return float(np.linalg.norm(got[finite] - wanted[finite]) / size) if size else None
