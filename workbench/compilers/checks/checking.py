"""Runs the stages of one program on the same samples, and compares what they give."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from workbench.compilers.abilities.evaluation import Evaluation, Formal, Program
from workbench.compilers.checks import agreement
from workbench.compilers.checks.samples import Samples
from workbench.compilers.interface import Module, explain
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.protocol.diagnosis import Array, Briefing, Expected, Mismatch, Reference

_MAX_UNSTEADY = 0.1
"""With more of its values masked than this, a sample is random or chaotic throughout."""


class Checker:
    """`module` is the project's input. Methods raise UserError with why they could not check.

    `pulse` is called before each run, so that limits apply to one run at a time.
    """

    def __init__(
        self, evaluation: Evaluation, project: Project, module: Module, pulse: Callable[[], None]
    ) -> None:
        self.samples = Samples(evaluation, module, project.checks)
        self._evaluation, self._project, self._module = evaluation, project, module
        rtol, hidden = project.checks.rtol, evaluation.hidden_dtype(module)
        if rtol is None and hidden:
            rtol = agreement.PRECISIONS[hidden][0]
        self.tolerance = (rtol, project.checks.atol)
        self._pulse = pulse
        self._gaps: list[str] = []
        self.entries = list(self._callable())
        self.samples.check_sizes()

    def briefing(self) -> Briefing:
        guessed = any(self.samples.guessed(entry) for entry in self.entries)
        return Briefing(self._evaluation.lowering, self._outside(), guessed)

    def build(self, stage: Module, optimise: bool = False) -> Program:
        if not self.entries:
            raise UserError(next(iter(self._gaps), "The module has no function to call."))
        for entry in self.entries:
            if entry not in self._evaluation.entries(stage):
                raise UserError(f"The signature changed: {entry} is no longer an entry function.")
            before, after = (
                self._evaluation.parameters(module, entry, self.samples.sizes())
                for module in (self._module, stage)
            )
            if before is not None and after is not None and _spelled(before) != _spelled(after):
                raise UserError(
                    f"The signature changed: {entry} took {_spelled(before)}, "
                    f"and now takes {_spelled(after)}."
                )
        try:
            return self._evaluation.build(stage, self._project.context, optimise)
        except Exception as error:
            raise UserError(f"It cannot be built. {explain(error)}") from None

    def observe(self, program: Program) -> Reference:
        """A sample that fails or says nothing is left out, as long as another is of use."""
        expected: list[Expected] = []
        gaps = list(self._gaps)
        for entry in self.entries:
            reasons = []
            for sample in range(count := self.samples.count(entry)):
                try:
                    expected.append(self._observed(program, entry, sample))
                except UserError as error:
                    reasons.append(str(error))
            gaps += reasons[:1] * (len(reasons) == count)
        if not expected:
            raise UserError(gaps[0])
        return Reference("the input module", False, tuple(expected), tuple(gaps))

    def check(self, program: Program, reference: Reference) -> Mismatch | None:
        for expected in reference.expected:
            entry = expected.entry
            arguments = self.samples.arguments(entry, expected.sample)
            actual = self._run(program, entry, arguments)
            wanted = list(map(decoded, expected.outputs))
            if reference.outside:
                wanted = agreement.recast(wanted, actual)
            if found := agreement.difference(wanted, actual, arguments, self.tolerance):
                message = f"In {entry}, {found} (compared with {reference.origin})."
                return Mismatch(message, expected)
        return None

    def _callable(self) -> Iterator[str]:
        for entry in self.samples.entries:
            try:
                self.samples.arguments(entry, 0)
            except Exception as error:
                cause = str(error) if isinstance(error, UserError) else explain(error)
                self._gaps.append(f"No inputs can be made for {entry}. {cause}")
            else:
                yield entry

    def _run(self, program: Program, entry: str, arguments: Sequence[Any]) -> list[Any]:
        self._pulse()
        try:
            return program.run(entry, arguments)
        except Exception as error:
            raise UserError(f"{entry} cannot be run. {explain(error)}") from None

    def _observed(self, program: Program, entry: str, sample: int) -> Expected:
        arguments = self.samples.arguments(entry, sample)
        outputs = agreement.steady(partial(self._run, program, entry), arguments, self.tolerance)
        if not _is_steady(outputs):
            raise UserError(
                f"The results of {entry} are random, or change with the last bit of its inputs "
                "by more than the tolerance."
            )
        finite = [_finite(output).any() for output in outputs if output.size]
        if not finite or (not all(finite) and not self._project.checks.arrays):
            raise UserError(
                f"{entry} gives nothing, or only NaN and infinity, on made-up inputs. "
                "Give it inputs of your own."
            )
        return Expected(entry, sample, tuple(map(encoded, outputs)))

    def _outside(self) -> Reference | None:
        samples, source = self.samples, self._project.input
        if samples.expected:
            given = Expected(samples.entries[0], 0, tuple(map(encoded, samples.expected)))
            name = Path(self._project.checks.arrays or "").name
            return Reference(f"the outputs in {name}", True, (given,))
        entry = next(iter(self.entries), None)
        runtime = source and self._evaluation.outside(source, self._module)
        if not entry or not runtime:
            return None
        name, function = runtime
        expected = []
        for sample in range(samples.count(entry)):
            try:
                outputs = agreement.steady(
                    function, samples.arguments(entry, sample), self.tolerance
                )
            except Exception:
                continue
            # Runtimes are free to differ in what they make of a NaN.
            if outputs and _is_steady(outputs) and all(_finite(o).all() for o in outputs):
                expected.append(Expected(entry, sample, tuple(map(encoded, outputs))))
        return Reference(name, True, tuple(expected)) if expected else None


def encoded(values: Any) -> Array:
    ignored = np.packbits(np.ma.getmaskarray(values)).tobytes()
    return Array(values.dtype.name, values.shape, np.ma.getdata(values).tobytes(), ignored)


def decoded(array: Array) -> Any:
    values = np.frombuffer(array.data, array.dtype).reshape(array.shape)
    mask = np.unpackbits(np.frombuffer(array.ignored, "uint8"), count=values.size)
    return np.ma.array(values, mask=mask.reshape(array.shape).astype(bool))


def _is_steady(outputs: Sequence[Any]) -> bool:
    return all(output.mask.sum() <= _MAX_UNSTEADY * output.size for output in outputs)


def _finite(values: Any) -> Any:
    return np.isfinite(np.ma.getdata(values).astype("float64"))


def _spelled(formals: Sequence[Formal]) -> str:
    parts = (
        _spelled(f.fields) if f.kind == "tuple" else f"{f.dtype}{list(f.shape)}" for f in formals
    )
    return f"({', '.join(parts)})"
