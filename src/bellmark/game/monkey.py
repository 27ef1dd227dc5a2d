"""The monkey, drawn around the middle of the box that can hit things."""

from typing import Literal

from PIL import Image

from bellmark.game.pen import Pen, Point

Pose = Literal["swinging", "leaping", "dazed"]

SIZE = 120  # Of the square picture.
GRIP = 19, -29  # Where the swinging monkey holds its vine.
OUTLINE, FUR, DARK_FUR, SKIN, BLUSH = "#3a1d12", "#c4692b", "#a1501f", "#ffe0b3", "#ffab91"

# Each limb is a curve from the body outwards: the far arm and leg, then the near ones.
_LIMBS: dict[Pose, list[list[Point]]] = {
    "swinging": [
        [(4, 4), (27, 0), (24, -16), GRIP],
        [(0, 17), (13, 17), (15, 25)],
        [(-7, 5), (-17, 10), (-23, 4)],
        [(-6, 18), (-2, 25), (3, 27)],
    ],
    "leaping": [
        [(4, 4), (20, 4), (29, -8)],
        [(-1, 18), (-2, 25), (-9, 27)],
        [(-7, 4), (-20, 2), (-25, -10)],
        [(-8, 17), (-15, 23), (-23, 22)],
    ],
    "dazed": [
        [(4, 4), (18, 10), (27, 4)],
        [(0, 17), (10, 18), (16, 25)],
        [(-7, 5), (-18, 8), (-26, -2)],
        [(-7, 18), (-12, 20), (-17, 27)],
    ],
}
_TAIL: list[Point] = [(-11, 15), (-38, 26), (-52, -8), (-30, -18), (-24, -2), (-33, -2)]


def monkey(pose: Pose, scale: float) -> Image.Image:
    pen = Pen(SIZE, SIZE, scale, origin=(SIZE / 2, SIZE / 2))
    _body(pen, pose, outline=1.4)
    _body(pen, pose, outline=0)
    _face(pen, pose)
    return pen.picture()


def _body(pen: Pen, pose: Pose, outline: float) -> None:
    """With an outline, the dark and slightly larger shape that goes underneath."""

    def oval(centre: Point, wide: float, tall: float, colour: str) -> None:
        pen.oval(centre, (wide + outline, tall + outline), OUTLINE if outline else colour)

    def limb(curve: list[Point], colour: str) -> None:
        pen.stroke(curve, 5.5 + 2 * outline, OUTLINE if outline else colour)
        oval(curve[-1], 3.8, 3.6, SKIN)

    pen.stroke(_TAIL, 3.6 + 2 * outline, OUTLINE if outline else DARK_FUR)
    for curve in _LIMBS[pose][:2]:
        limb(curve, DARK_FUR)
    oval((-3, 10), 11, 12.5, FUR)
    for curve in _LIMBS[pose][2:]:
        limb(curve, FUR)
    oval((-0.5, 12), 6.5, 8, SKIN)
    for x in -15, 17:
        oval((x, -11), 6, 6.5, FUR)
        oval((x, -11), 3.5, 4, BLUSH)
    for tip in (-4, -29), (2, -30):
        pen.stroke([(1, -23), (2, -28), tip], 2.6 + 2 * outline, OUTLINE if outline else FUR)
    oval((1, -11), 16, 14.5, FUR)


def _face(pen: Pen, pose: Pose) -> None:
    pen.oval((3.5, -4.5), (11.5, 7.2), SKIN)
    for x in -1.5, 8.5:
        pen.oval((x, -13), (6.6, 7.4), SKIN)
    for x in -1, 8.5:
        if pose == "dazed":
            for slant in -2.3, 2.3:
                pen.stroke([(x - 2.3, -13 - slant), (x + 2.3, -13 + slant)], 1.4, OUTLINE)
        else:
            pen.oval((x, -13), (2.4, 3.1), OUTLINE)
            pen.oval((x + 0.8, -14.1), 1, "white")
    for x in -4.6, 12:
        pen.oval((x, -6.5), (2.3, 1.5), BLUSH)
    pen.oval((4, -8), (1.7, 1.1), DARK_FUR)
    if pose == "swinging":
        pen.stroke([(-0.5, -4.5), (4, 0), (8.5, -4.5)], 1.3, OUTLINE)
    else:
        pen.oval((4, -2.7), (3.4, 2.9) if pose == "leaping" else (2.2, 2.2), OUTLINE)
        pen.oval((4, -1.3), (1.8, 1.1), "#ff7d6b")
