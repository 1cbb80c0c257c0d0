"""Builds a function, runs it here or through TVM's RPC, and times it with TVM's own evaluator."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy
import tvm
import tvm_ffi
from tvm import s_tir, tirx

from workbench.compilers.checks import agreement
from workbench.compilers.tvm import contexts, rpc_sessions
from workbench.compilers.tvm.schedules.replaying import cause_of
from workbench.model.errors import UserError
from workbench.model.traces.measurement import Bench, Timing

_ENTRY = "measured"
_MIN_REPEAT_MS = 40
_TOLERANCE = (None, None)


class Rig:
    """One unscheduled function on one bench, with the outputs that its schedules must give."""

    def __init__(self, function: Any, bench: Bench) -> None:
        self._function, self._bench = function, bench
        self._target = contexts.hosted_target(bench.target)
        self._inputs = _inputs(function, bench.size)
        self._expected: agreement.Baseline | None = None

    def measure(self, function: Any | None, say: Callable[[str], None]) -> Timing:
        """None stands for the unscheduled function."""
        session = rpc_sessions.connect(self._bench.remote, say) if self._bench.remote else None
        device = (session or tvm).device(self._target.get_target_device_type())
        if not device.exist:
            where = "The server" if session else "This machine"
            raise UserError(f"{where} has no {self._target.kind.name} device that TVM can use.")
        if function is None or self._expected is None:
            built = self._load(self._unscheduled(), session, say)
            self._expected = agreement.baseline(
                lambda inputs: self._run(built, device, say, inputs)[0],
                self._inputs,
                _TOLERANCE,
                mask=False,
            )
        if function is not None:
            built = self._load(function, session, say)
        outputs, arguments = self._run(built, device, say)
        names = [str(p.name) for p in self._function.params if tirx.is_buffer_var(p)]
        found = agreement.difference(self._expected, outputs, self._inputs, _TOLERANCE, names)
        mismatch = f"{found}." if found else None
        say("Timing")
        repeats = self._bench.repeats
        timer = built.time_evaluator(_ENTRY, device, 1, repeats, min_repeat_ms=_MIN_REPEAT_MS)
        return Timing(tuple(map(float, timer(*arguments).results)), mismatch)

    def _unscheduled(self) -> Any:
        """A GPU runs nothing that is bound to no thread."""
        if "gpu" not in self._target.keys:
            return self._function
        with self._target:
            module = tvm.IRModule({_ENTRY: self._function})
            return s_tir.transform.DefaultGPUSchedule()(module)[_ENTRY]

    def _load(self, function: Any, session: Any, say: Callable[[str], None]) -> Any:
        say("Building")
        module = tvm.IRModule({_ENTRY: function.with_attr("global_symbol", _ENTRY)})
        try:
            built = tirx.build(module, self._target)
        except Exception as error:
            raise UserError(f"TVM cannot build the function. {cause_of(error)}") from None
        if session is None:
            return built
        say("Uploading")
        # The server links the archive, so this machine needs no cross-linker.
        with tempfile.TemporaryDirectory() as folder:
            archive = Path(folder) / f"{Path(folder).name}.tar"
            try:
                built.export_library(str(archive))
                session.upload(str(archive))
                return session.load_module(archive.name)
            except Exception as error:
                raise UserError(
                    "The server cannot load the function. It needs a C++ compiler, and the target "
                    f"must name its architecture. {cause_of(error)}"
                ) from None

    def _run(
        self, built: Any, device: Any, say: Callable[[str], None], inputs: Sequence[Any] = ()
    ) -> tuple[list[Any], list[Any]]:
        """What each buffer holds after one call, and the arguments. `inputs` replace ours."""
        say("Running")
        try:
            arguments = [
                tvm.runtime.tensor(value, device) if isinstance(value, numpy.ndarray) else value
                for value in inputs or self._inputs
            ]
            built[_ENTRY](*arguments)
            return [a.numpy() for a in arguments if hasattr(a, "numpy")], arguments
        except Exception as error:
            raise UserError(f"The function fails when it is run. {cause_of(error)}") from None


def _inputs(function: Any, size: int) -> list[Any]:
    """Seeded, so that every schedule gets the same. Whole numbers are 0 or 1, as any may index."""
    random, analyzer = numpy.random.default_rng(0), tvm.sym.Analyzer()

    def extent(dimension: Any) -> int:
        sized = tvm_ffi.structural_map(dimension, (tirx.Var, lambda v: tirx.IntImm(v.ty, size)))
        return int(analyzer.simplify(sized))

    def value(parameter: Any) -> Any:
        is_buffer = tirx.is_buffer_var(parameter)
        try:
            dtype = numpy.dtype(str(parameter.ty.dtype.dtype if is_buffer else parameter.ty.dtype))
        except (TypeError, AttributeError):
            raise UserError(f"There is no way to make up a value for {parameter.name}.") from None
        if not is_buffer:
            return 0.5 if dtype.kind == "f" else size
        shape = [extent(dimension) for dimension in parameter.ty.shape]
        made = random.integers(2, size=shape) if dtype.kind in "iub" else random.random(shape)
        return numpy.asarray(made).astype(dtype)

    return [value(parameter) for parameter in function.params]
