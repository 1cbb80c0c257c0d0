"""What the graphs of all frameworks share: building the nodes that TVM has imported."""

from collections.abc import Callable, Sequence
from typing import Any

import tvm
import tvm_ffi
from tvm import relax

from workbench.compilers.abilities.model_graphs import ImportedNodes, ModelGraph, Values
from workbench.compilers.tvm.evaluation import lowering, widening
from workbench.model.scripts import REPRODUCED, STARTED

_VERIFY = f"""    print("{STARTED} the import", flush=True)
    mod = imported()
    try:
        tvm.relax.analysis.well_formed(mod)
    except Exception as error:
        raise AssertionError(f"{REPRODUCED} {{error}}") from None
"""
_COMPARE = f"""    wanted = expected()
    print("{STARTED} the import", flush=True)
    vm = tvm.relax.VirtualMachine(tvm.compile(imported(), "llvm"), tvm.cpu())
    results = vm["main"](*map(tvm.runtime.tensor, INPUTS))
    for got, want in zip([results] if hasattr(results, "numpy") else results, wanted):
        np.testing.assert_allclose(
            got.numpy(), want, rtol={{:.3g}}, atol={{:.3g}}, strict=True, err_msg="{REPRODUCED}"
        )
"""
_MAIN = """

if __name__ == "__main__":
    test_import()
    print("The fault is gone.")
"""


class RelaxModelGraph(ModelGraph):
    """The base of a ModelGraph that TVM imports as a Relax function."""

    def compiled(self, nodes: ImportedNodes, widened: bool) -> Callable[[Sequence[Any]], Values]:
        module = nodes.module
        if widened:
            module = widening.with_wide_sums(module, widening.ANY_FLOAT)
        program = lowering.build(module)

        def run(arguments: Sequence[Any]) -> Values:
            assert program.vm is not None
            results = program.vm["main"](*program.converted(list(arguments)))
            return {
                name: _value(result) for name, result in zip(nodes.names, results, strict=False)
            }

        return run

    def script_check(self, tolerance: tuple[float, float] | None) -> str:
        body = _COMPARE.format(*tolerance) if tolerance else _VERIFY
        return f"\ndef test_import():\n{body}{_MAIN}"


def imported_nodes(module: Any, names: Sequence[str]) -> ImportedNodes:
    """For a module whose main function returns a tuple that starts with the values in `names`."""
    body = module["main"].body
    bound = {binding.var: binding.value for block in body.blocks for binding in block.bindings}
    result = body.body
    while result in bound:
        result = bound[result]
    fields = result.fields if isinstance(result, relax.Tuple) else ()
    variables = {
        name: str(field.name)
        for name, field in zip(names, fields, strict=False)
        if isinstance(field, tvm.ir.Var)
    }
    return ImportedNodes(module, tuple(names), variables)


def _value(result: Any) -> Any:
    """An array, or a list of them for a sequence."""
    arrays = lowering.flattened(result)
    is_sequence = isinstance(result, list | tuple | tvm_ffi.Array)
    if result is None or (is_sequence and not isinstance(result, tvm_ffi.Shape)):
        return arrays
    return arrays[0]
