"""A saved project's preset on the command line."""

from workbench.cli.terminal import notice
from workbench.model.presets import OutdatedPreset
from workbench.model.project import Project


def follow_preset(project: Project, outdated: OutdatedPreset | None, update: bool) -> Project:
    """A stock pipeline is made again. An edited one stays, with a warning, unless `update`."""
    if outdated is None:
        return project
    if update or outdated.follows(project):
        updated = outdated.updated(project)
        notice(f"Note: {outdated.confirmation(project)}")
        return updated
    offer = " Add --update-preset to take the new steps and keep any edits." if outdated.new else ""
    notice(f"Warning: {outdated.warning(project)}{offer}")
    return outdated.recorded(project)
