"""Suggests new names for a plugin's pass or instrument, when a project still uses the old one."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec.structs import replace

from workbench.model.catalogue import Catalogue, CatalogueEntry, label_of
from workbench.model.pipeline import Call, Step, transform, walk
from workbench.model.project import Project

_MAX_OFFERS = 3


def new_names(project: Project, catalogue: Catalogue) -> dict[str, list[CatalogueEntry]]:
    """The likeliest entries for each id that the project uses and the catalogue lacks."""
    if not catalogue.plugins:
        return {}
    steps = [step for _, step in walk(project.pipeline) if isinstance(step, Call)]
    found = {}
    for calls, entries in ((steps, catalogue.passes), (project.instruments, catalogue.instruments)):
        used = {call.id for call in calls}
        for lost in sorted(used - {entry.id for entry in entries}):
            if candidates := _candidates(lost, entries, used, catalogue):
                found[lost] = candidates
    return found


def renamed(project: Project, old_id: str, entry: CatalogueEntry) -> Project:
    """Replace every use of `old_id` by `entry`, keeping the arguments that `entry` accepts."""
    taken = {parameter.name for parameter in entry.parameters}

    def rename_call(call: Call) -> Call:
        if call.id != old_id:
            return call
        arguments = {name: text for name, text in call.arguments.items() if name in taken}
        return replace(call, id=entry.id, arguments=arguments)

    def rename_step(step: Step) -> Step:
        return rename_call(step) if isinstance(step, Call) else step

    return replace(
        project,
        pipeline=transform(project.pipeline, rename_step),
        instruments=tuple(map(rename_call, project.instruments)),
    )


def _candidates(
    lost: str, entries: Sequence[CatalogueEntry], used: set[str], catalogue: Catalogue
) -> list[CatalogueEntry]:
    """Those of the same name in another plugin, and the unused ones of the same plugin."""
    plugin, name = catalogue.plugin_of(lost), label_of(lost)
    if plugin and plugin.error:
        return []
    found = [
        entry
        for entry in entries
        if (home := catalogue.plugin_of(entry.id))
        and (entry.label == name or (home is plugin and entry.id not in used))
    ]
    found.sort(key=lambda entry: -SequenceMatcher(a=name, b=entry.label).ratio())
    return found[:_MAX_OFFERS]
