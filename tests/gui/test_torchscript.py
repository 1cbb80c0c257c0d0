"""The window with a TorchScript input."""

from collections import Counter

import pytest
from msgspec.structs import replace
from PySide6.QtWidgets import QApplication

from tests import models
from tests.torch_models import EXAMPLE, GRAPH, written
from workbench.gui.commands.projects import open_file
from workbench.gui.dialogs.shapes import ShapesDialog
from workbench.gui.widgets import menus
from workbench.model.project import Input, Project
from workbench.storage import catalogue_cache, project_file


def offered(window):
    return {item.text for item in menus.items(window)}


def test_the_example_folds_its_batch_norms(qtbot, workspace, settle, panel):
    open_file(workspace, EXAMPLE / "residual-network.pwb")
    settle()
    spans = workspace.selection.run.spans
    workspace.selection.set_span(next(s.index for s in spans if s.name == "fold_frozen_conv_bn"))
    canvas = panel("Graph").explorer.canvas
    settle()
    marks = Counter((box.lines[0], box.mark) for box in canvas.scene.drawing.boxes)
    assert marks["aten::batch_norm", "removed"] == marks["aten::conv2d", "changed"] == 5
    diagnoses = workspace.diagnoses
    diagnoses.start()
    qtbot.waitUntil(lambda: diagnoses.found is not None, timeout=120_000)
    assert diagnoses.found.kind == "none" and "eager PyTorch" in diagnoses.found.message


def test_what_is_offered_follows_the_input(window, workspace, settle, catalogue, tmp_path):
    only_tvm = {"Build", "New Trace", "Code", "Schedule", "Config"}
    workspace.document.reset(Project(Input(text=GRAPH)))
    settle()
    assert workspace.catalogue.entry("jit.cse") and not only_tvm & offered(window)
    assert catalogue_cache.load() == catalogue
    workspace.document.edit("Change input", input=models.written(tmp_path))
    settle()
    assert workspace.catalogue == catalogue and only_tvm <= offered(window)


def test_an_untrusted_archive_is_not_loaded_but_can_be_edited(workspace, settle, tmp_path):
    source = written(tmp_path, "no archive", "net.pt")
    project_file.save(Project(source), tmp_path / "p.pwb")
    open_file(workspace, tmp_path / "p.pwb")
    settle()
    assert list(workspace.notices.standing) == ["trust"] and workspace.catalogue.entry("jit.cse")


def test_opening_asks_for_shapes_of_any_rank(qtbot, window, workspace, settle, tmp_path):
    source = written(tmp_path, GRAPH, "graph.txt")
    open_file(workspace, tmp_path / "graph.txt")
    settle()
    dialog = QApplication.activeModalWidget()
    assert isinstance(dialog, ShapesDialog)
    qtbot.keyClicks(dialog.fields["x"], "4, 2, 3")
    dialog.accept()
    settle()
    assert workspace.project.input == replace(source, shapes={"x": (4, 2, 3)})


def test_shares_of_time_show_on_the_ops(workspace, settle, panel):
    open_file(workspace, EXAMPLE / "residual-network.pwb")
    settle()
    worth = panel("Performance").show_tab("Time without each pass")
    worth.rounds.setValue(1)
    worth.measure.click()
    settle()
    worth.graph.click()
    settle()
    scene = panel("Graph").explorer.canvas.scene
    shares = [scene.share(box.callee, box.lines[0]) for box in scene.drawing.boxes]
    assert sum(share.part / share.calls for share in shares if share) == pytest.approx(1)
