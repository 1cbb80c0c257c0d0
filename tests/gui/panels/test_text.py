import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from tvm import relax

from tests import plain
from workbench.gui.widgets.ir_view import IRView
from workbench.storage.settings import Settings


def test_the_text_before_and_after_a_pass_is_tvms(workspace, run_text, panel, settle):
    run = run_text("Normalize, LegalizeOps")
    workspace.selection.set_span(run.spans[1].index)
    text = panel("Text")
    settle()
    expected = plain.applied(relax.transform.LegalizeOps())
    assert set(workspace.selected_ir.functions()) == {var.name_hint for var in expected.functions}
    workspace.selection.set_function("relu")
    body = expected["relu"].script().strip().splitlines()[-1].strip()
    assert body in text.view.text
    text.before.click()
    assert "There is no relu" in text.body.hint.text()
    workspace.selection.set_function("main")
    assert "R.nn.relu" in text.view.toPlainText()


def test_find_counts_and_goes_round(run_text, panel, settle):
    run_text("Normalize")
    text = panel("Text")
    settle()
    QTest.keyClicks(text.finder.field, "r.MATMUL")
    assert text.finder.count.text() == "2 found"
    lines = [text.view.line]
    for _ in range(2):
        QTest.keyClick(text.finder.field, Qt.Key.Key_Return)
        lines.append(text.view.line)
    assert lines == [lines[0], lines[0] + 1, lines[0]]
    assert text.view.textCursor().selectedText() == "R.matmul"


@pytest.fixture
def text(run_text, panel, settle, workspace):
    run_text("LegalizeOps")
    made = panel("Text")
    settle()
    workspace.selection.set_function("main")
    return made


def point_at(view, word):
    cursor = view.document().find(word)
    cursor.setPosition(cursor.selectionStart())
    view.setTextCursor(cursor)
    return view.cursorRect(cursor).center() + QPoint(3, 0)


def test_the_compact_form_is_the_default_and_copies_as_tvmscript(
    text, workspace, qtbot, monkeypatch
):
    monkeypatch.setattr(IRView, "chunk", 100)
    view = text.view
    workspace.selection.set_function("matmul")
    qtbot.waitUntil(lambda: not view.loading)
    assert "f32[" in view.toPlainText() and "T.int64" not in view.toPlainText()
    assert view.blockCount() == len(view.lines)
    view.selectAll()
    view.copy()
    assert QGuiApplication.clipboard().text() == view.text
    workspace.selection.set_line(5)
    workspace.actions["view.compact"].trigger()
    qtbot.waitUntil(lambda: not view.loading)
    assert (view.toPlainText(), view.line, workspace.selection.line) == (view.text, 5, 5)
    assert not Settings.load().compact_ir


def test_find_reads_the_exact_text(text, workspace):
    workspace.selection.set_function("relu")
    view = text.view
    text.finder.field.setText("int64(")
    expected = [n for n, line in enumerate(view.lines, 1) for _ in range(line.count("int64("))]
    assert text.finder.count.text() == f"{len(expected)} found"
    visited = []
    for _ in expected:
        visited.append(view.line)
        text.finder.step()
    assert visited == expected and view.line == expected[0]
    text.finder.step(backward=True)
    assert view.line == expected[-1]


def test_a_click_marks_a_variable_or_opens_a_callee(text, workspace, qtbot):
    view, left = text.view, Qt.MouseButton.LeftButton
    workspace.actions["view.wrap"].trigger()
    assert view.lineWrapMode() == view.LineWrapMode.WidgetWidth
    qtbot.mouseClick(view.viewport(), left, pos=point_at(view, "scale ="))
    marked = [mark.cursor.selectedText() for mark in view.extraSelections()]
    assert [word for word in marked if word] == ["scale", "scale"]
    qtbot.mouseClick(view.viewport(), left, pos=point_at(view, "relu,"))
    assert workspace.selection.function == "relu" and "def relu" in view.text
    text._callers.go_back()
    assert "call_tir(relu" in view.lines[view.line - 1]
