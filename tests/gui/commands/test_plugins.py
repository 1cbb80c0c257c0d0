import pytest

from workbench.gui.commands import plugins
from workbench.gui.commands.editing import load_preset
from workbench.gui.commands.projects import open_file
from workbench.model.project import Project
from workbench.storage import project_file


@pytest.fixture
def saving(qtbot, workspace, settle):
    def save(file, old, new, signal):
        with qtbot.waitSignal(signal, timeout=60_000):
            file.write_text(file.read_text().replace(old, new))
        settle()

    return save


def main_after(workspace):
    return workspace.selected_ir.after.function("main").text


def test_writing_a_pass_is_edit_save_see(workspace, run_text, settle, saving, tmp_path, panel):
    run_text("DeadCodeElimination")
    file = tmp_path / "mine.py"
    plugins.start_from(workspace, "pass", file)
    settle()
    assert workspace.selection.span.id == "mine.LeakyRelu"
    assert "alpha=0.01" in main_after(workspace)
    assert list(panel("Step").form.fields) == ["alpha"]

    saving(file, "0.01", "0.25", workspace.runs.finished)
    assert "alpha=0.25" in main_after(workspace)

    saving(file, "import relax", "import relaks", workspace.compiler_client.catalogue_changed)
    assert f"{file}, line 3" in workspace.notices.standing["plugins"].text
    assert panel("Plugins").tree.topLevelItem(0).child(0).text(0).startswith("ImportError")
    saving(file, "import relaks", "import relax", workspace.runs.finished)
    assert "plugins" not in workspace.notices.standing


def test_the_instrument_template_draws_a_track(workspace, run_text, settle, tmp_path):
    run_text("LegalizeOps")
    plugins.start_from(workspace, "instrument", tmp_path / "watch.py")
    settle()
    sample = workspace.selection.run.samples[-1]
    assert (sample.series, sample.value) == ("module", len(workspace.selected_ir.after.listing))


def test_the_tree_shows_what_a_slot_holds(workspace, run_text, settle, tmp_path, panel):
    run_text("PreFusion, PostFusion")
    (tmp_path / "acme.py").write_text(
        "from tvm import relax\nfrom workbench.fusion import pre_fusion\n"
        "pre_fusion.register(relax.transform.Normalize())\n"
    )
    plugins.add(workspace, tmp_path / "acme.py")
    settle()
    rows = panel("Sequential").model.root.children
    assert [(row.label, row.detail) for row in rows] == [
        ("PreFusion", "Normalize"),
        ("PostFusion (empty)", ""),
    ]
    workspace.document.history.undo()
    settle()
    assert not workspace.catalogue.plugins


def test_an_untrusted_projects_plugin_is_not_imported(workspace, settle, tmp_path):
    (tmp_path / "theirs.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    project_file.save(Project(plugins=(str(tmp_path / "theirs.py"),)), tmp_path / "p.pwb")
    open_file(workspace, tmp_path / "p.pwb")
    load_preset(workspace, "zero")
    plugins.reload(workspace)
    settle()
    assert workspace.project.pipeline and not (tmp_path / "ran").exists()
    workspace.document.trust()
    settle()
    assert (tmp_path / "ran").exists()
