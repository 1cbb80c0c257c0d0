"""Editing a pipeline in the ways that people try first."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QCommandLinkButton, QFileDialog

from tests.gui.panels.test_pipeline import click, drop, press, rows, text_of
from workbench.gui.commands import plugins
from workbench.gui.commands.projects import open_file
from workbench.gui.state import step_edits
from workbench.model.pipeline_text import parse_pipeline
from workbench.storage import examples

RULE = """
from tvm.s_tir.dlight import ScheduleRule

class Mine(ScheduleRule):
    def apply(self, func, target, tunable):
        return None
"""


@pytest.fixture
def tree(workspace, panel, catalogue):
    text = "DecomposeOpsForInference, Sequential(FuseOps, FuseTIR, name='fuse'), Normalize"
    workspace.document.edit("Start", pipeline=parse_pipeline(text, catalogue))
    return panel("Sequential")


def send(widget, kinds, data, place):
    how = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier(0))
    for kind in kinds:
        QApplication.sendEvent(widget, kind(QPointF(place), *how))


def dragged(passes, query):
    passes.query.setText(query)
    return passes.tree.mimeData(passes.tree.selectedItems())


def test_start_offers_a_new_pipeline(window, panel):
    buttons = panel("Start").findChildren(QCommandLinkButton)
    next(button for button in buttons if button.text() == "New Pipeline").click()
    assert window.panel("Sequential").isVisible() and window.panel("Passes").isVisible()


def test_a_sequential_is_dragged_from_the_catalogue(workspace, tree, panel):
    drop(tree, dragged(panel("Passes"), "sequential"), "Normalize", "top")
    drop(tree, dragged(panel("Passes"), "LegalizeOps"), "sequential")
    assert text_of(workspace).endswith("Sequential(LegalizeOps), Normalize")


def test_a_pass_that_needs_an_argument_opens_its_form(window, workspace, tree):
    step_edits.add_passes(workspace, ["relax.transform.FuseOps"])
    assert window.dock_area.docks["Step"].isHidden()
    step_edits.add_passes(workspace, ["relax.transform.MetaScheduleTuneTIR"])
    assert window.panel("Step").isVisible()


def test_a_steps_menu_disables_and_requires_it_by_its_pass_name(workspace, tree):
    disable, require = (workspace.actions[f"steps.{name}"] for name in ("disable", "require"))
    assert {disable, require} <= set(tree.view.actions())
    click(tree, "DecomposeOpsForInference")
    for action, lists in (
        (disable, (("DecomposeOps",), ())),
        (require, ((), ("DecomposeOps",))),
        (require, ((), ())),
    ):
        action.trigger()
        assert (workspace.project.context.disabled, workspace.project.context.required) == lists
        assert (disable.isChecked(), require.isChecked()) == tuple(map(bool, lists))


def test_a_drag_opens_the_context_and_a_drop_joins_either_list(window, workspace, tree, panel):
    step = tree.model.mimeData([tree.model.index_of(rows(tree)["fuse"])])
    send(window.dock_area.side_bar.buttons["Context"], [QDragEnterEvent], step, QPoint(3, 3))
    assert window.dock_area.docks["Context"].isVisible()
    before, lists = workspace.project.pipeline, panel("Context").lists
    entry = dragged(panel("Passes"), "DecomposeOpsForInference")
    for which, data in (("disabled", step), ("required", entry)):
        send(lists[which], [QDragEnterEvent, QDropEvent], data, QPoint(3, 3))
    context = workspace.project.context
    assert (context.disabled, context.required) == (("fuse",), ("DecomposeOps",))
    assert workspace.project.pipeline == before


def test_every_point_of_the_pipeline_shows_where_a_drop_lands(workspace, run_text, panel):
    run_text("LegalizeOps, FoldConstant, Sequential(FuseOps), FuseTIR")
    tree, data = panel("Sequential"), dragged(panel("Passes"), "relax.transform.Normalize")
    view, area = tree.view, tree.view.viewport()
    view.expand(tree.model.index_of(rows(tree)["FoldConstant"]))
    for y in range(0, area.height(), 3):
        send(area, [QDragEnterEvent, QDragMoveEvent], data, QPoint(60, y))
        assert area.rect().contains(view.drop_position.indicator)
    nested = view.visualRect(tree.model.index_of(rows(tree)["FoldConstant"].children[0]))
    send(area, [QDragEnterEvent, QDragMoveEvent, QDropEvent], data, nested.center())
    assert text_of(workspace).startswith("LegalizeOps, FoldConstant, Normalize, Sequential")
    assert view.drop_position is None


def test_the_cpu_rules_are_a_list_to_tick(workspace, panel):
    step_edits.paste(workspace, "ApplyCPURules")
    listed = panel("Step").form.fields["rules"].choices.list
    assert listed.count() == 5
    listed.item(1).setCheckState(Qt.CheckState.Unchecked)
    rules = workspace.project.pipeline[0].arguments["rules"]
    assert rules == "['Matmul', 'Pooling', 'RowReduction', 'Elementwise']"


def test_rules_are_ticked_and_reordered_with_a_plugins_among_them(
    workspace, panel, settle, tmp_path
):
    (tmp_path / "rules.py").write_text(RULE)
    plugins.add(workspace, tmp_path / "rules.py")
    settle()
    step_edits.paste(workspace, "ApplyDefaultSchedule(gpu.LowBatchGEMV(2), gpu.Fallback())")
    listed = panel("Step").form.fields["rules"].choices.list

    def tick(text, state):
        (item,) = listed.findItems(text, Qt.MatchFlag.MatchExactly)
        item.setCheckState(state)
        return item

    def rules():
        return workspace.project.pipeline[0].arguments["rules"]

    tick("rules.Mine()", Qt.CheckState.Checked)
    assert rules() == "[gpu.LowBatchGEMV(2), gpu.Fallback(), rules.Mine()]"
    settle()
    listed.setFocus()
    listed.setCurrentRow(1)
    press("Alt+Up")
    tick("rules.Mine()", Qt.CheckState.Unchecked)
    assert rules() == "[gpu.Fallback(), gpu.LowBatchGEMV(2)]"
    workspace.document.history.undo()
    assert listed.item(2).text() == "rules.Mine()"
    assert listed.item(2).checkState() == Qt.CheckState.Checked


def test_a_step_whose_class_was_renamed_offers_the_new_name(
    workspace, run_text, settle, panel, tmp_path
):
    run_text("Normalize")
    file = tmp_path / "mine.py"
    plugins.start_from(workspace, "pass", file)
    settle()
    step_edits.paste(workspace, "mine.LeakyRelu(alpha=0.5)")
    file.write_text(file.read_text().replace("LeakyRelu", "Softened"))
    plugins.reload(workspace)
    settle()
    assert [title for title, _ in workspace.notices.standing["renamed"].offers] == [
        "Use mine.Softened"
    ]
    workspace.selection.set_steps([workspace.project.pipeline[0].uid])
    panel("Step").new_names[0].click()
    assert text_of(workspace) == "mine.Softened, mine.Softened(alpha=0.5), Normalize"
    assert "renamed" not in workspace.notices.standing


def open_example(workspace, settle, title="Matmul schedule"):
    open_file(workspace, next(e.path for e in examples.shipped() if e.title.startswith(title)))
    settle()


@pytest.mark.parametrize("from_file", [True, False])
def test_a_trace_brings_its_function_to_a_project_with_no_input(
    workspace, settle, tmp_path, from_file
):
    open_example(workspace, settle)
    if not from_file:
        workspace.trace_workload.take(workspace.trace_workload.functions, "a database")
        settle()
    workspace.trace_document.save(tmp_path / "mine.trace.json")
    workspace.actions["trace.to-pipeline"].trigger()
    workspace.runs.start()
    settle()
    assert "T.parallel" in workspace.selected_ir.after.function("main").text
    workspace.document.history.undo()
    assert workspace.project.input is None and not workspace.project.pipeline


def test_an_examples_trace_is_saved_under_its_own_name(workspace, settle, monkeypatch):
    suggested = []
    monkeypatch.setattr(QFileDialog, "exec", lambda box: suggested.extend(box.selectedFiles()))
    open_example(workspace, settle)
    workspace.actions["trace.to-pipeline"].trigger()
    assert len(suggested) == 1 and suggested[0].endswith("/matmul.trace.json")


def test_a_trace_of_another_file_offers_that_file_as_the_input(
    workspace, run_text, settle, tmp_path
):
    run_text("Normalize")
    open_example(workspace, settle)
    workspace.trace_document.save(tmp_path / "mine.trace.json")
    workspace.actions["trace.to-pipeline"].trigger()
    assert workspace.project.input.name == "module.py"
    workspace.notices.standing["pairing"].offers[0][1]()
    assert workspace.project.input.name == "matmul.py"


def test_the_schedule_example_opens_after_a_torchscript_one(window, workspace, settle):
    pytest.importorskip("torch")
    open_example(workspace, settle, "Residual network")
    open_example(workspace, settle)
    assert window.panel("Schedule").isVisible() and workspace.replay_controller.replay
    assert not workspace.notices.standing
