"""The ability to build a module from the Builder's blueprint."""

from abc import ABC, abstractmethod

from workbench.compilers.interface import Ability
from workbench.model.builder.blueprint import COMPOSING, BlueprintNode, BlueprintPreview


class Composing(Ability, ABC):
    """The interface for building a module from the Builder's blueprint."""

    name = COMPOSING

    @abstractmethod
    def operators(self) -> dict[str, str]:
        """The ops that can be called, each with its parameters in words."""

    @abstractmethod
    def preview(self, root: BlueprintNode) -> BlueprintPreview: ...
