import itertools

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
from workbench.gui.state.marks import TimelineMark
from workbench.model.project import Project
from workbench.model.run import Remark, Run, Sample, Span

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
    assert track.reading(last.time) == f"IR size: {last.value:.0f} nodes"
    run_text("LegalizeOps")
    assert not view.tracks


def test_a_sample_that_is_no_number_is_unknown(qapp):
    track = Track("loss", "dB")
    for moment, value in enumerate([2.0, float("nan"), 3.0]):
        track.add(Sample("loss", "dB", moment, value, None))
    track.draw_until(3)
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

    qtbot.mousePress(view.viewport(), LEFT, pos=point)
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


def test_hidden_passes_hand_their_marks_to_their_holder(view, show, panel):
    run = show({"end": 2}, {"parent": 0, "depth": 1, "role": "foreign"})
    run.warnings.append(Remark(1, "swallowed"))
    panel("Timeline").foreign.click()
    assert len(view.spans.lanes.rows) == 1
    assert list(view.spans.marks) == [0]


def test_follows_the_theme(view, show, qtbot):
    show({})
    theme.apply("dark")
    qtbot.wait(1)
    assert view.grab().toImage().pixelColor(300, view.height() - 3) == theme.colour("base")
