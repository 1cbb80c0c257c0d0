"""The ability to find which functions a pass spends its time on."""

from abc import ABC, abstractmethod

from workbench.compilers.interface import Ability, BuiltPass, Module, Report
from workbench.model.project import Context
from workbench.protocol.function_times import FUNCTION_TIMING, FunctionTimes, InnerPassCall


class FunctionTiming(Ability, ABC):
    """The interface for running a pass again on each function of a module alone."""

    name = FUNCTION_TIMING

    @abstractmethod
    def inner_pass(
        self, outer: BuiltPass, module: Module, call: InnerPassCall, context: Context
    ) -> tuple[BuiltPass, Module]:
        """A pass that `outer` runs, and the module that it gives it."""

    @abstractmethod
    def time_functions(
        self, built: BuiltPass, module: Module, context: Context, report: Report
    ) -> FunctionTimes:
        """`report` is called before each function."""
