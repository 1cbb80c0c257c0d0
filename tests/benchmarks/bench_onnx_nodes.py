"""Diagnose on ONNX's own node tests, from the installed `onnx`.

Each test that TVM imports is diagnosed on its first set of inputs and expected outputs. The truth
comes from plain TVM in another process: `from_onnx`, the verifier and `tvm.compile`, with the
test's own tolerances. A test that TVM gets wrong must have its node named, and one that it gets
right must show no fault. Some tests expand an operator into a graph that misses the expected
outputs even in ONNX's reference evaluator, and those count apart. With an argument N, only every
Nth test is run.
"""

import logging
import multiprocessing
import os
import sys
import tempfile
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np

from tests.benchmarks.figures import Figure
from workbench import api
from workbench.model.errors import UserError

WRONG = ("wrong result", "ill-formed", "raises when run", "crashes")


def node_tests():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return sorted(collect_testcases(None), key=lambda test: test.name)


def arrays_of(values):
    """None unless all are tensors of a dtype that an `.npz` can hold."""
    if not all(isinstance(value, np.ndarray | np.generic) for value in values):
        return None
    arrays = list(map(np.asarray, values))
    return (
        arrays if all(a.dtype.kind in "biuf" and a.dtype.isbuiltin == 1 for a in arrays) else None
    )


def evaluator_fails(test, inputs, outputs):
    from onnx.reference import ReferenceEvaluator

    try:
        evaluator = ReferenceEvaluator(test.model)
        with np.errstate(all="ignore"):
            results = evaluator.run(None, dict(zip(evaluator.input_names, inputs, strict=True)))
    except Exception:
        return False
    pairs = zip(results, outputs, strict=True)
    return not all(np.allclose(*pair, test.rtol, test.atol, equal_nan=True) for pair in pairs)


def silence():
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def on_plain_tvm(path, inputs, outputs, rtol, atol):
    import onnx
    import tvm
    from tvm.relax.frontend.onnx import from_onnx

    outcome = "not imported"
    try:
        module = from_onnx(onnx.load(path))
        outcome = "ill-formed"
        tvm.relax.analysis.well_formed(module)
        outcome = "not built"
        vm = tvm.relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
        outcome = "raises when run"
        results = vm["main"](*map(tvm.runtime.tensor, inputs))
        outcome = "wrong result"
        for got, want in zip(results if len(outputs) > 1 else [results], outputs, strict=True):
            array = (
                got.numpy()
                if hasattr(got, "numpy")
                else np.array(got, None if np.size(got) else "int64")
            )
            np.testing.assert_allclose(array, want, rtol, atol, strict=True)
    except Exception:
        return outcome
    return "right"


class PlainTvm:
    """A process that gives the truth, and is replaced when a test crashes it."""

    process = None

    def outcome(self, *arguments):
        context = multiprocessing.get_context("spawn")
        self.process = self.process or ProcessPoolExecutor(1, context, silence)
        try:
            return self.process.submit(on_plain_tvm, *arguments).result()
        except BrokenProcessPool:
            self.process = None
            return "crashes"


def outcomes(every):
    """The name, the truth and the diagnosis of each test."""
    logging.getLogger("workbench").setLevel(logging.ERROR)
    plain = PlainTvm()
    with api.Session(workers=1) as session, tempfile.TemporaryDirectory() as folder:
        for test in node_tests()[::every]:
            inputs, outputs = map(arrays_of, test.data_sets[0])
            model, data = Path(folder, f"{test.name}.onnx"), Path(folder, f"{test.name}.npz")
            model.write_bytes(test.model.SerializeToString())
            if inputs is None or outputs is None:
                yield test.name, "not plain tensors", None
                continue
            truth = plain.outcome(model, inputs, outputs, test.rtol, test.atol)
            if truth == "wrong result" and evaluator_fails(test, inputs, outputs):
                truth = "wrong in ONNX's evaluator too"
            found = None
            if truth != "not imported":
                np.savez(data, *inputs, *outputs)
                try:
                    found = session.diagnose(
                        model,
                        inputs=data,
                        pipeline="",
                        rtol=test.rtol,
                        atol=test.atol,
                        reduce=False,
                    )
                except UserError as error:
                    print(f"{test.name} is refused: {error}", file=sys.stderr)
            yield test.name, truth, found
    if plain.process:
        plain.process.shutdown()


def measure(every=1):
    counts, missed, alarms = Counter(), [], []
    for name, truth, found in outcomes(every):
        counts[truth] += 1
        is_missed = truth in WRONG and not (found and found.node)
        is_alarm = truth == "right" and not (found and found.kind in ("none", "inconclusive"))
        if is_missed or is_alarm:
            (missed if is_missed else alarms).append(name)
            print(f"{name}: {truth}, but: {found and found.message[:400]}", file=sys.stderr)
        if truth == "right" and found and found.kind == "inconclusive":
            counts["right, but inconclusive"] += 1
            print(f"{name}: {found.message[:300]}", file=sys.stderr)
    wrong = sum(counts[truth] for truth in WRONG)
    detail = ", ".join(f"{count} {truth}" for truth, count in counts.most_common())
    total = counts.total() - counts["right, but inconclusive"]
    yield Figure("ONNX node tests", total, None, detail, " tests")
    yield Figure(
        f"of {wrong} wrong, with no node named", len(missed), 0, " ".join(missed), " tests"
    )
    yield Figure(
        f"of {counts['right']} right, false alarms", len(alarms), 0, " ".join(alarms), " tests"
    )


if __name__ == "__main__":
    for figure in measure(int(sys.argv[1]) if sys.argv[1:] else 1):
        print(figure)
