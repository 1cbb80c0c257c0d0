"""A wrong import in the window: its node on the graph, and the plot of the error."""

import onnx
import onnx.parser
import pytest

from tests.api.diagnosis.test_importing import RESIZE
from workbench.gui.dialogs.node_errors import NodeErrorsDialog
from workbench.model.project import Input


@pytest.fixture
def diagnosed(workspace, panel, settle, tmp_path, monkeypatch):
    """Call it with a graph in ONNX's text syntax to get the Problems panel. Nothing is reduced."""
    monkeypatch.setattr(
        "workbench.api.diagnosis.importing.ImportSearch.reproduce", lambda _, located: located
    )

    def diagnose(graph):
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> g {graph}')
        onnx.save(model, tmp_path / "model.onnx")
        workspace.document.edit("Open", input=Input(str(tmp_path / "model.onnx")))
        settle()
        workspace.actions["run.diagnose"].trigger()
        settle()
        return panel("Problems")

    return diagnose


def selected_line(workspace):
    return workspace.selected_ir.before.function("main").text.splitlines()[
        workspace.selection.line - 1
    ]


def test_the_wrong_node_is_selected_and_the_plot_leads_to_others(
    diagnosed, workspace, window, qtbot, settle
):
    problems = diagnosed(RESIZE)
    assert "import of the Resize node big" in problems.list.item(0).text()
    assert "resize2d" in selected_line(workspace)
    next(button for button in problems.buttons if button.text() == "Plot the Error").click()
    dialog = window.findChild(NodeErrorsDialog)
    qtbot.waitUntil(lambda: dialog.view is not None, timeout=60_000)
    assert "Resize" in dialog.label.text()
    dialog.pick(0)
    assert "Tanh" in dialog.label.text() and "tanh" in selected_line(workspace)
    dialog.close()


def test_an_importer_that_raises_is_diagnosed(diagnosed):
    problems = diagnosed("(float[4, 4] x) => (float y) { y = Det(x) }")
    assert "import of the Det node y raises" in problems.list.item(0).text()
