"""TVM's own tuning passes. Their search takes a minute to start, so one trial stands in for it."""

from contextlib import nullcontext

import pytest
import tvm
from tvm.s_tir import meta_schedule

from tests.schedules import MATMUL
from workbench.compilers.tvm.compiler import Tvm
from workbench.model.pipeline import Call
from workbench.model.project import Context

TUNE_TIR = "tvm.s_tir.meta_schedule.tune_tir"


@pytest.fixture
def run_with_trial(tmp_path):
    stock, compiler = tvm.get_global_func(TUNE_TIR), Tvm()
    times = []  # The pass keeps the first function that it finds.

    def run(seconds):
        times.append(seconds)

        def tune_tir(module, target, work_dir, trials):
            database = meta_schedule.database.JSONDatabase(work_dir=str(work_dir))
            workload, trace = database.commit_workload(module), tvm.s_tir.Schedule(module).trace
            database.commit_tuning_record(
                meta_schedule.database.TuningRecord(trace, workload, times[-1:], target, [])
            )
            return database

        tvm.register_global_func(TUNE_TIR, tune_tir, override=True)
        arguments = {"work_dir": repr(str(tmp_path)), "max_trials_global": "1"}
        built = compiler.build(Call("relax.transform.MetaScheduleTuneTIR", arguments), Context())
        assert built.info.name == "MetaScheduleTuneTIR"
        module = tvm.IRModule({"main": tvm.script.from_source(MATMUL)})
        compiler.runner(Context(), (), nullcontext)(built, module)

    yield run
    tvm.register_global_func(TUNE_TIR, stock, override=True)


def test_a_pass_whose_trials_all_failed_fails(run_with_trial, capsys):
    run_with_trial(0.001)
    assert "It recorded 1 trial" in capsys.readouterr().err
    with pytest.raises(Exception, match=r"Every trial failed to build or to run \(1 trial\)"):
        run_with_trial(1e10)
