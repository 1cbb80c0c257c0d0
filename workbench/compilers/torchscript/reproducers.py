"""TorchScript behind the Reproducing interface."""

from workbench.compilers.abilities.reproducing import Reproducing, ScriptNeeds
from workbench.compilers.checks.reproducer import ARRAY_DEFINITIONS, ScriptDefinitions
from workbench.compilers.interface import Compiler, Module
from workbench.compilers.torchscript import script
from workbench.model.project import Project


class TorchReproducing(Reproducing):
    """The Reproducing implementation for TorchScript, whose scripts hold the user's own source."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler

    def definitions(
        self, project: Project, module: Module, needs: ScriptNeeds
    ) -> ScriptDefinitions:
        catalogue = self._compiler.describe()
        own = script.definitions(project, catalogue, module, alone=True, plugins=needs.plugins)
        parts = [own, ARRAY_DEFINITIONS, "build = CallableGraph\n", needs.execute_program]
        return ScriptDefinitions("\n\n".join(parts), public=False)
