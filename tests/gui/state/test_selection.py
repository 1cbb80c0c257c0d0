"""The selection changes as a whole, and only when the user acts."""

from PySide6.QtTest import QTest


def test_no_listener_sees_half_a_change(workspace, run_text):
    run, selection = run_text("LegalizeOps, FuseOps"), workspace.selection
    span, seen = run.step_spans()[workspace.project.pipeline[1].uid], set()
    for signal in (selection.steps_changed, selection.span_changed, selection.line_changed):
        signal.connect(lambda: seen.add((selection.step, selection.function, selection.line)))
    selection.go_to(span.index, "main", 3)
    assert seen == {(span.step, "main", 3)}


def test_showing_and_refreshing_panels_leaves_the_selection(workspace, run_text, panel, settle):
    run, selection = run_text("LegalizeOps, FuseOps"), workspace.selection
    selection.go_to(run.step_spans()[workspace.project.pipeline[0].uid].index, "main", 100_000)
    settle()
    state = selection.state
    for title in ("Sequential", "Diff", "Text", "History", "Pass times", "Passes"):
        panel(title).refresh()
        settle()
        assert selection.state == state, title


def test_a_new_catalogue_leaves_the_step_panel_on_its_step(workspace, run_text, panel):
    run_text("LegalizeOps")
    passes, step = panel("Passes"), panel("Step")
    QTest.keyClicks(passes.query, "FuseTIR")
    assert step.heading.text() == "FuseTIR"
    workspace.selection.set_steps([workspace.project.pipeline[0].uid])
    workspace.compiler_client.catalogue_changed.emit()
    assert step.heading.text() == "LegalizeOps"
    assert [item.text(0) for item in passes.tree.selectedItems()] == ["FuseTIR"]


def test_a_new_project_clears_the_search_for_passes(workspace, panel):
    passes = panel("Passes")
    QTest.keyClicks(passes.query, "FuseTIR")
    workspace.actions["file.new"].trigger()
    assert (passes.query.text(), workspace.selection.entry) == ("", None)
