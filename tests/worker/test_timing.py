import numpy as np
import pytest
from msgspec.structs import replace

from workbench.model.errors import UserError
from workbench.model.project import Checks
from workbench.protocol.diagnosis import Time
from workbench.protocol.runs import RunRef


def test_an_edit_of_the_arrays_is_taken_up(project_of, run_of, worker, tmp_path):
    arrays = tmp_path / "in.npz"
    np.savez(arrays, x=np.ones((2, 4)))
    run = run_of(replace(project_of("Normalize"), checks=Checks(str(arrays))))
    request = Time(RunRef.of(run), run.final)
    assert worker.submit(request).result(120).kernels
    np.savez(arrays, x=np.ones((3, 4)))
    with pytest.raises(UserError, match=r"x has the shape \[3, 4\]"):
        worker.submit(request).result(120)
