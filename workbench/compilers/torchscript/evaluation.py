"""TorchScript behind the Evaluation interface. A graph runs as it is, so nothing is built."""

import copy

from workbench.compilers.abilities.evaluation import (
    Evaluation,
    Function,
    ParameterSpec,
    Program,
    ReferenceRuntime,
    Sizes,
)
from workbench.compilers.interface import Module
from workbench.compilers.torchscript import scripted
from workbench.compilers.torchscript.arguments import floating_dtype
from workbench.compilers.torchscript.scripted import Argument
from workbench.compilers.torchscript.timing import TimedGraph
from workbench.model.errors import UserError
from workbench.model.project import Input


class TorchEvaluation(Evaluation):
    """The Evaluation implementation for TorchScript."""

    def entries(self, module: Module) -> list[str]:
        return [module.name]

    def parameters(self, module: Module, entry: str, sizes: Sizes) -> list[ParameterSpec] | None:
        return [_spec(argument) for argument in module.arguments if not argument.fixed]

    def build(self, module: Module) -> Program:
        return TimedGraph(module)

    def runtimes(self, source: Input, module: Module) -> list[ReferenceRuntime]:
        def eager() -> Function:
            # A copy for each run, since one may write to the module's buffers.
            return lambda given: scripted.call(copy.deepcopy(module.eager), module.arguments, given)

        return [] if module.eager is None else [ReferenceRuntime("eager PyTorch", eager)]

    def hidden_dtype(self, module: Module) -> str | None:
        dtypes = {floating_dtype(module.owner), *(argument.dtype for argument in module.arguments)}
        return "bfloat16" if "bfloat16" in dtypes else None


def _spec(argument: Argument) -> ParameterSpec:
    name = argument.name
    if not argument.dtype:
        raise UserError(
            f"No value can be generated for {name}, of type {argument.type}. Give it one in "
            "example_inputs, in a Python file."
        )
    if argument.type != "Tensor":
        return ParameterSpec(name, "number", argument.dtype)
    if argument.shape is None:
        raise UserError(
            f"The shape of {name} is not known. Give it with File > Input Shapes, "
            f"or as in --shape {name}=1,32."
        )
    # NumPy has no bfloat16, so those values are rounded as they go in.
    dtype = argument.dtype.replace("bfloat16", "float32")
    return ParameterSpec(
        name, "tensor", dtype, argument.shape, (None,) * len(argument.shape), below=argument.below
    )
