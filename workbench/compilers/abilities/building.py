"""The ability to turn a pipeline's result into code."""

from abc import ABC, abstractmethod

from workbench.compilers.interface import Ability, Built, Module
from workbench.model.building import BUILDING, Code
from workbench.model.project import Context, Project


class Building(Ability, ABC):
    name = BUILDING

    @abstractmethod
    def lowering(self, project: Project) -> Built:
        """The pass for the project's Build step: it does what the steps before have left to do."""

    @abstractmethod
    def generate(self, module: Module, context: Context) -> list[Code]:
        """The code for a module that `lowering` gave, the most telling first."""
