import pytest
from PySide6.QtCore import Qt


@pytest.fixture
def search(panel, run_text):
    run_text("LegalizeOps, AnnotateTIROpPattern, FuseOps")
    return panel("Search")


def test_a_hit_opens_its_pass_at_the_line(search, workspace, window, qtbot, settle):
    qtbot.keyClicks(search.field, "R.nn.relu")
    qtbot.waitUntil(lambda: bool(search.hits), timeout=30_000)
    assert search.verdict.text() == "In the input, 1 time. Removed by LegalizeOps."
    qtbot.keyClick(search.field, Qt.Key.Key_Return)
    settle()
    table = window.panel("Diff").view.table
    assert workspace.selection.span.label == "LegalizeOps"
    assert "R.nn.relu" in table.rows.text(table.current)
    assert search.field.hasFocus()
    marks = workspace.timeline_marks
    assert [mark.span for mark in marks.on(workspace.selection.run)] == [0]
    search.field.clear()
    qtbot.waitUntil(lambda: not marks.on(workspace.selection.run))


def test_a_word_of_the_diff_can_be_sought(search, panel, settle):
    menu = panel("Diff").view.context_menu("op_pattern")
    next(action for action in menu.actions() if "Search the Run" in action.text()).trigger()
    settle()
    assert search.verdict.text().startswith("First made by AnnotateTIROpPattern.")


def test_a_bad_expression_is_explained(search, settle):
    search.field.setText("(")
    search.regex.click()
    settle()
    assert search.body.hint.text().startswith("This is not a regular expression")
