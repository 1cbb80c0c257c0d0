"""Checks that the input module computes what its model does in the framework, and says why not."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from workbench.compilers.abilities.evaluation import Function, Program
from workbench.compilers.abilities.model_graphs import ModelGraph
from workbench.compilers.checks import agreement
from workbench.compilers.checks.agreement import Baseline
from workbench.compilers.checks.checking import OutputChecker
from workbench.compilers.checks.nodes import ImportedModel, NodeComparison, NodeVerdict
from workbench.compilers.interface import explain
from workbench.protocol.importers import ImportFinding
from workbench.protocol.jobs import ExpectedOutputs

_ROUNDING_ERRORS = 8
_SMALL_ERROR = 0.1
"""A node with a larger relative error than this comes after the place where precision was lost."""


class ImportChecker:
    """The comparison of `program`, the input's minimal build, with the model's own runtimes."""

    def __init__(
        self, read_graph: Callable[[], ModelGraph], checker: OutputChecker, program: Program
    ) -> None:
        self._read_graph, self._checker, self._program = read_graph, checker, program
        self._entry = checker.entries[0]
        self._runtimes = {runtime.name: runtime for runtime in checker.runtimes()}
        self._functions: dict[str, Function | None] = {}

    def explain(self, expected: ExpectedOutputs) -> ImportFinding:
        """Why the build does not give `expected`, which a runtime or the user's file has."""
        results = dict(self._results(expected.sample))
        runtimes = list(results)
        if self._checker.samples.expected:
            wanted, own = self._checker.baseline_of(expected), self._own_outputs(expected.sample)
            right = self._agreeing(results, wanted, expected.sample)
            same = [] if right else self._agreeing(results, Baseline(own), expected.sample)
            if same and not all(map(_is_rounding, agreement.recast(wanted, own).outputs, own)):
                message = f"{same[0]} agrees with TVM, so the expected outputs are not the model's."
                return ImportFinding("bad-outputs", message)
            runtimes = right or same or runtimes
        if not runtimes:
            return self._without_node("No runtime can run the model.", expected.sample, None)
        return self._by_nodes(runtimes, expected.sample, must_confirm=False)

    def check(self, skipped: Collection[int]) -> ImportFinding | None:
        """The first wrong node on any set of inputs, or else the first that drops a NaN."""
        samples, dropped = self._checker.samples, None
        for sample in [*range(samples.count(self._entry)), *samples.edge_samples(self._entry)]:
            if sample in skipped or not (runtimes := self._runtimes_that_differ(sample)):
                continue
            finding = self._by_nodes(runtimes, sample, must_confirm=True)
            if finding.cause == "wrong" and finding.runtime and finding.index is not None:
                return finding
            if finding.cause == "drops-nan":
                dropped = dropped or finding
        return dropped

    def _runtimes_that_differ(self, sample: int) -> list[str]:
        """The runtimes from the first that can run the set on, if the build differs from that."""
        runtime, wanted = next(self._results(sample), ("", []))
        arguments, tolerance = self._arguments(sample), self._checker.tolerance
        is_edge = self._checker.samples.edge_kind(self._entry, sample)
        if not wanted or (is_edge and all(np.isnan(w.astype("float64")).all() for w in wanted)):
            return []
        got = self._own_outputs(sample)
        if not agreement.difference(Baseline(wanted), got, arguments, tolerance):
            return []
        again = self._function(runtime)(arguments)
        if agreement.difference(Baseline(wanted), again, arguments, tolerance):
            return []  # The model is random.
        names = list(self._runtimes)
        return [name for name in names[names.index(runtime) :] if self._loads(name)]

    def _by_nodes(self, runtimes: Sequence[str], sample: int, must_confirm: bool) -> ImportFinding:
        self._checker.before_each_run()
        edge = self._checker.samples.edge_kind(self._entry, sample)
        try:
            comparison = NodeComparison(
                self._model,
                runtimes,
                self._arguments(sample),
                self._checker.tolerance,
                must_confirm=must_confirm,
                is_edge=edge is not None,
            )
        except Exception as error:
            why = f"The values of its nodes cannot be computed. {explain(error)}"
            return self._without_node(why, sample, None if must_confirm else runtimes[0])
        first: dict[str, NodeVerdict] = {}
        for verdict in comparison.verdicts():
            first.setdefault(verdict.cause, verdict)
            if verdict.cause == "wrong":
                break
        causes = [cause for cause in ("wrong", "drops-nan", "undefined") if cause in first]
        if causes:
            index, cause, difference = first[causes[0]]
            assert cause != "unchecked"
            message = f"On the same inputs, {difference} (compared with {runtimes[0]})."
            if edge:
                message += f" The model's inputs have {edge}."
            if part := self._graph.nodes[index].part:
                message += f" The node is imported as several, and the wrong one is {part}."
            variable = self._model.nodes.variable_of(self._graph.nodes[index])
            return ImportFinding(
                cause, message, sample, runtimes[0], index, variable, comparison.errors()
            )
        if "unchecked" in first or not comparison.has_outputs(self._own_outputs(sample)):
            why = f"No node that {runtimes[0]} can run alone explains the difference."
            return self._without_node(
                why, sample, None if must_confirm else runtimes[0], comparison
            )
        message = f"Each node agrees with {runtimes[0]} when both are given the same values."
        finding = ImportFinding(
            "rounding", message, sample, runtimes[0], errors=comparison.errors()
        )
        if "rounding" in first:
            verdict = first["rounding"]
            node = self._graph.nodes[verdict.number]
            message = (
                f"The {node.op} node {node.name} is the first that differs from {runtimes[0]}, "
                "and it agrees once its sums accumulate in a wider dtype."
            )
            variable = self._model.nodes.variable_of(node)
            return replace(finding, message=message, index=verdict.number, variable=variable)
        if (number := comparison.only_imprecise_node()) is not None:
            node = self._graph.nodes[number]
            if any(e.node.name == node.name and e.error < _SMALL_ERROR for e in finding.errors):
                message += (
                    f" The {node.op} node {node.name} is the least precise: only its own error is "
                    "over a tenth of the tolerance."
                )
                variable = self._model.nodes.variable_of(node)
                return replace(finding, message=message, index=number, variable=variable)
        return finding

    def _without_node(
        self, why: str, sample: int, runtime: str | None, comparison: NodeComparison | None = None
    ) -> ImportFinding:
        """Where only one node computes anything, it is the wrong one."""
        computing = [index for index, node in enumerate(self._graph.nodes) if node.inputs]
        if len(computing) == 1:
            return ImportFinding("wrong", "", sample, runtime, computing[0])
        errors = comparison.errors() if comparison else ()
        message = f"The wrong node was not found. {why}"
        return ImportFinding("wrong", message, sample, runtime, errors=errors)

    @cached_property
    def _graph(self) -> ModelGraph:
        return self._read_graph()

    @cached_property
    def _model(self) -> ImportedModel:
        return ImportedModel(self._graph)

    def _loads(self, runtime: str) -> bool:
        """Each runtime holds a copy of the weights, so none is loaded until it is needed."""
        if runtime not in self._functions:
            self._functions[runtime] = None
            with suppress(Exception):
                self._functions[runtime] = self._runtimes[runtime].load()
        return self._functions[runtime] is not None

    def _function(self, runtime: str) -> Function:
        function = self._functions[runtime]
        assert function is not None
        return function

    def _results(self, sample: int) -> Iterator[tuple[str, list[Any]]]:
        """The results of each runtime that can run the set of inputs."""
        for name in filter(self._loads, self._runtimes):
            self._checker.before_each_run()
            try:
                results = self._function(name)(self._arguments(sample))
            except Exception:
                if self._checker.samples.edge_kind(self._entry, sample):
                    return  # The preferred runtime finds these inputs invalid.
            else:
                yield name, results

    def _agreeing(self, results: dict[str, list[Any]], wanted: Baseline, sample: int) -> list[str]:
        arguments, tolerance = self._arguments(sample), self._checker.tolerance
        return [
            name
            for name, got in results.items()
            if not agreement.difference(agreement.recast(wanted, got), got, arguments, tolerance)
        ]

    def _own_outputs(self, sample: int) -> list[Any]:
        return self._checker.run(self._program, self._entry, self._arguments(sample))

    def _arguments(self, sample: int) -> list[Any]:
        return self._checker.samples.arguments(self._entry, sample)


def _is_rounding(wanted: Any, got: Any) -> bool:
    """Whether the difference is within a few rounding errors of the largest value."""
    if wanted is None:
        return True
    gap, largest = agreement.precision(got)[1], agreement.magnitudes(np.ma.getdata(wanted))[-1:]
    tolerance = (0.0, _ROUNDING_ERRORS * gap * float(largest.sum()))
    return not agreement.difference(Baseline([wanted]), [got], [], tolerance)
