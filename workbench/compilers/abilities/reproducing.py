"""The ability to write a module and its passes as a reproducer or a test."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from workbench.compilers.abilities.evaluation import Arguments
from workbench.compilers.checks.reproducer import ScriptDefinitions
from workbench.compilers.export.arrays import ArrayWriter
from workbench.compilers.export.plugins import PluginForm
from workbench.compilers.interface import Ability, Module
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.protocol.diagnosis import ScriptStyle


class ScriptNeeds(NamedTuple):
    """The needs of one reproducer. It calls `entry`, if any, on `arguments`.

    If it is `deployable`, the fault is in the build that follows the passes.
    """

    style: ScriptStyle
    plugins: PluginForm
    arrays: ArrayWriter
    deployable: bool
    entry: str | None
    arguments: Arguments

    @property
    def execute_program(self) -> str:
        """The script's `execute`, where its `build` gives a Program."""
        return f"\ndef execute(program, inputs):\n    return program.run({self.entry!r}, inputs)\n"


class Reproducing(Ability, ABC):
    """The interface for the parts of a reproducer or a test that are particular to a compiler."""

    name = "write a reproducer"

    @abstractmethod
    def definitions(
        self, project: Project, module: Module, needs: ScriptNeeds
    ) -> ScriptDefinitions:
        """Defines `run(mod)`, and `verify(mod)`, which raises. If deployable, `run` builds too.

        With an entry it also defines `execute(built, inputs)`, which gives a list of arrays. What
        the script does not use is taken out later.
        It holds the line `reproducer.ARRAY_DEFINITIONS`, and may use `reproducer.packed`.
        """

    def step_test(
        self, project: Project, before: Module, after: Module, arrays: ArrayWriter
    ) -> str:
        """A test that the project's only step turns `before` into `after`."""
        raise UserError("This compiler's steps cannot be saved as tests.")
