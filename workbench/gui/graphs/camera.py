"""What part of a drawing is in view, as a plain value."""

from typing import NamedTuple

Point = tuple[float, float]
Frame = tuple[float, float, float, float]
"""Left, top, right and bottom."""

_CLOSEST = 3.0
_FARTHEST = 1e-5
_MARGIN = 20


class Camera(NamedTuple):
    """The part of a drawing that is in view.

    `x` and `y` are the point of the drawing at the top left of the view.
    """

    scale: float = 1.0
    x: float = 0.0
    y: float = 0.0

    @classmethod
    def fitting(cls, frame: Frame, size: Point) -> "Camera":
        """Shows all of a frame, at no more than full size."""
        left, top, right, bottom = frame
        room = [max(length - 2 * _MARGIN, 1) for length in size]
        scale = min(room[0] / max(right - left, 1), room[1] / max(bottom - top, 1), 1)
        return cls(scale).pinned(centre(frame), (size[0] / 2, size[1] / 2))

    def to_drawing(self, pixel: Point) -> Point:
        return self.x + pixel[0] / self.scale, self.y + pixel[1] / self.scale

    def to_view(self, point: Point) -> Point:
        return (point[0] - self.x) * self.scale, (point[1] - self.y) * self.scale

    def sight(self, size: Point) -> Frame:
        return self.x, self.y, *self.to_drawing(size)

    def pinned(self, point: Point, pixel: Point) -> "Camera":
        """With a point of the drawing at that pixel."""
        return Camera(
            self.scale, point[0] - pixel[0] / self.scale, point[1] - pixel[1] / self.scale
        )

    def panned(self, dx: float, dy: float) -> "Camera":
        """The drawing moves by these many pixels."""
        return self.pinned((self.x, self.y), (dx, dy))

    def zoomed(self, factor: float, pixel: Point) -> "Camera":
        scale = min(max(self.scale * factor, _FARTHEST), _CLOSEST)
        return Camera(scale).pinned(self.to_drawing(pixel), pixel)

    def showing(self, frame: Frame, size: Point) -> "Camera":
        """Moved along each axis on which the frame is not all in view, to centre it."""
        sight, centred = self.sight(size), self.pinned(centre(frame), (size[0] / 2, size[1] / 2))
        x, y = (sight[k] <= frame[k] and frame[k + 2] <= sight[k + 2] for k in (0, 1))
        return Camera(self.scale, self.x if x else centred.x, self.y if y else centred.y)

    def within(self, frame: Frame, size: Point) -> "Camera":
        """Moved so that the frame has not left the view altogether."""
        x, y = (
            min(
                max(corner, frame[k] - (size[k] - 2 * _MARGIN) / self.scale),
                frame[k + 2] - 2 * _MARGIN / self.scale,
            )
            for k, corner in enumerate((self.x, self.y))
        )
        return Camera(self.scale, x, y)


def centre(frame: Frame) -> Point:
    return (frame[0] + frame[2]) / 2, (frame[1] + frame[3]) / 2
