"""Names in the IR that are not Python identifiers, such as `in`, `2d` or `fused-add`.

TVM's printer replaces the punctuation in a variable's name, but keeps keywords and leading digits.
It writes a function's name as it is, so that the name would run as code when the text is read.
An exported script holds a copy of this module if it needs one.
"""

import hashlib
import json
import keyword
import re
import unicodedata
from typing import Any

import tvm
import tvm_ffi
from tvm import relax
from tvm_ffi.serialization import from_json_graph_str, to_json_graph_str

_PUNCTUATION = re.compile(r"\W", re.ASCII)
_RESERVED_VARIABLES = (*keyword.kwlist, "__debug__", "metadata", "range", "TypeVar")
_RESERVED_FUNCTIONS = {*_RESERVED_VARIABLES, "I", "R", "T", "Module", "cls"}
_INVALID = rf"(?:{'|'.join(_RESERVED_VARIABLES)}|\d\w*+)"
_BINDS_INVALID = re.compile(
    rf"\n *+(?:def (?:{_INVALID}\(|.*?[( ]{_INVALID}: )"
    rf"|(?:for |with .* as \(?)?(?:\w++, )*{_INVALID}(?:, \w++)*+(?: = |: | in |\)?(?<!else):\n))"
)
_LAMBDA_BINDS_INVALID = re.compile(rf"lambda (?:\w++, )*{_INVALID}[,:]")


def is_spellable(name: str) -> bool:
    """Whether TVMScript can have a function of this name."""
    is_normal = unicodedata.is_normalized("NFKC", name)  # Python normalizes identifiers.
    return is_normal and name.isidentifier() and name not in _RESERVED_FUNCTIONS


def function_identifier(name: str) -> str:
    """The name, or an identifier for it. The digits tell `a-b` from `a.b` and from `a_b`."""
    if is_spellable(name):
        return name
    digits = hashlib.sha256(name.encode()).hexdigest()[:6]
    return f"{_variable_identifier(_PUNCTUATION.sub('_', name)[:60])}_{digits}"


def _variable_identifier(name: str) -> str:
    if name in _RESERVED_VARIABLES:
        return f"{name}_"
    return f"_{name}" if name[:1].isdigit() else name


def binds_invalid_name(text: str) -> bool:
    """Whether printed IR may have a variable that Python cannot read. It looks at the text, which
    is many times quicker than a walk over every variable.
    """
    return bool(_BINDS_INVALID.search(f"\n{text}") or _LAMBDA_BINDS_INVALID.search(text))


def with_identifiers(node: Any) -> Any:
    """A copy whose variables and callees have identifiers for names.

    TVM cannot rename a variable, and its mutators skip attributes, so this edits the JSON.
    """
    graph = json.loads(to_json_graph_str(node))
    nodes = graph["nodes"]
    for variable in [each for each in nodes if each["type"].endswith(("Var", ".Buffer"))]:
        is_global = variable["type"].endswith("GlobalVar")
        for field in variable["data"].keys() & {"name", "name_hint"}:
            name = nodes[variable["data"][field]]["data"]
            identifier = function_identifier(name) if is_global else _variable_identifier(name)
            if identifier != name:
                variable["data"][field] = len(nodes)
                nodes.append({"type": "ffi.String", "data": identifier})
    return from_json_graph_str(json.dumps(graph))


def unspellable(module: Any) -> list[str]:
    """The names of functions and of calls' attributes that the printer would write as code."""
    found = [str(var.name_hint) for var in module.get_global_vars()]

    def note(node: Any) -> None:
        if isinstance(node, tvm.ir.GlobalVar):
            found.append(str(node.name_hint))
        elif isinstance(node.attrs, tvm.ir.DictAttrs):
            found.extend(map(str, node.attrs.keys()))

    for function in module.functions.values():
        tvm_ffi.structural_walk(function, ((tvm.ir.GlobalVar, relax.Call), note))
    return [name for name in dict.fromkeys(found) if not is_spellable(name)]


def python_source(module: Any) -> str:
    """A Python file that gives this module back: TVMScript, wherever that can spell it."""
    if names := unspellable(module):
        return (
            "import tvm\n\n"  # A comment in the first two lines could declare an encoding.
            f"# TVMScript cannot spell the name {names[0]!a}, so the module is TVM's JSON.\n"
            f"mod = tvm.ir.load_json({tvm.ir.save_json(module)!r})"
        )
    if binds_invalid_name(module.script()):
        module = with_identifiers(module)
    return str(module.script(show_meta=True))
