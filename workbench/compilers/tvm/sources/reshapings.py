"""Upgrades that take more than a new name."""

import ast
from collections.abc import Iterator

from workbench.compilers.tvm.sources.draft import (
    Draft,
    Edit,
    Placed,
    end_of,
    keyword,
    replacing,
    start_of,
    tail,
)
from workbench.model.expressions import dotted

_GONE_WITH_TIR = ("block", "block_attr", "allocate", "LetStmt", "ret")
_DROPPED = {
    "buffer_type": ("default", ""),
    "axis_separators": ([], None),
    "is_size_var": (True,),
    "out_dtype": ("void", ""),
    "dtype": ("void",),
}
"""Values that an option no longer takes, and that meant what leaving it out does now."""


def dialect(draft: Draft) -> Iterator[Edit]:
    """A plain `@T.prim_func` is now of another dialect, in which some spellings mean other things.

    It is taken for the older one if it has blocks, or if the text is from when that was all.
    """
    is_old = _is_from_before_tirx(draft)
    knows_sblock_alloc = "tirx" in draft.text or "sblock_alloc_buffer" in draft.text
    for function in draft.nodes(ast.FunctionDef):
        decorator = next((d for d in function.decorator_list if tail(d) == "prim_func"), None)
        if decorator is None:
            continue
        marked = keyword(decorator, "s_tir")
        if marked and not is_old:
            continue
        inside = list(ast.walk(function))
        called = {tail(node) for node in inside if isinstance(node, ast.Call)}
        if "block" not in called and (marked or not (is_old or "sblock" in called)):
            continue
        if not marked:
            yield _marked(decorator)
        for node in inside:
            if isinstance(node, ast.Call) and tail(node) == "alloc_buffer":
                if "block" in called or not knows_sblock_alloc:
                    note = "A block's alloc_buffer is now sblock_alloc_buffer."
                    new = draft.text_of(node.func).replace("alloc_buffer", "sblock_alloc_buffer")
                    yield replacing(node.func, new, note)
            elif isinstance(node, ast.AnnAssign) and is_old and _is_scalar(node.annotation):
                written = draft.text_of(node.annotation)
                note = "`x: T.int32 = …` is now a mutable variable, and a binding is T.let[…]."
                yield replacing(node.annotation, f"{written.split('.')[0]}.let[{written}]", note)


def _is_from_before_tirx(draft: Draft) -> bool:
    dialects = {name for name, target in draft.aliases.items() if target.endswith(".tirx")}
    return (
        any(a.name == "tir" for node in draft.nodes(ast.ImportFrom) for a in node.names)
        or any(node.value == "tir.noalias" for node in draft.nodes(ast.Constant))
        or any(
            node.attr in _GONE_WITH_TIR and tail(node.value) in dialects
            for node in draft.nodes(ast.Attribute)
        )
    )


def _is_scalar(annotation: ast.expr) -> bool:
    scalars = ("int", "uint", "float", "bfloat", "bool", "handle")
    return tail(annotation).startswith(scalars) and not isinstance(annotation, ast.Name)


def _marked(decorator: ast.expr) -> Edit:
    note = "A schedulable PrimFunc now needs @T.prim_func(s_tir=True)."
    if not isinstance(decorator, ast.Call):
        return Edit(end_of(decorator), end_of(decorator), "(s_tir=True)", note)
    if decorator.keywords:
        first = start_of(decorator.keywords[0])
        return Edit(first, first, "s_tir=True, ", note)
    line, column = end_of(decorator)
    return Edit((line, column - 1), (line, column - 1), "s_tir=True", note)


def allocations(draft: Draft) -> Iterator[Edit]:
    for call in draft.calls("allocate"):
        assert isinstance(call.func, ast.Attribute | ast.Name)
        prefix = draft.text_of(call.func).removesuffix("allocate")
        if not draft.aliases.get(prefix[:-1], "").endswith(".tirx"):
            continue
        names = ("extents", "dtype", "scope", "condition", "annotations")
        given = dict(zip(names, call.args, strict=False)) | {w.arg: w.value for w in call.keywords}
        if "extents" in given and "condition" not in given:
            shape = ast.unparse(given.pop("extents"))
            rest = "".join(f", {name}={ast.unparse(value)}" for name, value in given.items())
            note = "T.allocate is now T.alloc_buffer(…).data."
            yield replacing(call, f"{prefix}alloc_buffer({shape}{rest}).data", note)


def flattened_scopes(draft: Draft) -> Iterator[Edit]:
    """`with x as y:` becomes `y = x`, and its body is outdented."""
    note = "Allocations, buffer declarations and bindings no longer open a scope."
    outdent: dict[int, int] = {}
    for node in draft.nodes(ast.With):
        value, target = node.items[0].context_expr, node.items[0].optional_vars
        call = value.value if isinstance(value, ast.Attribute) and value.attr == "data" else value
        flat = tail(call) in ("alloc_buffer", "decl_buffer", "Bind") and len(node.items) == 1
        if not flat or node.body[0].lineno == end_of(value)[0]:
            continue
        text = draft.text_of(value)
        colon = (end_of(target or value)[0], end_of(target or value)[1] + 1)
        yield Edit(
            start_of(node), colon, f"{draft.text_of(target)} = {text}" if target else text, note
        )
        for line in range(colon[0] + 1, end_of(node)[0] + 1):
            outdent[line] = outdent.get(line, 0) + node.body[0].col_offset - node.col_offset
    for line, width in outdent.items():
        if draft.between((line, 0), (line, width)) == " " * width:
            yield Edit((line, 0), (line, width), "")


def dropped_options(draft: Draft) -> Iterator[Edit]:
    for call in draft.nodes(ast.Call):
        for index, word in enumerate(call.keywords):
            if word.arg not in _DROPPED:
                continue
            root = draft.aliases.get((dotted(call.func) or "").partition(".")[0], "")
            is_ours = root.endswith(".relax" if "dtype" in word.arg else ".tirx")
            if is_ours and ast.unparse(word.value) in map(repr, _DROPPED[word.arg]):
                yield _without(call, index, f"{ast.unparse(word)} is now left out.")


def scalar_arguments(draft: Draft) -> Iterator[Edit]:
    """They were the callee's last parameters. Now they are inputs, and so come before outputs."""
    note = "tir_vars= is gone: scalars are arguments of call_tir, and come before the outputs."
    for module in draft.nodes(ast.ClassDef) if "tir_vars" in draft.text else ():
        callees = {f.name: f for f in module.body if isinstance(f, ast.FunctionDef)}
        for call in ast.walk(module):
            word = keyword(call, "tir_vars")
            if not (word and isinstance(call, ast.Call) and tail(call) == "call_tir"):
                continue
            match call.args, word.value:
                case (
                    [callee, ast.Tuple() | ast.List() as inputs, *_],
                    ast.Call(args=[ast.Tuple() | ast.List() as scalars])
                    | (ast.Tuple() | ast.List() as scalars),
                ):
                    joined = ast.unparse(ast.Tuple([*inputs.elts, *scalars.elts]))
                    yield replacing(inputs, joined, note)
                    yield _without(call, call.keywords.index(word), note)
                    if function := callees.pop(tail(callee), None):
                        later, count = function.args.args[len(inputs.elts) :], len(scalars.elts)
                        moved = later[-count:] + later[:-count]
                        for slot, parameter in zip(later, moved, strict=True):
                            yield Edit(start_of(slot), end_of(slot), draft.text_of(parameter), note)


def _without(call: ast.Call, index: int, note: str) -> Edit:
    """Take a keyword out of a call, with its comma."""
    word = call.keywords[index]
    earlier: list[Placed] = [*call.args, *call.keywords[:index]]
    start, end = (end_of(earlier[-1]), end_of(word)) if earlier else (start_of(word), end_of(call))
    if not earlier:
        end = start_of(call.keywords[1]) if call.keywords[1:] else (end[0], end[1] - 1)
    return Edit(start, end, "\n" * (end[0] - start[0]), note)
