"""A recording holds no tensors and no script arguments."""

import sqlite3
import zlib
from contextlib import closing, suppress

import numpy as np
import pytest
import tvm
from tvm.relax import transform as passes

from tests import plain
from workbench.compilers.running.live_file import LiveRunFile, ending
from workbench.compilers.tvm.recording.pass_interceptor import PassInterceptor
from workbench.model import recording
from workbench.storage import run_file

TOKEN = "hf_NOT_A_REAL_TOKEN"
WEIGHTS = np.array([1234.5, 6789.25], "float32")


@pytest.fixture
def record(tmp_path):
    """Gives the run, and everything that its file holds, expanded."""

    def run(script):
        path, error = tmp_path / "r.pwbrun", None
        file = LiveRunFile(path, ("/work/build.py", f"--token={TOKEN}", "--function", "main"))
        file.open()
        interceptor = PassInterceptor(file)
        interceptor.listen_everywhere()
        try:
            script(plain.parsed())
        except SystemExit as raised:
            error = raised
        finally:
            interceptor.close(ending(error))
        with closing(sqlite3.connect(path)) as database:
            query = "SELECT data FROM entries WHERE id UNION ALL SELECT data FROM functions"
            held = b"".join(zlib.decompress(data) for (data,) in database.execute(query))
        return run_file.load(path), held

    return run


def in_function(module, value):
    module["main"] = module["main"].with_attr("params", [value])
    return module


@pytest.mark.parametrize("attach", [in_function, lambda m, v: m.with_attr("params", {"w": [v]})])
def test_a_module_with_a_tensor_in_an_attribute_is_not_stored(record, attach):
    run, held = record(lambda m: passes.Normalize()(attach(m, tvm.runtime.tensor(WEIGHTS))))
    assert run.invocations[0].input is None and b"P6G0" not in held and b"1234.5" not in held


def test_a_module_with_only_scalars_is_stored(record):
    scalar = tvm.runtime.tensor(np.array(2, "float32"))
    run, _ = record(lambda module: passes.Normalize()(in_function(module, scalar)))
    assert run.invocations[0].input


def test_arguments_and_printed_arrays_reach_the_file_by_no_route(record):
    def fail(module):
        raise ValueError(f"{TOKEN} was refused for {WEIGHTS!r} and {WEIGHTS}")

    def script(module):
        module = passes.DecomposeOpsForInference("main")(module.with_attr("token", TOKEN))
        module = passes.BundleModelParams(TOKEN)(module)
        with suppress(ValueError):
            plain.python_pass("Fails", does=fail)(module)
        raise SystemExit(f"Bad token: {TOKEN}")

    run, held = record(script)
    assert [word for word in (TOKEN, "1234.5", "/work/") if word.encode() in held] == []
    assert run.command == ("build.py",) and "Bad token: <argument>" in run.failure.message
    assert "was refused" in run.warnings[0].text
    known, withheld, _ = run.project.pipeline
    assert known.arguments == {"func_name": "'main'"} and recording.is_unknown(withheld)
