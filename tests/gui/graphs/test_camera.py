import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.gui.graphs.camera import Camera

SIZE = (400, 300)
PIXELS = st.tuples(st.floats(0, 400), st.floats(0, 300))


@given(st.floats(0.01, 100), PIXELS)
def test_zooming_keeps_the_point_under_the_pointer(factor, pixel):
    camera = Camera(0.5, 30, -70)
    assert camera.zoomed(factor, pixel).to_drawing(pixel) == pytest.approx(camera.to_drawing(pixel))


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        ((0, 0, 100, 100), Camera(1, -150, -100)),
        ((0, 0, 720, 100), Camera(0.5, -40, -250)),
        ((0, 0, 100, 2600), Camera(0.1, -1950, -200)),
    ],
)
def test_fitting(frame, expected):
    assert Camera.fitting(frame, SIZE) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("frame", "expected"),
    [((10, 10, 50, 50), Camera()), ((10, 990, 50, 1010), Camera(1, 0, 850))],
)
def test_showing_moves_only_along_the_axis_that_needs_it(frame, expected):
    assert Camera().showing(frame, SIZE) == expected


def test_the_graph_cannot_be_panned_out_of_sight():
    assert Camera(1, 5000, -5000).within((0, 0, 100, 100), SIZE) == Camera(1, 60, -260)
