"""A job needs its content store, and nothing else of the machine that made it."""

import shutil

import pytest
import tvm
from msgspec.structs import replace

from tests import faults, models
from workbench.api.checking import workload_of
from workbench.compilers.tvm.serializing import TvmSerializer
from workbench.model.errors import UserError
from workbench.model.pipeline import Call
from workbench.protocol.jobs import BuildSpec, CheckOutputs, ComputeExpected, TryPass
from workbench.storage.content_store import ContentStore


def test_another_worker_takes_a_job_with_a_copy_of_the_store(jobs, planted, worker, tmp_path):
    plugin = tmp_path / "planted.py"
    shutil.copy(faults.PLANTED, plugin)
    run = jobs.run(planted("AddToSubtract", plugins=(str(plugin),)))
    workload, wrong = workload_of(jobs, run), jobs.snapshot(run, run.final)
    shutil.copytree(jobs.store.folder, tmp_path / "elsewhere")
    for file in tmp_path.glob("*.py"):
        file.unlink()
    moved = replace(workload.environment, store=str(tmp_path / "elsewhere"))
    workload = replace(workload, environment=moved)

    def ask(request):
        return worker.submit(request).result(120)

    reference = ask(ComputeExpected(BuildSpec(workload, workload.module, "minimal")))
    assert (
        "differs" in ask(CheckOutputs(BuildSpec(workload, wrong, "deployable"), reference)).message
    )
    assert ask(TryPass(moved, workload.module, Call("planted.AddToSubtract"))).effect == "changes"
    with pytest.raises(UserError, match=r"the job needs TVM 0\.1"):
        ask(TryPass(replace(moved, versions={"TVM": "0.1"}), wrong, Call("planted.AddToSubtract")))


def test_snapshots_share_their_weights_in_the_store(tmp_path):
    module = models.transformer_module(1)
    fused = tvm.relax.get_pipeline("zero")(module)
    writer = TvmSerializer(ContentStore(tmp_path))
    first, second = writer.save(module), writer.save(fused)
    assert set(first.tensors) == set(second.tensors) and len(first.tensors) == 6
    assert len(list(tmp_path.iterdir())) == 8
    reader = TvmSerializer(ContentStore(tmp_path))
    for stored, original in ((first, module), (second, fused)):
        tvm.ir.assert_structural_equal(reader.load(stored), original)
