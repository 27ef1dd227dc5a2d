"""Save a session as a GIF. This needs no display and no pygame."""

import base64
from pathlib import Path

from PIL import Image

from bellmark.base.progress import Progress
from bellmark.formats.writing.atomic import replacing
from bellmark.game.painter import Painter
from bellmark.game.session import Session

PICTURES_A_SECOND = 25


class FilmedScores(list[int]):
    """Each game's score. A notebook shows the film."""

    def __init__(self, scores: list[int], gif: bytes) -> None:
        super().__init__(scores)
        self._gif = gif

    def _repr_html_(self) -> str:
        source = f"data:image/gif;base64,{base64.b64encode(self._gif).decode()}"
        return f'<img alt="Swingy Monkey" src="{source}"><div>Scores: {self}</div>'


def record(session: Session, path: Path, seconds: float) -> None:
    painter, count = Painter(session.rules, scale=1), max(round(seconds * PICTURES_A_SECOND), 1)
    palette, pictures = _palette(painter.sampler(session)), []
    with Progress("Drawing") as progress:
        for done in range(count):
            picture = painter.paint(session)
            pictures.append(picture.quantize(palette=palette, dither=Image.Dither.NONE))
            session.advance(1 / PICTURES_A_SECOND)
            progress.update(done / count)
    duration = 1000 // PICTURES_A_SECOND
    options = {"duration": duration, "loop": 0, "optimize": False}
    with replacing(path) as file:
        pictures[0].save(file, "GIF", save_all=True, append_images=pictures[1:], **options)


def _palette(sampler: Image.Image) -> Image.Image:
    """One for the whole film: the common colours keep the sky smooth, the rare ones the details."""
    common = sampler.quantize(160, Image.Quantize.MEDIANCUT)
    rare = sampler.quantize(96, Image.Quantize.MAXCOVERAGE)
    common.putpalette([value for part in (common, rare) for value in part.getpalette() or []])
    return common
