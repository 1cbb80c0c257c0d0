import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.gui.panels.timeline.extent import SHORTEST, TimeRange, lane_heights


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        (TimeRange(0, 8).zoomed(2, 2), (1, 5)),
        (TimeRange(1, 5).zoomed(0.5, 2), (0, 8)),
        (TimeRange(0, 1).zoomed(1e30, 0), (0, SHORTEST)),
        (TimeRange(-2, 1).inside(TimeRange(0, 10)), (0, 3)),
        (TimeRange(9, 12).inside(TimeRange(0, 10)), (7, 10)),
        (TimeRange(3, 30).inside(TimeRange(0, 10)), (0, 10)),
        (TimeRange(0, 2).showing(TimeRange(1, 9)), (0, 2)),
        (TimeRange(0, 2).showing(TimeRange(5, 9)), (4, 6)),
        (TimeRange(1, 1).padded(0.1), (1 - SHORTEST, 1 + SHORTEST)),
    ],
)
def test_arithmetic(made, expected):
    assert made == pytest.approx(expected)


@given(st.integers(1, 60), st.integers(60, 900), st.integers(10, 30), st.booleans())
def test_every_lane_fits_and_the_top_ones_are_the_tallest(count, room, legible, two_lines):
    heights = lane_heights(count, room, legible, two_lines)
    assert len(heights) == count
    assert sum(heights) <= room
    assert min(heights) >= 1
    assert heights == sorted(heights, reverse=True)


def test_top_lanes_stay_legible_when_room_is_short():
    assert lane_heights(6, 48, 15) == [15, 15, 4, 4, 4, 4]
    assert lane_heights(4, 21, 15) == [15, 2, 2, 2]
    assert lane_heights(4, 48, 15, two_lines_on_top=True) == [30, 6, 6, 6]
