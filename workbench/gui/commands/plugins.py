"""Adding plugins, starting new ones from a template, and following their files."""

from collections.abc import Iterator
from pathlib import Path

from workbench.gui.actions import Command
from workbench.gui.dialogs.files import ask_to_open, ask_to_save
from workbench.gui.state import step_edits
from workbench.gui.state.notices import Notice
from workbench.gui.state.problems import Problem
from workbench.gui.state.watcher import FileWatcher
from workbench.gui.state.workspace import Workspace
from workbench.model.catalogue import Catalogue
from workbench.model.edits import InsertionPoint
from workbench.model.pipeline_text import new_call
from workbench.storage import files, places

_FILTER = "Python (*.py)"


def watch(workspace: Workspace) -> None:
    watcher, compiler_client = FileWatcher(workspace), workspace.compiler_client

    def follow() -> None:
        loaded = (file for p in workspace.catalogue.plugins for file in (*p.files, *p.reads))
        watcher.watch({*compiler_client.describable().plugins, *loaded})

    watcher.changed.connect(lambda: reload(workspace))
    workspace.document.state_changed.connect(follow)
    compiler_client.catalogue_changed.connect(follow)
    compiler_client.catalogue_changed.connect(lambda: _announce_breakage(workspace))
    workspace.problems.sources.append(lambda: _problems(workspace))


@Command("plugins.add", "Add Plu&gin…", ("Pipeline", 40), icon="plus")
def choose(workspace: Workspace) -> None:
    if path := ask_to_open(workspace, "Add plugin", _FILTER):
        add(workspace, path)


@Command("plugins.new-pass", "New Pass…", ("Pipeline", 41), icon="file-plus-outline")
def new_pass(workspace: Workspace) -> None:
    if path := ask_to_save(workspace, "New pass", _FILTER, "_pass.py"):
        start_from(workspace, "pass", path)


@Command("plugins.new-instrument", "New Instrument…", ("Pipeline", 42), icon="gauge")
def new_instrument(workspace: Workspace) -> None:
    if path := ask_to_save(workspace, "New instrument", _FILTER, "_instrument.py"):
        start_from(workspace, "instrument", path)


@Command(
    "plugins.reload",
    "Reload Plugins",
    ("Pipeline", 43),
    icon="refresh",
    enabled=lambda w: w.project.plugins,
)
def reload(workspace: Workspace) -> None:
    """Reload the plugins and run, even without Re-run on edit, since the user wants to see the
    edit's effect.
    """

    def run_again(catalogue: Catalogue) -> None:
        _announce_breakage(workspace)
        workspace.runs.rerun()

    workspace.compiler_client.describe(run_again)


def add(workspace: Workspace, path: Path) -> None:
    plugins = tuple(dict.fromkeys([*workspace.project.plugins, str(path.absolute())]))
    workspace.document.edit(f"Add plugin {path.stem}", plugins=plugins)


def remove(workspace: Workspace, file: str) -> None:
    plugins = tuple(other for other in workspace.project.plugins if other != file)
    workspace.document.edit(f"Remove plugin {Path(file).stem}", plugins=plugins)


def start_from(workspace: Workspace, template: str, path: Path) -> None:
    """Write the template, add it as a plugin, and add its pass or instrument to the project."""
    source = places.resources() / "templates" / workspace.catalogue.compiler / f"{template}.py"
    files.write_text(path, source.read_text(encoding="utf-8"))
    add(workspace, path)

    def use(catalogue: Catalogue) -> None:
        plugin = next((p for p in catalogue.plugins if str(path.absolute()) in p.files), None)
        for entry in (*catalogue.passes, *catalogue.instruments):
            if plugin is None or catalogue.plugin_of(entry.id) is not plugin:
                continue
            if entry in catalogue.passes:
                first = None if workspace.selection.steps else InsertionPoint(None, 0)
                step_edits.add_passes(workspace, [entry.id], first)
            else:
                attached = (*workspace.project.instruments, new_call(entry))
                workspace.document.edit(f"Attach {entry.label}", instruments=attached)
        workspace.runs.rerun()

    workspace.compiler_client.describe(use)
    text = f"Edit {path} in your editor. Each time that you save it, the pipeline runs again."
    workspace.notices.post("template", Notice(text))


def _announce_breakage(workspace: Workspace) -> None:
    broken = [plugin.complaint for plugin in workspace.catalogue.plugins if plugin.error]
    if broken:
        workspace.notices.post("plugins", Notice(broken[0], "error", detail="\n\n".join(broken)))
    else:
        workspace.notices.withdraw("plugins")


def _problems(workspace: Workspace) -> Iterator[Problem]:
    for plugin in workspace.catalogue.plugins:
        if plugin.error:
            yield Problem("error", plugin.complaint.partition("\n")[0], plugin.complaint)
