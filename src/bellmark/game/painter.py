"""Put a moment of a session together as a picture."""

import functools
import math
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont, ImageOps

from bellmark.game import jungle, monkey
from bellmark.game.pen import Pen, Point
from bellmark.game.session import Session
from bellmark.problems.monkey.rules import OPENING, SCROLL, Rules
from bellmark.problems.monkey.rules import SCREEN_HEIGHT as HEIGHT
from bellmark.problems.monkey.rules import SCREEN_WIDTH as WIDTH

MONKEY_X = WIDTH / 2
VINE_MARGIN = 20
CREAM, GOLD, INK = "#fff8e1", "#ffd54f", "#0d3b38"
FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans-Bold.ttf")


class Painter:
    def __init__(self, rules: Rules, scale: float) -> None:
        self._scale = scale
        self._sky, self._bands = jungle.sky(scale), jungle.bands(scale)
        self._stump = jungle.trunk(rules.trunk[1] - rules.trunk[0], scale)
        self._bough = ImageOps.flip(self._stump)
        self._monkey = functools.cache(lambda pose: monkey.monkey(pose, scale))
        self._vine, self._star = _vine(scale), _star(scale)
        self._canvas = self._sky

    def paint(self, session: Session) -> Image.Image:
        self._canvas = self._sky.copy()
        for band in self._bands:
            left = -(session.frames_flown * SCROLL * band.speed % jungle.PERIOD)
            self._put(band.picture, left, band.top)
            self._put(band.picture, left + jungle.PERIOD, band.top)
        self._hang_vine(session)
        for left, gap_top in session.trunks:
            x, y = left - jungle.TRUNK_MARGIN, HEIGHT - gap_top
            self._put(self._bough, x, y - jungle.TRUNK_LENGTH)
            self._put(self._stump, x, y + OPENING - jungle.TRUNK_MARGIN)
        if session.since_crash:
            self._crash(session)
        else:
            figure = self._monkey("swinging" if session.slack < 0.2 else "leaping")
            self._centre(figure, (MONKEY_X, HEIGHT - session.height), _tilt(session))
        self._captions(session)
        return self._canvas

    def sampler(self, session: Session) -> Image.Image:
        """A picture with every colour that the game can show."""
        self.paint(session)
        self._put(self._stump, 0, 0)
        self._centre(self._monkey("dazed"), (180, 100), 0)
        self._text("0", (180, 200), 46, GOLD)
        return self._canvas

    def _hang_vine(self, session: Session) -> None:
        """In the monkey's hand, or springing up and away from it."""
        grip = complex(*monkey.GRIP) * 1j ** (-_tilt(session) / 90) + (12 - 70j) * session.slack
        self._put(self._vine, MONKEY_X + grip.real - VINE_MARGIN, grip.imag - session.height)

    def _crash(self, session: Session) -> None:
        t = session.since_crash
        x, y = MONKEY_X, min(HEIGHT - session.height, HEIGHT - 20)
        self._centre(self._monkey("dazed"), (x - 9 * t, y - y / 14 * t + 3 * t * t), 28 * t)
        for ray in range(7 if t < 5 else 0):
            place = complex(x, y) + (24 + 26 * math.sqrt(t)) * 1j ** (ray * 4 / 7)
            self._centre(self._star, (place.real, place.imag), 40 * t + 50 * ray)

    def _captions(self, session: Session) -> None:
        flash = max(1 - (session.time - session.scored_at) / 3, 0)
        score = f"{session.scores[-1]:,}"
        self._text(score, (22, 36), 34 + round(10 * flash), GOLD if flash else CREAM, "lm")
        if len(session.scores) > 1:
            self._text(f"best {max(session.scores):,}", (WIDTH - 20, 32), 16, CREAM, "rm")
        if session.is_waiting:
            self._text("Swingy Monkey", (WIDTH / 2, 250), 46, GOLD)
            self._text("Space to start and to jump", (WIDTH / 2, 298), 18, CREAM)
        elif session.since_crash > 2:
            trees = "tree" if session.scores[-1] == 1 else "trees"
            self._text(f"{score} {trees}", (WIDTH / 2, 180), 46, GOLD)
            if not session.is_watched:
                self._text("Space to play again", (WIDTH / 2, 228), 18, CREAM)

    def _put(self, picture: Image.Image, left: float, top: float) -> None:
        self._canvas.paste(picture, (round(left * self._scale), round(top * self._scale)), picture)

    def _centre(self, picture: Image.Image, at: Point, degrees: float) -> None:
        half = picture.width / self._scale / 2
        self._put(picture.rotate(degrees, Image.Resampling.BICUBIC), at[0] - half, at[1] - half)

    def _text(self, text: str, at: Point, size: int, colour: str, anchor: str = "mm") -> None:
        place, pixels = (at[0] * self._scale, at[1] * self._scale), round(size * self._scale)
        ImageDraw.Draw(self._canvas).text(
            place,
            text,
            colour,
            _font(pixels),
            anchor,
            stroke_width=1 + pixels // 11,
            stroke_fill=INK,
        )


def _tilt(session: Session) -> float:
    return min(max(0.7 * session.climb, -22), 14)


@functools.cache
def _font(pixels: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(str(FONT), pixels)


def _vine(scale: float) -> Image.Image:
    """It is held at the origin."""
    pen = Pen(100, HEIGHT + 20, scale, origin=(VINE_MARGIN, HEIGHT))
    for width, colour in (4.2, "#155a3e"), (2, "#4fb35a"):
        pen.stroke([(-4, 12), (1, 4), (0, 0)], width, colour)
        pen.stroke([(0, 0), (HEIGHT / 8, -HEIGHT)], width, colour)
    for count, rise in enumerate(range(24, HEIGHT, 31)):
        pen.leaf((rise / 8, -rise), 150 if count % 2 else 25, 14, *jungle.LEAVES[count % 2])
    return pen.picture()


def _star(scale: float) -> Image.Image:
    pen = Pen(24, 24, scale, origin=(12, 12))
    for size, colour in (11, monkey.OUTLINE), (8, GOLD):
        tips = [size * (0.5 if k % 2 else 1) * 1j ** (0.4 * k) for k in range(10)]
        pen.polygon([(tip.real, tip.imag) for tip in tips], colour)
    return pen.picture()
