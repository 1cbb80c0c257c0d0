import itertools
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip

from tests import models
from tests.benchmarks.bench_timeline import generated_run
from workbench.gui import theme
from workbench.gui.panels.timeline import looks
from workbench.gui.panels.timeline.looks import SpanStyle
from workbench.gui.panels.timeline.tracks import Track
from workbench.gui.panels.timeline.view import TimelineView
from workbench.gui.state.marks import TimelineMark
from workbench.model.project import Project
from workbench.model.run import Remark, Run, Sample, Span
from workbench.storage import run_file

Key, LEFT, PLAIN = Qt.Key, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


@pytest.fixture
def view(panel, settle, workspace, tmp_path):
    workspace.document.reset(Project(models.written(tmp_path)))
    timeline = panel("Timeline")
    settle()
    return timeline.view


@pytest.fixture
def show(view, workspace, qtbot):
    """Shows a run of steps that each differ from a changed pass in the given fields."""

    def show_steps(*changes):
        plain = Span(0, None, 0, "Pass", None, "step", None, 0, 0, "changed")
        spans = [
            replace(plain, **{"index": n, "start": n, "end": n + 1, "seconds": 1.0, **change})
            for n, change in enumerate(changes)
        ]
        run = Run(Project(), status="ok", spans=spans)
        workspace.runs.add(run)
        qtbot.wait(1)
        return run

    return show_steps


def centre(view, span):
    return view.mapFromScene(view.spans.mapToScene(view.spans.box_of(span).center()))


def named(run, name):
    return next(span for span in run.spans if span.label == name)


def move(view, point, buttons=Qt.MouseButton.NoButton):
    kind, none = QMouseEvent.Type.MouseMove, Qt.MouseButton.NoButton
    QApplication.sendEvent(view.viewport(), QMouseEvent(kind, point, point, none, buttons, PLAIN))


def test_says_what_to_do_before_a_run(view, panel):
    assert "Press Run" in panel("Timeline").body.hint.text()
    assert not view.isVisible()


def test_clicking_selects_nested_and_skipped_passes(view, run_text, workspace, qtbot):
    run = run_text("LegalizeOps, FuseOps, FuseTIR", disabled=("FuseOps",))
    assert named(run, "DeadCodeElimination").depth > 0
    for name in ("LegalizeOps", "FuseOps", "DeadCodeElimination"):
        view.frame(named(run, "FuseTIR") if name == "DeadCodeElimination" else None)
        qtbot.mouseClick(view.viewport(), LEFT, pos=centre(view, named(run, name)))
        assert workspace.selection.span.label == name
    qtbot.mouseClick(view.viewport(), LEFT, pos=QPoint(200, 3))
    assert workspace.selection.span is None


def test_keys_walk_the_tree(view, run_text, workspace, qtbot):
    run_text("LegalizeOps, Sequential(AnnotateTIROpPattern, FuseOps, name='fuse')")
    walked = []
    for key in ["Right", "Down", "Right", "Down", "Right", "Up", "Left", "Left"]:
        qtbot.keyClick(view, Key[f"Key_{key}"])
        walked.append(workspace.selection.span.name)
    assert walked == [
        *("LegalizeOps", "LegalizeOps", "fuse", "AnnotateTIROpPattern", "FuseOps", "fuse"),
        *("LegalizeOps", "LegalizeOps"),
    ]
    assert view.accessibleDescription().startswith("LegalizeOps")


def test_the_running_pass_grows_and_ends_marked(view, run_text, workspace, qtbot, settle):
    run_text("FlattenBuffer, UnrollLoop", models.HANGS[0], wait=False)

    def running():
        lanes = view.spans.lanes
        return bool(
            lanes and lanes.rows and lanes.rows[0].looks.tolist()[1:] == [SpanStyle.RUNNING]
        )

    qtbot.waitUntil(running, timeout=60_000)
    seen = view.extent.end
    qtbot.waitUntil(lambda: view.extent.end > seen + 0.1)
    workspace.background.stop_all()
    settle()
    assert view.spans.lanes.rows[0].looks[-1] == SpanStyle.FAILED
    assert [mark.tone for mark in view.spans.marks[1]] == ["error"]


def test_series_are_tracks_on_the_same_axis(view, run_text):
    run = run_text("LegalizeOps, FuseOps", instruments=("Memory", "IRSize"))
    assert set(view.tracks) == {"memory", "IR size"}
    view.zoom(3)
    track, last = view.tracks["IR size"], [s for s in run.samples if s.series == "IR size"][-1]
    moment = sum(view.extent) / 2
    x = track.mapViewToScene(QPointF(moment, 0)).x()
    assert view.spans.time_at(x) == pytest.approx(moment, abs=2 / view.spans.scale_x)
    assert track.reading(view.whole.end) == f"IR size: {last.value:.0f} nodes"
    run_text("LegalizeOps")
    assert not view.tracks


def test_a_sample_that_is_no_number_is_unknown(qapp):
    track = Track("loss", "dB")
    for moment, value in enumerate([2.0, float("nan"), 3.0]):
        track.add(Sample("loss", "dB", moment, value, None))
    track.draw(np.array(track.times), 3)
    readings = [track.reading(moment + 0.5) for moment in range(3)]
    assert readings == ["loss: 2 dB", "loss: unknown", "loss: 3 dB"]


def test_wheel_drag_and_keys_move_the_view(view, show, qtbot, workspace):
    run = show(*[{}] * 10)
    point = centre(view, run.spans[6])
    under = view.spans.time_at(point.x())
    none, phase = Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
    wheel = QWheelEvent(point, point, QPoint(), QPoint(0, 480), none, PLAIN, phase, False)
    QApplication.sendEvent(view.viewport(), wheel)
    assert view.extent.length < 3
    assert view.spans.time_at(point.x()) == pytest.approx(under)

    qtbot.mousePress(view.viewport(), LEFT, Qt.KeyboardModifier.ShiftModifier, point)
    move(view, point - QPoint(200, 0), LEFT)
    qtbot.mouseRelease(view.viewport(), LEFT, pos=point - QPoint(200, 0))
    assert view.spans.time_at(point.x() - 200) == pytest.approx(under)
    assert workspace.selection.span is None

    workspace.selection.set_span(1)
    assert view.extent.start < 1 < view.extent.end
    qtbot.keyClick(view, Key.Key_F)
    assert view.extent == pytest.approx((0.95, 2.05))
    qtbot.keyClick(view, Key.Key_0)
    assert view.extent == view.whole


def test_looks_differ_with_colour_taken_away(view, show, monkeypatch):
    colour = theme.colour
    inks = {"text", "muted", "accent", "error", "good"}
    monkeypatch.setattr(theme, "colour", lambda name: colour("text" if name in inks else "base"))
    pictures = []
    for change in (
        {},
        {"outcome": "unchanged"},
        {"outcome": "failed"},
        {"reused": True},
        {"role": "foreign"},
        {"outcome": "skipped", "reason": "disabled", "end": 0},
    ):
        show(change, {})
        pictures.append(view.grab().toImage())
    assert all(a != b for a, b in itertools.combinations(pictures, 2))


def test_one_failure_in_a_hundred_thousand_spans_shows(view, workspace, qtbot):
    run = generated_run(100_000)
    run.spans = [replace(span, outcome="changed") for span in run.spans]
    tiny = min(
        (span for span in run.spans[40_000:60_000] if span.depth == 3), key=lambda s: s.seconds
    )
    run.spans[tiny.index] = replace(tiny, outcome="failed")
    view.set_unfolded(True)
    workspace.runs.add(run)
    qtbot.wait(1)
    picture, point = view.grab().toImage(), centre(view, tiny)
    red = [
        x
        for x in range(picture.width())
        if picture.pixelColor(x, point.y()) == looks.edge_colour(SpanStyle.FAILED)
    ]
    assert view.spans.box_of(tiny).width() < 0.01
    assert red == [pytest.approx(point.x(), abs=1)]


def test_hover_tells_of_marks_as_plain_text(view, show, workspace):
    run = show({"name": "<b>Odd"}, {})
    plain = view.grab().toImage()
    run.warnings.append(Remark(0, "careful"))
    workspace.timeline_marks.place(run, "diagnosis", [TimelineMark(0, "the culprit", "error")])
    assert view.grab().toImage() != plain
    move(view, centre(view, run.spans[0]))
    assert "&lt;b&gt;Odd\n1.00 s, changed\ncareful\nthe culprit" in QToolTip.text()
    workspace.timeline_marks.place(run, "diagnosis", [])
    assert [mark.text for mark in view.spans.marks[0]] == ["careful"]


def test_passes_on_other_modules_start_folded_and_hand_over_their_marks(
    view, show, panel, workspace, qtbot
):
    inside = {"depth": 1, "role": "foreign"}
    run = show(
        {"end": 2, "seconds": 2.0},
        {"parent": 0, **inside},
        {"end": 4, "seconds": 2.0},
        {"parent": 2, **inside},
    )
    run.warnings.append(Remark(1, "swallowed"))
    workspace.selection.set_span(1)
    assert len(view.spans.lanes.rows) == 1
    assert list(view.spans.marks) == [0] and view.spans.selected.index == 0

    arrow = QPoint(int(view.spans.box_of(run.spans[2]).left()) + 8, centre(view, run.spans[2]).y())
    qtbot.mouseClick(view.viewport(), LEFT, pos=arrow)
    assert view.spans.lanes.rows[1].indexes.tolist() == [3]
    panel("Timeline").foreign.click()
    assert view.spans.lanes.rows[1].indexes.tolist() == [1, 3]
    assert list(view.spans.marks) == [1]


def test_widths_agree_with_times_however_long_the_hooks_took(view, run_text):
    run = run_text("LegalizeOps, Sequential(FuseOps, FuseTIR)", instruments=("IRSize",))
    assert max(span.depth for span in run.spans) >= 2
    for span in run.spans:
        assert view.spans.lanes.extent_of(span).length == pytest.approx(span.seconds, rel=1e-6)
    assert "Hooks took" in view.describe(view.spans, run.spans[0])


def test_equal_steps_line_up_with_those_of_a_second_run(view, show, panel):
    timeline = panel("Timeline")
    first = show({"name": "A"}, {"name": "B"}, {"name": "C", "seconds": 0.25})
    run = show({"name": "A", "seconds": 0.001}, {"name": "C"})
    timeline.equal_steps.trigger()
    assert [view.spans.lanes.extent_of(span) for span in run.spans] == [(0, 1), (1, 2)]

    timeline.second_run.choose(previous=True)
    assert view.second.lanes.run is first
    assert [view.spans.lanes.extent_of(span) for span in run.spans] == [(0, 1), (2, 3)]
    assert "Second run: 250 ms" in view.describe(view.spans, run.spans[1])
    assert "does not have this step" in view.describe(view.second, first.spans[1])
    assert view.second.y() >= view.spans.y() + view.spans.height() > 0
    timeline.second_run.choose(None)
    assert view.second.lanes is None and view.second.height() == 0


def test_a_saved_run_of_format_1_shows_on_top_and_underneath(view, panel, workspace, settle):
    path = Path(__file__).parents[3] / "data" / "run-v1.pwbrun"
    run = run_file.load(path)
    workspace.runs.add(run)
    panel("Timeline").second_run.open(path)
    settle()
    for lanes in (view.spans.lanes, view.second.lanes):
        widths = [lanes.extent_of(step).length for step in lanes.steps()]
        assert widths and widths == pytest.approx([step.seconds for step in run.leaves()])


def test_dragging_totals_the_passes_in_a_range(view, show, panel, workspace, qtbot):
    earlier = show(*[{"seconds": 0.1}] * 4)
    run = show({}, {"seconds": 0.5}, {}, {"seconds": 0.5})
    panel("Timeline").second_run.choose(earlier)
    y = centre(view, run.spans[0]).y()
    start, end = (QPoint(int(view.spans.x_of(moment)), y) for moment in (2.9, 0.8))
    qtbot.mousePress(view.viewport(), LEFT, pos=start)
    move(view, end, LEFT)
    qtbot.mouseRelease(view.viewport(), LEFT, pos=end)
    assert view.total == (
        "2 steps: 1.50 s, 50.0% of all passes. Hooks: 500 ms more. Second run: 200 ms."
    )
    assert workspace.selection.span is None
    qtbot.keyClick(view, Key.Key_F)
    assert view.extent == pytest.approx((0.9, 3.1))
    qtbot.keyClick(view, Key.Key_Escape)
    assert view.total == ""


@pytest.mark.parametrize(("values", "flat"), [((512.0, 512.4), True), ((100, 180), False)])
def test_a_flat_track_looks_flat(qapp, values, flat):
    track = Track("memory", "MB")
    for moment, value in enumerate(values):
        track.add(Sample("memory", "MB", moment, value, None))
    track.draw(np.array(track.times), 2)
    low, high = track.viewRange()[1]
    assert ((values[1] - values[0]) / (high - low) < 0.02) == flat
    assert (" to " not in track.title.toPlainText()) == flat


def test_a_pass_is_timed_by_function_on_request(view, run_text, panel, workspace, settle):
    run = run_text("LegalizeOps, AnnotateTIROpPattern")
    timeline = panel("Timeline")
    pane = timeline.function_times
    assert not timeline.by_function.isEnabled()
    workspace.selection.set_span(0)
    timeline.by_function.trigger()
    settle()
    assert "only one function here, main" in pane.body.hint.text()

    workspace.selection.set_span(named(run, "AnnotateTIROpPattern").index)
    timeline.by_function.trigger()
    settle()
    assert "matmul" in [function.name for function in pane.model.functions]
    pane.table.clicked.emit(pane.model.index(0, 0))
    assert workspace.selection.function == pane.model.functions[0].name
    run_text("LegalizeOps")
    assert pane.isHidden()


def test_follows_the_theme(view, show, qtbot):
    show({})
    theme.apply("dark")
    qtbot.wait(1)
    assert view.grab().toImage().pixelColor(300, view.height() - 3) == theme.colour("base")


def test_closes_without_an_error(qtbot):
    alone = TimelineView()
    alone.show_run(generated_run(50), [])
    alone.show()
    qtbot.wait(1)
    alone.close()
    assert not alone.isVisible()
