"""The ability to take the user's data out of a module, for a bug report."""

from abc import ABC, abstractmethod
from pathlib import Path

from workbench.compilers.interface import Ability, Module
from workbench.protocol.reports import PublicModule


class Anonymizing(Ability, ABC):
    """The interface for removing the user's data from a module."""

    name = "replace a module's weights"

    @abstractmethod
    def anonymize(self, module: Module, folder: Path) -> PublicModule:
        """A copy is written to `folder`. Raises UserError if some data cannot be replaced."""
