"""Prepares an ONNX model for TVM's importer. An exported script holds a copy of this module.

The importer ignores domains and local functions, takes all unnamed dimensions for one, and makes
variables of names that are not identifiers. Each function here rewrites the model in memory.
"""

import copy
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner
from onnx import external_data_helper
from tvm.relax.frontend.onnx import from_onnx

from workbench.model.identifiers import identifiers, unnamed_dimension


def onnx_nodes(graph: Any) -> Iterator[Any]:
    """The nodes of a graph or a function, and of its branches."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from onnx_nodes(attribute.g)


def onnx_inputs(model: Any) -> list[Any]:
    """The inputs that are not weights, in the order of the parameters of `main`."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def declared_size(dim: Any) -> int | str:
    """A fixed size, the name of an open dimension, or "?" for an open one with no name."""
    if dim.dim_value > 0:
        return int(dim.dim_value)
    return "?" if re.fullmatch(r"\s*(-\d+|0|\?)?\s*", dim.dim_param) else str(dim.dim_param)


def inline_functions(model: Any) -> Any:
    """The model with each call of a local function replaced by the function's body.

    ONNX's inliner ignores the defaults of a function's attributes. So it is given one level of
    calls at a time, from the outside in, with the defaults written into those calls.
    """
    left = {(f.domain, f.name, f.overload): copy.deepcopy(f) for f in model.functions}
    while left:
        inner = {_callee(node) for function in left.values() for node in onnx_nodes(function)}
        outer = {key: left.pop(key) for key in list(left) if key not in inner}
        if not outer:
            raise ValueError("A function calls itself, directly or through another.")
        for node in onnx_nodes(model.graph):
            if _callee(node) in outer:
                given = {attribute.name for attribute in node.attribute}
                defaults = outer[_callee(node)].attribute_proto
                node.attribute.extend(default for default in defaults if default.name not in given)
        del model.functions[:]
        model.functions.extend(outer.values())
        model = onnx.inliner.inline_local_functions(model, convert_version=True)
    return model


def _callee(node: Any) -> tuple[str, str, str]:
    return node.domain, node.op_type, node.overload


def read_external_data(model: Any, path: Path) -> list[Path]:
    """Bring the external data of the model at `path` into it, and give the files that held it."""
    files: dict[Path, None] = {}
    for tensor in external_data_helper._get_all_tensors(model):
        if not external_data_helper.uses_external_data(tensor):
            continue
        location = external_data_helper.ExternalDataInfo(tensor).location
        real = _external_file(path, location)
        files[path.parent / location] = None
        # ONNX follows no link, so it is given the file that the link leads to.
        external_data_helper.remove_external_data_field(tensor, "location")
        tensor.external_data.add(key="location", value=real.name)
        external_data_helper.load_external_data_for_tensor(tensor, str(real.parent))
        tensor.data_location = onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
    return list(files)


def _external_file(path: Path, location: str) -> Path:
    """The file must be in the model's folder or, if the model is a link, in that of its target.

    Hugging Face's cache links both to one folder. Any other file might be private.
    """
    relative = Path(os.path.normpath(location))
    if relative.anchor or os.pardir in relative.parts:
        raise ValueError(f"It keeps them in {location}, which is outside the model's folder.")
    named = path.parent / location
    if not named.is_file():
        raise ValueError(f"It keeps them in {named}, which is not there.")
    real = named.resolve()
    if not any(map(real.is_relative_to, (path.parent.resolve(), path.resolve().parent))):
        raise ValueError(f"{named} is a link to {real}, which is outside the model's folder.")
    return real


def to_relax(model: Any, shapes: Mapping[str, Sequence[int]]) -> Any:
    """Import the model, with the shapes of some inputs fixed. This uses up `model`."""
    inputs = onnx_inputs(model)
    taken = {tensor.name for tensor in model.graph.initializer}
    taken.update(name for node in onnx_nodes(model.graph) for name in node.output)
    names = identifiers((value.name for value in inputs), taken)
    for value in inputs:
        if (name := names[value.name]) != value.name:
            # The importer makes no binding for an Identity.
            model.graph.node.insert(0, onnx.helper.make_node("Identity", [name], [value.name]))
            value.name = name
    fixed = {names[name]: list(sizes) for name, sizes in shapes.items()}
    for value in inputs:
        if value.name in fixed:
            del value.type.tensor_type.shape.dim[:]
    _name_dimensions(inputs)
    return from_onnx(model, shape_dict=fixed, sanitize_input_names=False)


def _name_dimensions(inputs: Sequence[Any]) -> None:
    """Give each open dimension an identifier, which only those of the same name share."""
    dims = [dim for value in inputs for dim in value.type.tensor_type.shape.dim]
    declared = {size for size in map(declared_size, dims) if isinstance(size, str)} - {"?"}
    opaque = {name for name in declared if not _is_arithmetic(name, declared)}
    names = identifiers(opaque)
    used = set(names.values())
    for value in inputs:
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            size = declared_size(dim)
            if size == "?":
                name = unnamed_dimension(value.name, axis)
                while name in used:
                    name += "_"
                dim.dim_param = name
            elif isinstance(size, str) and size in names:
                dim.dim_param = names[size]


def _is_arithmetic(name: str, declared: Collection[str]) -> bool:
    """Whether the name is a formula of other dimensions, such as `past + 1`, that TVM reads right.

    The importer evaluates from left to right, so a product may not follow a sum.
    """
    terms = [term.strip() for term in re.split(r"//|[-+*/]", name)]
    symbols = [term for term in terms if not re.fullmatch(r"[1-9][0-9]*", term)]
    return (
        len(terms) > 1
        and bool(symbols)
        and not re.search(r"[-+].*[*/]", name)
        and all(term in declared and identifiers([term])[term] == term for term in symbols)
    )
