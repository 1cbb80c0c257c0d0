import gc
import weakref
from unittest.mock import Mock

import pytest

from tests import models, plain
from workbench.compilers.running.execution import execute
from workbench.compilers.running.recorder import Recording
from workbench.compilers.tvm.compiler import Tvm


@pytest.mark.parametrize(
    ("module", "pipeline", "status"),
    [(models.MLP, "LegalizeOps, FoldConstant", "ok"), (*models.RAISES, "error")],
    ids=["finished", "failed"],
)
def test_nothing_keeps_the_snapshots_of_an_ended_run(module, pipeline, status, project_of):
    project = project_of(pipeline, instruments=["Memory", "SkipAfter(9)"])
    recording = Recording([plain.parsed(module)])
    watched = weakref.ref(recording)
    assert execute(Tvm(), project, recording, Mock(should_halt=lambda: False)).status == status
    del recording
    gc.collect()
    assert watched() is None
