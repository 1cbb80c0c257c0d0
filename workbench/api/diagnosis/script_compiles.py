"""Diagnoses each compile of a script in turn, up to the first that has a fault."""

from collections.abc import Callable

from workbench.api.jobs import JobContext
from workbench.model.diagnosis import Diagnosis
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.model.script_compiles import other_compiles
from workbench.protocol.runs import LoadInput

_WITHOUT_FAULT = ("none", "inconclusive")


def locate_in_each(
    jobs: JobContext, project: Project, locate: Callable[[Project], Diagnosis]
) -> Diagnosis:
    """A fault is that of the last project given to `locate`.

    With none, the diagnosis is that of `project`, and is inconclusive if any other was.
    """
    first = locate(project)
    if first.kind not in _WITHOUT_FAULT or not (project.input and project.input.is_code):
        return first
    loaded = jobs.ask(LoadInput(project), project)
    for number, other in other_compiles(project, loaded).items():
        module = loaded.compiles[number - 1].module
        which = f"compile {number} of {len(loaded.compiles)} in the script, of {module}"
        jobs.say(f"Checking {which}")
        try:
            found = locate(other)
        except UserError as error:
            found = Diagnosis(first.run, "inconclusive", str(error))
        found.builds = first.builds = first.builds + found.builds
        if found.kind not in _WITHOUT_FAULT:
            found.notes.insert(0, f"The fault is in {which}.")
            return found
        if found.kind == "none":
            first.notes.append(f"No fault was found in {which}.")
        elif first.kind == "none":
            first.kind, first.message = "inconclusive", f"In {which}: {found.message}"
        else:
            first.notes.append(f"In {which}: {found.message}")
    return first
