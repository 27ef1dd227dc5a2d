import sys

import numpy as np
import pytest
from PIL import Image

import bellmark as bm
from bellmark.game import window
from bellmark.game.session import Session
from bellmark.models.policies.policy import ObservingPolicy

MONKEY = bm.problems.swingy_monkey()


def careful(observation):
    _, gap_top, top, velocity = observation
    return top + velocity < gap_top - 139 or velocity > 22


@pytest.mark.parametrize("rules", [2014, 2018])
def test_a_gif_is_saved_without_pygame(rules, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    scores = bm.play(bm.problems.swingy_monkey(rules), lambda _: 1, tmp_path / "a.gif", seconds=3)
    assert scores == [0, 0]
    with Image.open(tmp_path / "a.gif") as film:
        assert film.size == (600, 400)
        assert film.n_frames > 40


def test_a_policy_forgets_each_game_before_the_next(monkeypatch):
    class Counting(ObservingPolicy):
        def __call__(self, observation):
            frames[-1] += 1
            return 1

        def reset(self):
            frames.append(0)

    frames = []
    monkeypatch.setattr(window, "show", lambda session, _: [session.advance(3) for _ in "ab"])
    assert len(bm.play(MONKEY, Counting())) == len(frames) == 3
    assert min(frames[:2]) > 0


def test_what_is_drawn_is_the_game_and_moves_smoothly():
    env, session = bm.to_gymnasium(MONKEY), Session(MONKEY, careful, seed=4)
    observation, _ = env.reset(seed=4)
    for _ in range(100):
        heights = [session.height]
        for _ in range(4):
            session.advance(0.025)
            heights.append(session.height)
        observation, *_, info = env.step(int(careful(observation)))
        assert np.ptp(np.diff(heights)) < 1
        assert session.height + 28 == pytest.approx(observation[2])
        assert (observation[0] + 331, observation[1]) in session.trunks
        assert session.scores == [info["score"]]


def test_a_person_starts_jumps_and_plays_again_with_one_key():
    session = Session(MONKEY, None, seed=0)
    session.advance(5)
    assert session.time == 0
    session.press()
    session.press()
    session.advance(0.1)
    assert session.state.top > 256
    session.advance(5)
    assert session.since_crash
    session.press()
    assert (session.scores, session.time) == ([0, 0], 0)


def test_the_window_hears_the_keys(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    space, escape = (
        pygame.event.Event(pygame.KEYDOWN, key=key) for key in (pygame.K_SPACE, pygame.K_ESCAPE)
    )
    script = iter([[], [space], *[[]] * 20, [space], [escape]])
    monkeypatch.setattr(pygame.event, "get", lambda: next(script))
    monkeypatch.setattr(pygame.time, "Clock", type("Slow", (), {"tick": lambda *_: 100}))
    assert bm.play(MONKEY) == [0, 0]


def test_faults_are_explained(tmp_path, monkeypatch):
    with pytest.raises(bm.ModelError, match="only Swingy Monkey"):
        bm.play(bm.problems.cart_pole())
    with pytest.raises(bm.SettingError, match="folder that exists"):
        bm.play(MONKEY, gif=tmp_path / "missing" / "a.gif")
    with pytest.raises(bm.SettingError, match="needs a policy"):
        bm.play(bm.problems.swingy_monkey(2018), gif=tmp_path / "a.gif")
    monkeypatch.setitem(sys.modules, "pygame", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install .*\[play\]"):
        bm.play(MONKEY)
