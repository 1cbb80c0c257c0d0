"""Tells a PrimFunc of the older dialect from one of today's, and upgrades only the former.

A plain `@T.prim_func` is now of another dialect, in which `T.alloc_buffer` and `x: T.int32 = …`
mean other things. So a function counts as old only on evidence that today's TVM rejects. A stale
attribute key is no such evidence.
"""

import ast
from collections.abc import Iterator

from workbench.compilers.tvm.sources import spellings
from workbench.compilers.tvm.sources.editable_source import (
    EditableSource,
    SourceEdit,
    end_of,
    keyword,
    replacing,
    start_of,
    tail,
)

_GONE_WITH_TIR = {"block", "block_attr", "allocate", "LetStmt", "ret"}
_NEW_WITH_TIRX = {"let", "local_scalar", "alloc_local", "alloc_shared", "device_entry", "inline"}
_SCOPES_NO_MORE = ("alloc_buffer", "decl_buffer", "Bind")


def dialect(editable: EditableSource) -> Iterator[SourceEdit]:
    functions = [f for f in editable.nodes(ast.FunctionDef) if _decorator(editable, f)]
    if not functions:
        return
    # The functions of a module were written, or printed, together.
    old = {_module_of(editable, f) for f in functions if _has_old_syntax(editable, f)}
    imports_old = _imports_only_old_dialect(editable)
    knows_sblock_alloc = "tirx" in editable.text or "sblock_alloc_buffer" in editable.text
    for function in functions:
        decorator = _decorator(editable, function)
        assert decorator
        module, used = _module_of(editable, function), _dialect_names(editable, function)
        marked = keyword(decorator, "s_tir")
        is_old = imports_old or module in old
        has_old_blocks = is_old and "block" in used
        if not has_old_blocks:
            is_old = is_old and not _has_new_syntax(editable, function)
            needs_mark = not used.isdisjoint({"block", "sblock"}) and _is_checked(module)
            if marked or not (is_old or needs_mark):
                continue
        if not marked:
            yield _marked(decorator)
        if has_old_blocks or not knows_sblock_alloc:
            yield from _block_allocations(editable, function)
        if is_old:
            yield from _bindings(function, editable)


def dialect_name(editable: EditableSource, node: ast.AST) -> str:
    """`x` for `T.x` or `T.x(…)`, whatever the text calls `T`. Otherwise ""."""
    module, _, name = editable.origin(node).rpartition(".")
    return name if "script" in module and module.endswith((".tir", ".tirx")) else ""


def opens_old_scope(editable: EditableSource, node: ast.With) -> bool:
    """Whether it is `with` around what is a plain statement today."""
    value = node.items[0].context_expr
    call = value.value if isinstance(value, ast.Attribute) and value.attr == "data" else value
    return len(node.items) == 1 and dialect_name(editable, call) in _SCOPES_NO_MORE


def _decorator(editable: EditableSource, function: ast.FunctionDef) -> ast.expr | None:
    named = (d for d in function.decorator_list if tail(d) == "prim_func")
    return next((d for d in named if editable.origin(d).startswith("tvm.")), None)


def _module_of(
    editable: EditableSource, function: ast.FunctionDef
) -> ast.ClassDef | ast.FunctionDef:
    parent = editable.parents[function]
    return parent if isinstance(parent, ast.ClassDef) else function


def _is_checked(definition: ast.ClassDef | ast.FunctionDef) -> bool:
    """Unchecked, TVM accepts blocks in a plain PrimFunc, and the text may be about just that."""
    checks = (keyword(d, "check_well_formed") for d in definition.decorator_list)
    return not any(check and ast.unparse(check.value) == "False" for check in checks)


def _dialect_names(editable: EditableSource, function: ast.FunctionDef) -> set[str]:
    attributes = (node for node in ast.walk(function) if isinstance(node, ast.Attribute))
    return {dialect_name(editable, node) for node in attributes}


def _imports_only_old_dialect(editable: EditableSource) -> bool:
    """A text that also imports `tirx` is choosing between releases, or is half upgraded."""
    imported = [a.name for node in editable.nodes(ast.Import) for a in node.names]
    imported += [f"{n.module}.{a.name}" for n in editable.nodes(ast.ImportFrom) for a in n.names]
    ours = [name for name in imported if name.startswith("tvm.")]
    return not any("tirx" in name.split(".") for name in ours) and any(
        "tir" in name.split(".") and spellings.current(name) != name for name in ours
    )


def _has_old_syntax(editable: EditableSource, function: ast.FunctionDef) -> bool:
    for node in ast.walk(function):
        match node:
            case ast.Attribute() if dialect_name(editable, node) in _GONE_WITH_TIR:
                if not editable.is_patched(node):
                    return True
            case ast.With() if opens_old_scope(editable, node):
                return True
            case ast.AnnAssign() if dialect_name(editable, node.annotation) == "handle":
                return True
    return False


def _has_new_syntax(editable: EditableSource, function: ast.FunctionDef) -> bool:
    declared = {tail(node.target) for node in _scalar_declarations(function)}
    uses_new_names = not _NEW_WITH_TIRX.isdisjoint(_dialect_names(editable, function))
    return uses_new_names or not declared.isdisjoint(_mutated(function))


def _scalar_declarations(function: ast.FunctionDef) -> Iterator[ast.AnnAssign]:
    scalars = ("int", "uint", "float", "bfloat", "bool", "handle")
    for node in ast.walk(function):
        match node:
            case ast.AnnAssign(annotation=ast.Attribute() | ast.Call() as annotation):
                if tail(annotation).startswith(scalars):
                    yield node


def _mutated(function: ast.FunctionDef) -> set[str]:
    """The names that are assigned without an annotation, or whose address is taken."""
    targets: list[ast.AST] = []
    for node in ast.walk(function):
        match node:
            case ast.Assign(targets=assigned):
                targets += assigned
                targets += (part for target in assigned for part in getattr(target, "elts", ()))
            case ast.AugAssign(target=target) | ast.AnnAssign(target=target, value=None):
                targets.append(target)
            case ast.Call(args=arguments) if tail(node) == "address_of":
                targets += arguments
    return {target.id for target in targets if isinstance(target, ast.Name)}


def _bindings(function: ast.FunctionDef, editable: EditableSource) -> Iterator[SourceEdit]:
    """Only for a name that keeps its value, so that both spellings compute the same."""
    note = "`x: T.int32 = …` is now a mutable variable, and a binding is T.let[…]."
    mutated = _mutated(function)
    for node in _scalar_declarations(function):
        if tail(node.target) not in mutated:
            written = editable.text_of(node.annotation)
            yield replacing(node.annotation, f"{written.split('.')[0]}.let[{written}]", note)


def _block_allocations(editable: EditableSource, function: ast.FunctionDef) -> Iterator[SourceEdit]:
    note = "A block's alloc_buffer is now sblock_alloc_buffer."
    for node in ast.walk(function):
        if isinstance(node, ast.Attribute) and dialect_name(editable, node) == "alloc_buffer":
            yield replacing(node, f"{editable.text_of(node.value)}.sblock_alloc_buffer", note)


def _marked(decorator: ast.expr) -> SourceEdit:
    note = "A schedulable PrimFunc now needs @T.prim_func(s_tir=True)."
    if not isinstance(decorator, ast.Call):
        return SourceEdit(end_of(decorator), end_of(decorator), "(s_tir=True)", note)
    if decorator.keywords:
        first = start_of(decorator.keywords[0])
        return SourceEdit(first, first, "s_tir=True, ", note)
    line, column = end_of(decorator)
    return SourceEdit((line, column - 1), (line, column - 1), "s_tir=True", note)
