"""Show a session in a window."""

import os
from typing import Any

from bellmark.base.errors import SettingError
from bellmark.base.extras import require
from bellmark.game.painter import Painter
from bellmark.game.session import Session
from bellmark.problems.monkey.rules import SCREEN_HEIGHT, SCREEN_WIDTH

SCALE = 1.5
PICTURES_A_SECOND = 60
LONGEST_PAUSE = 0.1  # Seconds. After a stall the game resumes, and does not race to catch up.


def show(session: Session, seconds: float) -> None:
    """Until the window is closed, Escape is pressed, or the time is up."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    pygame = require("pygame", "play")
    try:
        screen = _open(pygame)
        painter, clock = Painter(session.rules, SCALE), pygame.time.Clock()
        while seconds > 0:
            for event in pygame.event.get():
                key = event.key if event.type == pygame.KEYDOWN else None
                if event.type == pygame.QUIT or key == pygame.K_ESCAPE:
                    return
                if event.type == pygame.MOUSEBUTTONDOWN or key == pygame.K_SPACE:
                    session.press()
            elapsed = min(clock.tick(PICTURES_A_SECOND) / 1000, LONGEST_PAUSE)
            session.advance(elapsed)
            seconds -= elapsed
            picture = painter.paint(session)
            screen.blit(pygame.image.frombuffer(picture.tobytes(), picture.size, "RGB"), (0, 0))
            pygame.display.flip()
    finally:
        pygame.display.quit()


def _open(pygame: Any) -> Any:
    advice = "no window can be opened here; save a GIF instead"
    try:
        pygame.display.init()
    except pygame.error as error:
        raise SettingError(f"{advice} ({error})") from None
    # With no display, SDL falls back on a driver that shows nothing, and the game would hang.
    is_blind = pygame.display.get_driver() in ("offscreen", "dummy")
    if is_blind and "SDL_VIDEODRIVER" not in os.environ:
        raise SettingError(advice)
    pygame.display.set_caption("Swingy Monkey")
    return pygame.display.set_mode((round(SCREEN_WIDTH * SCALE), round(SCREEN_HEIGHT * SCALE)))
