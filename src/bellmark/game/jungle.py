"""The jungle at sunrise: a sky, bands of scenery that repeat as they scroll, and the trunks."""

import math
import random
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor

from bellmark.game.pen import Pen
from bellmark.problems.monkey.rules import SCREEN_HEIGHT as HEIGHT
from bellmark.problems.monkey.rules import SCREEN_WIDTH as WIDTH

PERIOD = 2 * WIDTH
SUN = 450, 205
SKY = {0: "#3f9fae", 110: "#8fd0c2", 200: "#f7ecb8", 280: "#ffcf8f"}
LEAVES = ("#2f8f4e", "#45ab5a"), ("#4fb35a", "#7ccd62"), ("#1f7a4a", "#2f9553")
FERNS = ("#1c6e5f", "#247d68"), ("#0f4a44", "#155a4e")
TRUNK_MARGIN = 24  # Room beside a trunk for its leaves.
TRUNK_LENGTH = 200


class Band(NamedTuple):
    picture: Image.Image
    top: int
    speed: float  # As a share of the trunks' speed.


def sky(scale: float) -> Image.Image:
    y, x = np.mgrid[: round(HEIGHT * scale), : round(WIDTH * scale)] / scale
    stops = np.array([ImageColor.getrgb(colour) for colour in SKY.values()])
    colours = np.dstack([np.interp(y, list(SKY), channel) for channel in stops.T])
    distance = np.hypot(x - SUN[0], y - SUN[1])
    for radius, strength in (118, 0.12), (86, 0.16), (60, 0.24), (40, 0.95):
        light = strength * np.clip((radius - distance) * scale, 0, 1)
        colours += light[..., None] * ((255, 252, 230) - colours)
    return Image.fromarray(colours.round().astype(np.uint8))


def bands(scale: float) -> list[Band]:
    """From the farthest to the nearest."""

    def band(draw: Callable[[Pen, random.Random], None], top: int, end: int, speed: float) -> Band:
        pen = Pen(PERIOD, end - top, scale, origin=(0, -top))
        draw(pen, random.Random(top))
        return Band(pen.picture(), top, speed)

    return [
        band(_clouds, 50, 170, 0.02),
        band(_mountains, 180, 345, 0.05),
        band(partial(_forest, colour="#6bb29b", level=318, size=0.55), 195, 375, 0.14),
        band(partial(_forest, colour="#37907f", level=356, size=1), 190, HEIGHT, 0.32),
        band(_undergrowth, 335, HEIGHT, 0.65),
        band(_canopy, 0, 110, 0.65),
    ]


def trunk(width: int, scale: float) -> Image.Image:
    """A trunk whose broken end is at the top, under a margin for its leaves."""
    pen = Pen(width + 2 * TRUNK_MARGIN, TRUNK_LENGTH + TRUNK_MARGIN, scale, (TRUNK_MARGIN,) * 2)
    rng = random.Random(width)
    pen.box((0, 6), (width, TRUNK_LENGTH), "#3d2317")
    for left, right, colour in (
        (0.03, 0.97, "#633a22"),
        (0.24, 0.97, "#7f4d2b"),
        (0.8, 0.94, "#a56c3a"),
    ):
        pen.box((left * width, 6), (right * width, TRUNK_LENGTH), colour)
    for _ in range(width // 3):
        x, y, length = rng.uniform(8, width - 8), rng.uniform(15, 190), rng.uniform(16, 46)
        groove = [(x, y), (x + rng.uniform(-4, 4), y + length / 2), (x, y + length)]
        pen.stroke(groove, rng.uniform(1, 2), "#4c2b1a" if x < 0.24 * width else "#633a22")
    for size, colour in (1, "#633a22"), (0.75, "#a56c3a"), (0.5, "#3d2317"):
        pen.oval((0.48 * width, 64), (8 * size, 12 * size), colour)
    for y in 92, 150:
        pen.stroke([(0, y), (width / 2, y + 26), (width, y + 24)], 3, LEAVES[2][0])
        for share, drop, degrees in (0.05, 3, 150), (0.3, 13, 75), (0.6, 22, -50), (0.95, 24, 30):
            pen.leaf((share * width, y + drop), degrees, 17, *rng.choice(LEAVES))
    for x in np.linspace(6, width - 6, width // 9).tolist():
        pen.stroke([(x, 11), (x, rng.uniform(15, 30))], 13, LEAVES[0][0])
    for degrees in 160, 120, 20, 60:
        pen.leaf((3 if degrees > 90 else width - 3, 11), degrees, 23, *LEAVES[1])
    for size, colour in (1, "#3d2317"), (0.93, "#ecc488"), (0.66, "#cf9c5e"), (0.58, "#ecc488"):
        pen.oval((width / 2, 8), (size * width / 2, size * 8), colour)
    pen.oval((width / 2, 8), (width / 8, 2), "#cf9c5e")
    return pen.picture()


def _spread(rng: random.Random, spacing: float) -> list[tuple[float, random.Random]]:
    """Places along a band, each with its own generator. Those at the seam appear at both ends."""
    places = [(x + rng.uniform(0, spacing), rng.random()) for x in np.arange(0, PERIOD, spacing)]
    rng.shuffle(places)
    return [
        (x + shift, random.Random(seed))
        for x, seed in places
        for shift in (-PERIOD, 0, PERIOD)
        if -100 < x + shift < PERIOD + 100
    ]


def _clouds(pen: Pen, rng: random.Random) -> None:
    for x, own in _spread(rng, 200):
        y, size = own.uniform(95, 160), own.uniform(0.6, 1.1)
        for dx, radius in (-22, 13), (2, 20), (26, 11):
            pen.oval((x + dx * size, y - radius * size), radius * size, (255, 255, 245, 130))
        pen.box((x - 54 * size, y - 14 * size), (x + 56 * size, y), (255, 255, 245, 130), 7 * size)


def _mountains(pen: Pen, rng: random.Random) -> None:
    x = np.linspace(0, PERIOD, 400)
    for level, colour in (238, "#c5d6ae"), (272, "#9cc7a8"):
        waves = [np.sin(math.tau * (k * x / PERIOD + rng.random())) * 64 / k for k in (3, 5, 8, 17)]
        pen.polygon(
            [(0, HEIGHT), *zip(x, level + np.sum(waves, 0), strict=True), (PERIOD, HEIGHT)], colour
        )


def _forest(pen: Pen, rng: random.Random, colour: str, level: int, size: float) -> None:
    pen.box((0, level), (PERIOD, HEIGHT), colour)
    for x, own in _spread(rng, 26 * size):
        pen.oval((x, level + own.uniform(-6, 8) * size), own.uniform(16, 30) * size, colour)
    for x, own in _spread(rng, 150 * size):
        crown = x + own.uniform(-28, 28) * size, level - own.uniform(65, 125) * size
        pen.stroke([(x, level), (x, (level + crown[1]) / 2), crown], 6 * size, colour)
        for reach, rise in (50, 8), (44, 26), (24, 40), (36, -4):
            for side in -size, size:
                _frond(pen, crown, side * reach * own.uniform(0.85, 1.1), rise * size, colour)


def _frond(pen: Pen, crown: tuple[float, float], reach: float, rise: float, colour: str) -> None:
    (x, y), droop, t = crown, 0.42 * abs(reach), np.linspace(0, 1, 14)
    spine = y - rise * t * (2.2 - 1.3 * t) + droop * t * t
    half = 0.1 * math.hypot(reach, rise) * np.sin(math.pi * t)
    edges = [list(zip(x + reach * t, spine + side * half, strict=True)) for side in (-1, 1)]
    pen.polygon(edges[0] + edges[1][::-1], colour)


def _ferns(pen: Pen, rng: random.Random, y: int, angles: list[int], *rows: tuple[int, int]) -> None:
    """A far row and a near one, each given as the spacing and length of its leaves."""
    for (spacing, length), colours in zip(rows, FERNS, strict=True):
        for x, own in _spread(rng, spacing):
            for degrees in angles:
                size = length * own.uniform(0.7, 1.15)
                pen.leaf((x, y), degrees + own.uniform(-12, 12), size, *colours)


def _undergrowth(pen: Pen, rng: random.Random) -> None:
    _ferns(pen, rng, HEIGHT + 2, [-160, -20, -128, -52, -90], (40, 52), (34, 36))
    for x, own in _spread(rng, 130):
        y, colour = own.uniform(372, 390), own.choice(["#ff7d6b", "#ffb347", "#f78fb3"])
        for degrees in range(10, 370, 72):
            pen.leaf((x, y), degrees, 8, colour)
        pen.oval((x, y), 1.8, "#fff3c4")


def _canopy(pen: Pen, rng: random.Random) -> None:
    for x, own in _spread(rng, 170):
        span, sag = own.uniform(50, 90), own.uniform(70, 130)
        pen.stroke([(x - span, 0), (x, sag), (x + span, 0)], 2.2, "#247d68")
        for degrees in 60, 125:
            pen.leaf((x, sag / 2), degrees, 14, "#247d68")
    _ferns(pen, rng, -2, [160, 20, 125, 55, 90], (36, 42), (30, 27))
