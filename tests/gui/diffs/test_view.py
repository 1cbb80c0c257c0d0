import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication

from workbench.gui.diffs import view as diff_view
from workbench.gui.diffs.view import DiffView
from workbench.model.ir import Function


def function(edited=(), name="lv", length=200):
    lines = (f"    {name}{n} = op{n}{'_new' if n in edited else ''}(x)" for n in range(length))
    return Function("tvmscript", "\n".join(["def main(x: T):", *lines]))


@pytest.fixture
def view(workspace, qtbot):
    made = DiffView(workspace)
    qtbot.addWidget(made)
    made.resize(600, 300)
    made.show()
    made.activateWindow()
    made.setFocus()
    qtbot.waitUntil(made.table.hasFocus)
    made.show_functions(function(), function({20, 100, 180}, "v"), "main")
    return made


def texts(view):
    return [view.table.rows.text(n) for n in range(view.table.rows.rowCount())]


def here(view):
    table = view.table
    assert table.viewport().rect().contains(table.visualRect(table.currentIndex()).center())
    return table.rows.text(table.current)


def test_the_model_keeps_qts_rules(view, qtmodeltester):
    qtmodeltester.check(view.table.rows)
    view.whole.click()


def test_keys_step_through_the_changes_and_round(view, qtbot):
    view.whole.click()
    for key, number in zip("nnnnp", (20, 100, 180, 20, 180), strict=True):
        qtbot.keyClick(view.table, key)
        assert here(view) == f"-    lv{number} = op{number}(x)\n+    v{number} = op{number}_new(x)"
    assert view.status.text() == "change 3 of 3"


def test_a_fold_opens_and_a_function_collapses(view, qtbot):
    assert texts(view)[:2] == ["main: changed, −3 +3", "@@ 19 unchanged lines @@"]
    view.table.go_to(1)
    qtbot.keyClick(view.table, Qt.Key.Key_Return)
    assert here(view) == " def main(x: T):"
    qtbot.mouseClick(view.table.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(100, 5))
    assert len(texts(view)) == 1


def test_unfolding_everything_keeps_the_place(view, qtbot):
    qtbot.keyClicks(view.table, "nnu")
    assert len(texts(view)) == 202
    assert "op100_new" in here(view)
    qtbot.keyClick(view.table, "u")
    assert "op100_new" in here(view)


def test_renumbering_shows_when_asked(view, qtbot):
    qtbot.keyClick(view.table, "r")
    assert texts(view)[0] == "main: changed, −200 +200"


def test_sides_follow_the_width_until_chosen(view, qtbot):
    view.table.step(True)
    line = view.table.delegate.metrics.height()
    assert view.table.rowHeight(view.table.current) == 2 * line
    view.resize(1400, 300)
    qtbot.waitUntil(view.split.isChecked)
    assert view.table.rowHeight(view.table.current) == line
    qtbot.keyClick(view.table, "s")
    view.resize(1500, 300)
    assert not view.split.isChecked()


def test_find_looks_in_folds_and_on_both_sides(view, qtbot):
    view.finder.setText("OP15")
    assert here(view) == "     v15 = op15(x)"
    qtbot.keyClick(view.table, Qt.Key.Key_F3)
    assert here(view) == "     v150 = op150(x)"
    qtbot.keyClick(view.table, Qt.Key.Key_F3, Qt.KeyboardModifier.ShiftModifier)
    assert here(view) == "     v15 = op15(x)"
    view.finder.setText("lv180")
    assert "op180_new" in here(view)
    view.finder.setText("absent")
    assert view.status.text() == "Not found in this diff"


def test_copies_a_patch(view, qtbot):
    view.table.step(True)
    qtbot.keyClick(view.table, Qt.Key.Key_Down, Qt.KeyboardModifier.ShiftModifier)
    qtbot.keyClick(view.table, "c", Qt.KeyboardModifier.ControlModifier)
    assert QGuiApplication.clipboard().text().splitlines() == [
        "-    lv20 = op20(x)",
        "+    v20 = op20_new(x)",
        "     v21 = op21(x)",
    ]


def test_a_large_diff_is_made_elsewhere_and_can_be_stopped(view, workspace, settle, monkeypatch):
    monkeypatch.setattr(diff_view, "AT_ONCE", 1000)
    view.show_functions(function(), function({5}), "dropped")
    view.show_functions(function(), function({7}), "wanted")
    assert view.body.hint.text() == "Comparing…"
    settle()
    assert texts(view)[0] == "wanted: changed, −1 +1"
    view.show_functions(function(length=100_000), function(name="v", length=100_000))
    workspace.background.stop_all()
    settle()
    assert not view.diffs and "topped" in view.body.hint.text()


def test_keys_do_nothing_without_a_diff(view, qtbot):
    view.show_hint("Nothing yet.")
    view.table.step(True)
    for switch in (view.whole, view.exact, view.split):
        switch.click()
    view.finder.setText("x")
    assert (view.body.hint.text(), texts(view)) == ("Nothing yet.", [])


def test_the_end_can_be_reached_though_rows_grow_as_they_are_measured(view):
    view.show_functions(function(), function(range(200)))
    bar = view.table.verticalScrollBar()
    bar.setValue(bar.maximum())
    assert view.table.rowAt(view.table.viewport().height() - 2) == view.table.rows.rowCount() - 1


def test_it_shows_the_compact_form_and_copies_the_exact_one(view, qtbot):
    old, new = (f"def f(A: T):\n    A[T.int64({n})] = T.int64(7)" for n in (1, 2))
    view.show_functions(Function("tvmscript", old), Function("tvmscript", new))
    view.resize(950, 300)
    qtbot.waitUntil(view.split.isChecked)
    table = view.table
    table.step(True)

    def sides():
        return [box.cell.text.strip() for box in table.delegate._boxes_of(table.current)]

    assert sides() == ["A[1] = 7", "A[2] = 7"]
    table.selectAll()
    table.copy_side(new=True)
    assert QGuiApplication.clipboard().text() == new
    table.copy()
    assert "-    A[T.int64(1)] = T.int64(7)" in QGuiApplication.clipboard().text()
    qtbot.keyClick(table, "c")
    assert sides() == ["A[T.int64(1)] = T.int64(7)", "A[T.int64(2)] = T.int64(7)"]


def test_every_row_in_view_is_measured_after_a_jump_to_the_end(view):
    view.resize(600, 700)
    view.show_functions(function(), function(range(200)))
    table = view.table
    table.go_to(table.rows.rowCount() - 1)
    for number in range(table.rowAt(0), table.rows.rowCount()):
        assert table.rowHeight(number) == table.delegate.height(number)
