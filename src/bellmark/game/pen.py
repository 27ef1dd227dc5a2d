"""Smooth shapes, drawn large and then shrunk. Units are the game's pixels, and y runs downwards."""

import math
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

Point = tuple[float, float]
Colour = str | tuple[int, ...]

OVERSAMPLING = 3


class Pen:
    def __init__(self, width: float, height: float, scale: float, origin: Point = (0, 0)) -> None:
        size = round(width * scale) * OVERSAMPLING, round(height * scale) * OVERSAMPLING
        self._image = Image.new("RGBA", size)
        self._draw = ImageDraw.Draw(self._image)
        self._zoom, self._origin = scale * OVERSAMPLING, origin

    def polygon(self, points: Iterable[Point], colour: Colour) -> None:
        self._draw.polygon(self._placed(points), colour)

    def oval(self, centre: Point, radii: Point | float, colour: Colour) -> None:
        (x, y), (wide, tall) = centre, radii if isinstance(radii, tuple) else (radii, radii)
        self._draw.ellipse(self._placed([(x - wide, y - tall), (x + wide, y + tall)]), colour)

    def box(self, corner: Point, opposite: Point, colour: Colour, radius: float = 0) -> None:
        self._draw.rounded_rectangle(self._placed([corner, opposite]), radius * self._zoom, colour)

    def stroke(self, controls: list[Point], width: float, colour: Colour) -> None:
        """A Bézier curve with round ends."""
        points = curve(controls)
        self._draw.line(self._placed(points), colour, round(width * self._zoom))
        for point in points:
            self.oval(point, width / 2, colour)

    def leaf(self, stem: Point, degrees: float, length: float, *colours: Colour) -> None:
        """A leaf that points from its stem, with a colour for each half or one for both."""
        dx, dy = length * math.cos(math.radians(degrees)), length * math.sin(math.radians(degrees))
        (x, y), tip = stem, (stem[0] + dx, stem[1] + dy)
        for side, colour in (0.42, colours[0]), (-0.42, colours[-1]):
            bulge = x + 0.4 * dx - side * dy, y + 0.4 * dy + side * dx
            self.polygon(curve([stem, bulge, tip]), colour)

    def picture(self) -> Image.Image:
        return self._image.reduce(OVERSAMPLING)

    def _placed(self, points: Iterable[Point]) -> list[Point]:
        left, top = self._origin
        return [((x + left) * self._zoom, (y + top) * self._zoom) for x, y in points]


def curve(controls: list[Point], count: int = 16) -> list[Point]:
    t, degree = np.linspace(0, 1, count)[:, None], len(controls) - 1
    weights = [math.comb(degree, k) * t**k * (1 - t) ** (degree - k) for k in range(degree + 1)]
    return [(x, y) for x, y in (np.hstack(weights) @ controls).tolist()]
