"""TVMScript as TVM prints it. The text is parsed as Python and never evaluated."""

import ast

from workbench.analysis.dialects.tvmscript.memory import allocations as allocations
from workbench.analysis.dialects.tvmscript.parts import parts_of
from workbench.analysis.dialects.tvmscript.relax import RelaxReader
from workbench.analysis.dialects.tvmscript.source import FunctionSource, dotted
from workbench.analysis.dialects.tvmscript.tir import TirReader
from workbench.model import wording
from workbench.model.errors import UserError
from workbench.model.graph import Graph
from workbench.model.ir import Function

MAX_CHARACTERS = 30_000_000


def read(function: Function) -> Graph:
    if len(function.text) > MAX_CHARACTERS:
        limit = wording.size(MAX_CHARACTERS)
        raise UserError(f"This function's text is over the limit of {limit} for a graph.")
    if function.text.startswith("# TVM cannot print "):
        raise UserError("TVM cannot print this function, so it has no graph.")
    try:
        return _read(function)
    except SyntaxError as error:
        message = f"Line {error.lineno or 1} cannot be read as a graph: {error.msg}."
        raise UserError(message, line=error.lineno) from None
    except (RecursionError, MemoryError):
        raise UserError("This function is nested too deeply to be read as a graph.") from None


def _read(function: Function) -> Graph:
    parts = parts_of(function.text)
    for statement in next(parts).body:
        if isinstance(statement, ast.FunctionDef):
            source = FunctionSource(function)
            if any(dotted(mark).endswith("prim_func") for mark in statement.decorator_list):
                return Graph("loops", TirReader(source).read(statement))
            reader = RelaxReader(source)
            nodes = reader.read(statement)
            for rest in (rest for part in parts for rest in part.body):
                if isinstance(rest, ast.FunctionDef):
                    nodes = reader.read(rest)
            return Graph("dataflow", nodes)
    return Graph("dataflow", [])
