"""A Drawing as arrays, to find at once what is in view or under the pointer."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from workbench.analysis.graphs.drawing import Drawing
from workbench.gui.graphs.camera import Frame, Point
from workbench.gui.graphs.looks import look_of
from workbench.model.evaluation import KernelShare

Indexes = NDArray[np.intp]

_T = np.linspace(0, 1, 17)[:, None]
_BEZIER = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])
"""Times a cubic curve's four points, this gives points along it."""


class GraphScene:
    """A Drawing as arrays, for finding quickly what is in view or under the pointer.

    `current` is the selected box, and `found` are those that a search has matched.
    `current_link` is the selected edge.

    `shares` gives each kernel's share of the run time, by its name.
    """

    def __init__(self, drawing: Drawing) -> None:
        self.drawing = drawing
        self.current: int | None = None
        self.current_link: int | None = None
        self.found: set[int] = set()
        self.shares: Mapping[str, KernelShare] = {}
        self.frames = np.frombuffer(drawing.frames, np.float32).reshape(-1, 4)
        self.curves = np.frombuffer(drawing.curves, np.float32).reshape(-1, 4, 2)
        self.looks = np.array([look_of(box) for box in drawing.boxes], np.uint8)
        self.bounds = np.frombuffer(drawing.bounds, np.int32)
        self.owners = np.repeat(np.arange(len(drawing.links)), np.diff(self.bounds))
        hulls = np.hstack([self.curves.min(axis=1), self.curves.max(axis=1)])
        # By column, since each is compared whole.
        self._box_sides, self._curve_sides = self.frames.T.copy(), hulls.T.copy()
        every = np.vstack([self.frames, hulls]) if drawing.boxes else np.zeros((1, 4))
        left, top = every[:, :2].min(axis=0).tolist()
        right, bottom = every[:, 2:].max(axis=0).tolist()
        self.extent: Frame = (left, top, right, bottom)

    def share(self, callee: str, op: str) -> KernelShare | None:
        """A node's share of the run time.

        An op that is not a kernel call has none, even if a kernel has its name.
        """
        return self.shares.get(op if "::" in op and not callee else callee)

    def frame(self, box: int) -> Frame:
        left, top, right, bottom = self.frames[box].tolist()
        return left, top, right, bottom

    def boxes_in(self, sight: Frame) -> Indexes:
        return _touching(self._box_sides, sight)

    def curves_in(self, sight: Frame) -> Indexes:
        return _touching(self._curve_sides, sight)

    def box_at(self, point: Point, slack: float) -> int | None:
        x, y = point
        near = self.boxes_in((x - slack, y - slack, x + slack, y + slack))
        return self.nearest(point, near)

    def link_at(self, point: Point, slack: float) -> int | None:
        """The nearest edge that passes within `slack`."""
        x, y = point
        near = self.curves_in((x - slack, y - slack, x + slack, y + slack))
        if not len(near):
            return None
        points = _BEZIER @ self.curves[near]
        steps, to_point = np.diff(points, axis=1), np.array(point) - points[:, :-1]
        along = (to_point * steps).sum(axis=2) / np.maximum(np.square(steps).sum(axis=2), 1e-9)
        gaps = to_point - along.clip(0, 1)[..., None] * steps
        distances = np.linalg.norm(gaps, axis=2).min(axis=1)
        return int(self.owners[near[distances.argmin()]]) if distances.min() <= slack else None

    def nearest(self, point: Point, among: Indexes | list[int]) -> int | None:
        if not len(among):
            return None
        return int(among[np.square(self._centres(among) - point).sum(axis=1).argmin()])

    def toward(self, box: int, dx: int, dy: int) -> int | None:
        """The next box in a direction. Up and down follow an edge, if one leads that way."""
        offsets = self._centres(slice(None)) - self._centres([box])
        along, across = offsets @ (dx, dy), np.abs(offsets @ (dy, dx))
        costs = np.where(along > 1, along + 4 * across, np.inf)
        links = (link for link in self.drawing.links if box in (link.source, link.target))
        joined = [end for link in links for end in (link.source, link.target) if along[end] > 1]
        if joined and dy:
            return min(joined, key=lambda end: along[end] + across[end])
        return int(costs.argmin()) if np.isfinite(costs.min()) else None

    def _centres(self, boxes: Indexes | list[int] | slice) -> NDArray[np.floating]:
        return (self.frames[boxes, :2] + self.frames[boxes, 2:]) / 2


def _touching(sides: NDArray[np.float32], sight: Frame) -> Indexes:
    left, top, right, bottom = sight
    return np.flatnonzero(
        (sides[0] <= right) & (sides[1] <= bottom) & (sides[2] >= left) & (sides[3] >= top)
    )
