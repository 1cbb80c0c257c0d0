"""The CPU rules of the `fast` preset, as steps of a pipeline."""

from workbench.model.catalogue import CPU_PREFIX
from workbench.model.pipeline import Step

_DEFAULT_SCHEDULES = ("ApplyCPURules", "ApplyDefaultSchedule", "DefaultGPUSchedule")


def is_default_schedule(step: Step) -> bool:
    """Whether it schedules the kernels that are not yet marked as scheduled."""
    is_rule = step.id.startswith(CPU_PREFIX) and step.id.endswith("Rule")
    return is_rule or step.label in _DEFAULT_SCHEDULES
