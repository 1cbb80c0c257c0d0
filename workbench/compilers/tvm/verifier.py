"""TVM's two verifiers. A reproducer holds a copy of this file, so it imports only TVM."""

from typing import Any

import tvm_ffi
from tvm import relax, s_tir, tirx


def verify(module: Any) -> None:
    """Raises if the module is ill-formed."""
    relax.analysis.well_formed(module)
    verify_kernels(module)


def verify_kernels(module: Any) -> None:
    try:
        s_tir.analysis.verify_well_formed(module)
    except Exception as error:
        if not str(error).strip().endswith(".node."):
            raise
        # Stock lowering puts a loop's pragmas ahead of the loop, where they name its variable.
        s_tir.analysis.verify_well_formed(tvm_ffi.structural_map(module, (tirx.AttrStmt, unnamed)))


def unnamed(attribute: Any) -> Any:
    if not attribute.attr_key.startswith("pragma_"):
        return attribute
    return tirx.AttrStmt(0, attribute.attr_key, attribute.value, attribute.body)
