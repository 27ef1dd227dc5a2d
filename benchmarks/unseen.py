"""Environments that the default learner was not tuned on, each with a hand-written policy.

All are noisy, show a feature that is of no use, and measure in odd units.
"""

import math

import gymnasium as gym
import numpy as np


class Unseen(gym.Env):
    """A subclass gives `begin`, `move`, `show` and a policy, `by_hand`."""

    features, actions, step_limit = 0, 0, 0

    def __init__(self):
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (self.features,), np.float64)
        self.action_space = gym.spaces.Discrete(self.actions)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.begin(self.np_random)
        return np.array(self.show(*self.state, self.np_random)), {}

    def step(self, action):
        self.state, reward, ended = self.move(*self.state, action, self.np_random)
        return np.array(self.show(*self.state, self.np_random)), reward, bool(ended), False, {}

    @classmethod
    def make(cls):
        return gym.wrappers.TimeLimit(cls(), cls.step_limit)


class Greenhouse(Unseen):
    """Hold 21 degrees with a slow heater that costs money. Shown in millikelvin and joules."""

    features, actions, step_limit = 4, 3, 200

    def begin(self, rng):
        return rng.uniform(12, 28), 0.0, rng.uniform(0, 15)

    def move(self, inside, pipe, outside, action, rng):
        pipe += 0.2 * (action - pipe)
        inside += 0.05 * (outside - inside) + 0.8 * pipe + rng.normal(0, 0.15)
        outside += 0.02 * (8 - outside) + rng.normal(0, 0.5)
        return (inside, pipe, outside), -abs(inside - 21) - 0.1 * action, False

    def show(self, inside, pipe, outside, rng):
        return 1000 * (inside + 273.15), rng.uniform(990, 1030), 3.6e6 * pipe, 1.8 * outside + 32

    @staticmethod
    def by_hand(seen):
        inside, pipe, outside = seen[0] / 1000 - 273.15, seen[2] / 3.6e6, (seen[3] - 32) / 1.8
        ahead = inside + 3 * (0.05 * (outside - inside) + 0.8 * pipe)
        return 2 if ahead < 20.6 else 1 if ahead < 21.2 else 0


class Ferry(Unseen):
    """Dock gently in a gusty current. Only docking pays, and a hard landing costs."""

    features, actions, step_limit = 3, 3, 150

    def begin(self, rng):
        return rng.uniform(6, 10), 0.0, rng.normal()

    def move(self, distance, speed, radio, action, rng):
        speed += 0.03 * (action - 1) - 0.02 * speed + rng.normal(0, 0.008)
        distance, radio = distance - speed, 0.95 * radio + rng.normal(0, 0.3)
        reward = (1000.0 if speed < 0.12 else -500.0) if distance <= 0 else 0.0
        return (distance, speed, radio), reward, distance <= 0 or distance > 14

    def show(self, distance, speed, radio, rng):
        return 88e6 + 1e5 * radio, -1e-4 * speed, 51.5 + distance / 6e4

    @staticmethod
    def by_hand(seen):
        speed, distance = -1e4 * seen[1], (seen[2] - 51.5) * 6e4
        wanted = 0.06 + 0.12 * max(distance - 0.3, 0)
        return 2 if speed < wanted - 0.02 else 0 if speed > wanted + 0.01 else 1


class Goalkeeper(Unseen):
    """Catch balls that bounce off the walls. Their sideways speed is not shown."""

    features, actions, step_limit = 4, 3, 300

    def begin(self, rng):
        return 0.5, rng.uniform(0.1, 0.9), rng.uniform(-0.06, 0.06), 15

    def move(self, keeper, ball, drift, height, action, rng):
        keeper = min(max(keeper + 0.05 * (action - 1) + rng.normal(0, 0.005), 0), 1)
        ball += drift + rng.normal(0, 0.003)
        if not 0 <= ball <= 1:
            ball, drift = -ball if ball < 0 else 2 - ball, -drift
        if height > 1:
            return (keeper, ball, drift, height - 1), 0.0, False
        return (keeper, *self.begin(rng)[1:]), 0.01 * (abs(keeper - ball) < 0.12), False

    def show(self, keeper, ball, drift, height, rng):
        return 7320 * keeper, 24 * (0.5 - ball), rng.exponential(4e4), height / 1609

    @staticmethod
    def by_hand(seen):
        lead = 0.5 - seen[1] / 24 - seen[0] / 7320
        return 2 if lead > 0.025 else 0 if lead < -0.025 else 1


class Glider(Unseen):
    """Steer along a winding canyon in turbulence, by a noisy compass. A wall ends the flight."""

    features, actions, step_limit = 5, 2, 400

    def begin(self, rng):
        return rng.uniform(-0.3, 0.3), 0.0, rng.uniform(0, 2 * math.pi)

    def move(self, offset, heading, phase, action, rng):
        heading += 0.12 * (2 * action - 1) - 0.05 * math.sin(phase) + rng.normal(0, 0.04)
        offset += 0.25 * math.sin(heading) + 0.01 * rng.standard_t(4)
        return (offset, heading, phase + 0.1), 0.25 * math.cos(heading), abs(offset) > 0.6

    def show(self, offset, heading, phase, rng):
        compass = 270 - math.degrees(heading + rng.normal(0, 0.02))
        return compass, math.sin(phase) / 900, rng.integers(7), 328 * offset, math.cos(phase)

    @staticmethod
    def by_hand(seen):
        return int(math.radians(270 - seen[0]) + 0.8 * seen[3] / 328 - 45 * seen[1] < 0)


class Crane(Unseen):
    """Carry a swinging load to the mark and hold it still there, in a wind."""

    features, actions, step_limit = 5, 3, 200

    def begin(self, rng):
        return rng.choice([-1, 1]) * rng.uniform(1, 3), 0.0, rng.normal(0, 0.1), 0.0

    def move(self, place, speed, angle, swing, action, rng):
        push = 0.1 * (action - 1) - 0.1 * speed
        swing += -0.4 * math.sin(angle) - 0.5 * push * math.cos(angle) + rng.normal(0, 0.01)
        place, angle = place + 0.1 * (speed + push), angle + 0.1 * swing
        is_set = abs(place) < 0.25 and abs(angle) < 0.05
        reward = 60.0 * is_set - 20 * min(abs(place), 4)
        return (place, speed + push, angle, swing), reward, False

    def show(self, place, speed, angle, swing, rng):
        return 3200 * swing, 4e4 - 39.37 * place, rng.gamma(2, 1e-3), 90 + 57.3 * angle, speed / 3e5

    @staticmethod
    def by_hand(seen):
        place, speed, swing = (4e4 - seen[1]) / 39.37, 3e5 * seen[4], seen[0] / 3200
        push = -place - 1.2 * speed + 1.5 * swing
        return 2 if push > 0.1 else 0 if push < -0.1 else 1


class Reservoir(Unseen):
    """Sell water through turbines when power is dear. Storms fill the lake, and may burst it."""

    features, actions, step_limit = 4, 4, 240

    def begin(self, rng):
        return rng.uniform(0.3, 0.7), 0.01, 0.0

    def move(self, level, inflow, price, action, rng):
        released = min(0.02 * action, level)
        reward = 5e5 * released * math.exp(price) * (0.5 + level)
        level += inflow - released
        inflow = 0.002 + 0.7 * inflow + (rng.random() < 0.06) * rng.uniform(0.02, 0.08)
        price = 0.8 * price + rng.normal(0, 0.3)
        return (level, inflow, price), reward - 2e5 * (level > 1), level > 1

    def show(self, level, inflow, price, rng):
        return 0.04 * math.exp(price), 1820 + 12 * level, rng.integers(12), -8e7 * inflow

    @staticmethod
    def by_hand(seen):
        price, level, inflow = math.log(seen[0] / 0.04), (seen[1] - 1820) / 12, seen[3] / -8e7
        return 3 * (level + 3 * inflow > 0.85 or price > 1.3 - 1.4 * level)


class Hovercraft(Unseen):
    """Steer to a buoy and stop there, by turning and thrusting. Its hull bounces off the banks."""

    features, actions, step_limit = 7, 4, 250

    def begin(self, rng):
        return 0.8 * np.exp(1j * rng.uniform(0, 2 * math.pi)), 0j, rng.uniform(0, 2 * math.pi)

    def move(self, place, speed, heading, action, rng):
        heading += 0.3 * ((action == 1) - (action == 2)) + rng.normal(0, 0.03)
        speed = 0.93 * speed + 0.006 * (action == 3) * np.exp(1j * heading)
        speed += complex(*rng.normal(0, 0.0007, 2))
        if abs(place + speed) > 1:
            speed *= -0.5
        has_arrived = abs(place + speed) < 0.12 and abs(speed) < 0.03
        reward = abs(place) - abs(place + speed) - 0.003 + has_arrived
        return (place + speed, speed, heading), 1e-3 * reward, has_arrived

    def show(self, place, speed, heading, rng):
        chart = 4.3 + place.real / 700, 52 - place.imag / 1100
        log = 97 * speed.real, -5e3 * speed.imag
        return *chart, math.cos(heading), rng.normal(1013, 5), *log, 50 * math.sin(heading)

    @staticmethod
    def by_hand(seen):
        place = complex(700 * (seen[0] - 4.3), 1100 * (52 - seen[1]))
        wanted = -0.08 * place - complex(seen[4] / 97, seen[5] / -5e3)
        turn = np.angle(wanted / complex(seen[2], seen[6] / 50))
        return 0 if abs(wanted) < 0.006 else 1 if turn > 0.4 else 2 if turn < -0.4 else 3


ENVIRONMENTS = Greenhouse, Ferry, Goalkeeper, Glider, Crane, Reservoir, Hovercraft
