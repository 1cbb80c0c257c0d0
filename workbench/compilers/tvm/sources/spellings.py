"""What TVM's Python names have become.

A name is changed only if the installed TVM lacks it, and has the new one.
"""

import pkgutil
from functools import cache
from types import ModuleType

_RENAMED = {
    "tir": "tirx",
    "block": "sblock",
    "block_attr": "sblock_attr",
    "Block": "SBlock",
    "BlockRealize": "SBlockRealize",
    "BlockRV": "SBlockRV",
    "BlockScope": "SBlockScope",
    "BlockInfo": "SBlockInfo",
    "get_block_info": "get_sblock_info",
    "find_anchor_block": "find_anchor_sblock",
    "BlockDependenceInfo": "SBlockDependenceInfo",
    "ret": "Return",
    "LetStmt": "Bind",
    "SizeVar": "Var",
    "size_var": "var",
    "Simplify": "StmtSimplify",
    "get_block_access_region": "get_sblock_access_region",
    "get_block_read_write_region": "get_sblock_read_write_region",
    "e4m3_float8": "float8_e4m3fn",
    "e5m2_float8": "float8_e5m2",
    "StructInfo": "Type",
    "TensorStructInfo": "TensorType",
    "ShapeStructInfo": "ShapeType",
    "TupleStructInfo": "TupleType",
    "FuncStructInfo": "FuncType",
    "ObjectStructInfo": "AnyType",
    "UpdateParamStructInfo": "UpdateParamType",
    "PrimValue": "prim_value",
    "emit_with_sinfo": "emit_with_ty",
    "func_ret_struct_info": "func_ret_ty",
    "relax_vm": "vm",
    "register_func": "register_global_func",
    "ptx_mma": "ptx_legacy.mma",
    "ptx_ldmatrix": "ptx_legacy.ldmatrix",
    "DTensor": "dist.DTensor",
    "device_mesh": "dist.device_mesh",
}
"""Within whichever module had them."""

_MOVED = {
    "tvm.dlight": "tvm.s_tir.dlight",
    "tvm.meta_schedule": "tvm.s_tir.meta_schedule",
    "tvm.arith": "tvm.sym",
    "tvm.nd": "tvm.runtime",
    "tvm.runtime.array": "tvm.runtime.tensor",
    "tvm.runtime.NDArray": "tvm.runtime.Tensor",
    "tvm.contrib.cc": "tvm.support.cc",
    "tvm.contrib.nvcc": "tvm.support.nvcc",
    "tvm.ir.VDevice": "tvm.relax.VDevice",
    "tvm.ir.PrimExpr": "tvm.ir.Expr",
    "tvm.tirx.PrimExpr": "tvm.ir.Expr",
    "tvm.relax.PrimStructInfo": "tvm.ir.PrimType",
    "tvm.relax.Constant": "tvm.relax.const",
    "tvm.relax.StringImm": "tvm.ir.StringImm",
    "tvm.tirx.StringImm": "tvm.ir.StringImm",
    "tvm.script.tirx.StringImm": "tvm.ir.StringImm",
}

KEYWORDS = {
    "out_sinfo": "out_ty",
    "sinfo_args": "ty_args",
    "struct_info": "ty",
    "ret_struct_info": "ret_ty",
}

SCHEDULE_METHODS = {"get_block": "get_sblock"}

ATTRIBUTES = {
    "tir.is_entry_func",
    "tir.is_global_func",
    "tir.is_host_func",
    "tir.is_scheduled",
    "tir.kernel_launch_params",
    "tir.manifest_shared_memory_local_stage",
    "tir.noalias",
    "tir.script_parsing_detect_access",
    "tir.use_cooperative_launch",
    "tir.use_dyn_shared_memory",
    "tir.use_programtic_dependent_launch",
}
"""The keys that TVM reads, now as `tirx.*`. It has no call that lists them."""

STRINGS = {
    "e4m3_float8": "float8_e4m3fn",
    "e5m2_float8": "float8_e5m2",
    "tir.Simplify": "tirx.StmtSimplify",
}


@cache
def current(dotted: str) -> str:
    """Today's spelling of a name under `tvm`. One that is not known is left as it is."""
    path, *rest = dotted.split(".")
    while rest and path.partition(".")[0] == "tvm" and isinstance(_find(path), ModuleType):
        part, *later = rest
        # What was `tir` is now split between two packages.
        homes = (path, path.replace("tvm.tirx", "tvm.s_tir"))
        options = [f"{home}.{name}" for name in (part, _RENAMED.get(part, part)) for home in homes]
        options.insert(1, _MOVED.get(options[0], options[0]))
        found = next((option for option in options if _find(option) is not None), None)
        if found is None:
            break
        path, rest = found, later
    return ".".join([path, *rest])


@cache
def _find(dotted: str) -> object:
    parent, _, name = dotted.rpartition(".")
    try:
        return (parent and getattr(_find(parent), name, None)) or pkgutil.resolve_name(dotted)
    except Exception:
        return None
