"""A multilayer perceptron with ReLU units, its gradient, and Adam (Kingma and Ba, 2015)."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from bellmark.base.arrays import Counts, Floats
from bellmark.compile.jit import outlined, record
from bellmark.learning.engine.state import Saved

Layers = tuple[Floats, ...]  # For each layer, a row of weights for each input, then the biases.

MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-8
IDLE = 1e-100  # Stands for a gradient of 0, whose averages would decay into slow subnormals.


def random_layers(sizes: list[int], rng: np.random.Generator) -> Layers:
    bounds = [
        (1 / math.sqrt(inputs), (inputs + 1, outputs))
        for inputs, outputs in itertools.pairwise(sizes)
    ]
    return tuple(rng.uniform(-bound, bound, shape) for bound, shape in bounds)


def filled_like(layers: Layers, value: float) -> Layers:
    return tuple(np.full_like(layer, value) for layer in layers)


@outlined
def forward(layers: Layers, signals: Floats) -> None:
    """Fill each row of `signals` from the one before. The first holds the inputs."""
    for depth in range(len(layers)):
        weights, inputs, outputs = layers[depth], signals[depth], signals[depth + 1]
        for j in range(weights.shape[1]):
            outputs[j] = weights[-1, j]
        for i in range(len(weights) - 1):
            if inputs[i] != 0:
                add_scaled(outputs, inputs[i], weights[i])
        if depth < len(layers) - 1:
            for j in range(weights.shape[1]):
                outputs[j] = max(outputs[j], 0.0)


@outlined
def backward(
    layers: Layers, signals: Floats, slopes: Floats, gradient: Layers, output: int, scale: float
) -> None:
    """After `forward`, add one output's gradient, scaled, to `gradient`."""
    for j in range(layers[-1].shape[1]):
        slopes[-1, j] = scale if j == output else 0.0
    for depth in range(len(layers) - 1, -1, -1):
        weights, inputs = layers[depth], signals[depth]
        after = slopes[depth + 1, : weights.shape[1]]
        add_scaled(gradient[depth][-1], 1.0, after)
        for i in range(len(weights) - 1):
            slopes[depth, i] = 0.0
            if inputs[i] != 0:
                add_scaled(gradient[depth][i], inputs[i], after)
                slopes[depth, i] = dot(weights[i], after) if depth else 0.0


@outlined
def add_scaled(total: Floats, scale: float, terms: Floats) -> None:
    for j in range(len(terms)):
        total[j] += scale * terms[j]


@outlined
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@record
class Adam(NamedTuple):
    gradient: Layers
    mean: Layers
    square: Layers
    updates: Counts  # One number.

    def ascend(self, layers: Layers, step_size: float) -> None:
        """Step along the gradient gathered so far, and clear it."""
        self.updates[0] += 1
        n = float(self.updates[0])
        step_size *= math.sqrt(1 - SQUARE_DECAY**n) / (1 - MEAN_DECAY**n)
        for depth in range(len(layers)):
            weights, gradient = layers[depth].reshape(-1), self.gradient[depth].reshape(-1)
            mean, square = self.mean[depth].reshape(-1), self.square[depth].reshape(-1)
            for i in range(len(weights)):
                mean[i] += (1 - MEAN_DECAY) * (gradient[i] - mean[i])
                square[i] += (1 - SQUARE_DECAY) * (gradient[i] * gradient[i] - square[i])
                weights[i] += step_size * mean[i] / (math.sqrt(square[i]) + EPSILON)
                gradient[i] = IDLE

    def saved(self) -> Saved:
        return {
            "gradient": self.gradient,
            "mean": self.mean,
            "square": self.square,
            "updates": self.updates,
        }


def new_adam(layers: Layers) -> Adam:
    return Adam(
        filled_like(layers, IDLE),
        filled_like(layers, 0),
        filled_like(layers, 0),
        np.zeros(1, np.int64),
    )
