"""The request that asks whether a pipeline's preset is out of date."""

from workbench.model.presets import OutdatedPreset
from workbench.model.project import Context, Project
from workbench.protocol.messages import Request


class CheckPreset(Request[OutdatedPreset | None], frozen=True):
    """A request to check whether a pipeline's preset is out of date.

    `earlier` is the context that the project had before the latest change.
    """

    project: Project
    earlier: Context
