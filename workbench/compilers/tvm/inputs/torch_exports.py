"""Programs saved by `torch.export.save`, through TVM's own importer. PyTorch is optional."""

import zipfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from workbench.compilers.interface import explain
from workbench.model.errors import UserError, how_to_install
from workbench.storage import files

MAX_BYTES = 64_000_000_000


def load(path: Path) -> Any:
    program = read(path)
    from tvm.relax.frontend.torch import from_exported_program

    try:
        return from_exported_program(program)
    except Exception as error:
        raise UserError(f"TVM cannot import {path}. {explain(error)}") from None


def read(path: Path) -> Any:
    """The ExportedProgram in the file."""
    files.check_size(path, MAX_BYTES, memory_per_byte=3)
    if find_spec("torch") is None:
        raise UserError(f"Opening {path.name} needs PyTorch. {how_to_install('torch')}")
    if not zipfile.is_zipfile(path):
        raise UserError(f"{path} is not an archive written by torch.export.save.")
    import torch

    try:
        # Given a name, PyTorch insists on a suffix in lower case.
        with path.open("rb") as archive:
            return torch.export.load(archive)
    except Exception as error:
        raise UserError(
            f"PyTorch {torch.__version__} cannot read {path} as an export. {explain(error)}"
        ) from None
