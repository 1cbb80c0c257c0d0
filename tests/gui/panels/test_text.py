from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from tvm import relax

from tests import plain


def test_the_text_before_and_after_a_pass_is_tvms(workspace, run_text, panel, settle):
    run = run_text("Normalize, LegalizeOps")
    workspace.selection.set_span(run.spans[1].index)
    text = panel("Text")
    settle()
    expected = plain.applied(relax.transform.LegalizeOps())
    assert set(workspace.selected_ir.functions()) == {var.name_hint for var in expected.functions}
    workspace.selection.set_function("relu")
    body = expected["relu"].script().strip().splitlines()[-1].strip()
    assert body in text.view.toPlainText()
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
