"""Small ReLU networks in single precision, which work on whole batches with matrix products.

A network's outputs come in two halves. The first are amounts, and the second are the log odds of
events. Each half is a shared unit plus small differences (Wang et al., 2016).
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bellmark.base.arrays import Counts, Floats
from bellmark.compile.jit import inlined, kernel
from bellmark.learning.engine.state import Saved

Singles = NDArray[np.float32]
f32 = np.float32

BATCH = 64  # Products of this size are too small for BLAS to start threads.
OWN = 0.25  # The weight of an output's own unit beside the shared one.
MEAN_DECAY, SQUARE_DECAY = 0.9, 0.998  # Adam's.
IDLE = 1e-12  # Stands for a gradient of 0, whose averages would decay into slow subnormals.
STEEPEST = 10.0


class Dense(NamedTuple):
    sizes: Counts  # Of the inputs and each layer. The last ends with the two shared units.
    weights: Singles  # For each layer in turn, a row for each input and then the biases.
    moments: Singles  # Adam's running mean and square of the gradient.

    def layers(self) -> list[Singles]:
        """Views of the weights."""
        return [_layer(self.weights, self.sizes, depth) for depth in range(len(self.sizes) - 1)]

    def output_layer(self) -> Singles:
        """The last layer, with the shared units folded in."""
        own, shared = np.hsplit(self.layers()[-1], [-2])
        return f32(OWN) * own + shared.repeat(own.shape[1] // 2, axis=1)

    def rescale(self, factor: float, shift: float) -> None:
        """Multiply the amounts, and then add to them."""
        last = self.layers()[-1]
        last[:, : last.shape[1] // 2 - 1] *= factor
        last[:, -2] *= factor
        last[-1, -2] += shift

    def saved(self) -> Saved:
        return {"weights": self.weights, "moments": self.moments}

    def is_sound(self, agent: object) -> bool:
        is_finite = np.isfinite(self.weights).all() and np.isfinite(self.moments).all()
        return bool(is_finite and self.moments[1].min() >= 0)


class Examples(NamedTuple):
    inputs: Singles  # Any that the network has beyond these are 0.
    targets: Singles
    shares: Singles  # How much each target counts.


class Loss(NamedTuple):
    """Squared error for amounts, and cross entropy for events."""

    limit: float = STEEPEST  # Beyond this error in an amount, the loss is linear (Huber, 1964).
    # Weigh an error in a chance by its variance to the power -7/8, so as to tell one in a thousand
    # from one in a million.
    is_relative: bool = False


def new_dense(sizes: list[int], rng: np.random.Generator) -> Dense:
    """It gives 0 for every input."""
    sizes = [*sizes[:-1], sizes[-1] + 2]
    layers = [
        rng.normal(0, math.sqrt(1 / inputs), (inputs + 1, outputs))
        for inputs, outputs in itertools.pairwise(sizes)
    ]
    layers[-1][:] = 0
    weights = np.concatenate([layer.ravel() for layer in layers], dtype=f32)
    moments = np.array([np.zeros_like(weights), np.ones_like(weights)])
    return Dense(np.array(sizes), weights, moments)


def chance(log_odds: Singles) -> Singles:
    return 1 / (1 + np.exp(-np.maximum(log_odds, -30)))


@kernel
def product(rows: Singles, matrix: Singles) -> Singles:
    result = np.empty((len(rows), matrix.shape[1]), f32)
    for start in range(0, len(rows), 4 * BATCH):
        np.dot(rows[start : start + 4 * BATCH], matrix, result[start : start + 4 * BATCH])
    return result


@kernel
def predict(network: Dense, inputs: Singles) -> Singles:
    outputs, signals = np.empty((len(inputs), network.sizes[-1] - 2), f32), _blank(network.sizes)
    for start in range(0, len(inputs), BATCH):
        _forward(network, inputs[start : start + BATCH], signals)
        last = signals[-1]
        for row in range(min(BATCH, len(inputs) - start)):
            for j in range(outputs.shape[1]):
                outputs[start + row, j] = f32(OWN) * last[row, j] + last[row, _shared(last, j)]
    return outputs


@kernel
def fit(network: Dense, examples: Examples, step_sizes: Floats, loss: Loss) -> None:
    """Take a step of Adam on each batch in turn."""
    sizes, gradient = network.sizes, np.empty_like(network.weights)
    signals, slopes = _blank(sizes), _blank(sizes)
    last, pulls = signals[-1], slopes[-1]
    for batch in range(len(step_sizes)):
        start = batch * BATCH
        _forward(network, examples.inputs[start : start + BATCH], signals)
        pulls.fill(0)
        for row in range(BATCH):
            for j in range(sizes[-1] - 2):
                share = examples.shares[start + row, j]
                if share:
                    shared, target = _shared(last, j), examples.targets[start + row, j]
                    output = OWN * last[row, j] + last[row, shared]
                    slope = share * _slope(output, target, shared == sizes[-1] - 1, loss)
                    pulls[row, j] = OWN * slope
                    pulls[row, shared] += slope
        _backward(network, signals, slopes, gradient)
        _descend(network, gradient, f32(step_sizes[batch]))


@inlined
def _slope(output: float, target: float, is_event: bool, loss: Loss) -> float:
    if not is_event:
        return min(max(output - target, -loss.limit), loss.limit) / min(loss.limit, 1.0)
    likely = 1 / (1 + math.exp(-min(max(output, -25.0), 25.0)))
    variance = likely * (1 - likely)
    weight = math.sqrt(math.sqrt(math.sqrt(variance))) / variance if loss.is_relative else 1.0
    return min(max(weight * (likely - target), -STEEPEST), STEEPEST)


@inlined
def _shared(last: Singles, output: int) -> int:
    return last.shape[1] - 2 + (2 * output >= last.shape[1] - 2)


@inlined
def _layer(weights: Singles, sizes: Counts, depth: int) -> Singles:
    start = 0
    for earlier in range(depth):
        start += (sizes[earlier] + 1) * sizes[earlier + 1]
    rows, columns = sizes[depth] + 1, sizes[depth + 1]
    return weights[start : start + rows * columns].reshape(rows, columns)


@kernel
def _blank(sizes: Counts) -> list[Singles]:
    return [np.zeros((BATCH, size), f32) for size in sizes]


@kernel
def _forward(network: Dense, inputs: Singles, signals: list[Singles]) -> None:
    first = signals[0]
    for row in range(len(inputs)):
        for i in range(inputs.shape[1]):
            first[row, i] = inputs[row, i]
    for depth in range(len(signals) - 1):
        layer, outputs = _layer(network.weights, network.sizes, depth), signals[depth + 1]
        np.dot(signals[depth], layer[:-1], outputs)
        biases, least = layer[-1], f32(0 if depth < len(signals) - 2 else -np.inf)
        for row in range(BATCH):
            for j in range(len(biases)):
                total = outputs[row, j] + biases[j]
                outputs[row, j] = total if total > least else least


@kernel
def _backward(
    network: Dense, signals: list[Singles], slopes: list[Singles], gradient: Singles
) -> None:
    ones = np.ones((1, BATCH), f32)
    for depth in range(len(signals) - 2, -1, -1):
        after, own = slopes[depth + 1], _layer(gradient, network.sizes, depth)
        np.dot(signals[depth].T, after, own[:-1])
        np.dot(ones, after, own[-1:])
        if depth:
            np.dot(after, _layer(network.weights, network.sizes, depth)[:-1].T, slopes[depth])
            before, inputs = slopes[depth].reshape(-1), signals[depth].reshape(-1)
            for i in range(len(before)):
                before[i] = before[i] if inputs[i] > 0 else f32(0)


@kernel
def _descend(network: Dense, gradient: Singles, step_size: np.float32) -> None:
    weights, mean, square = network.weights, network.moments[0], network.moments[1]
    for i in range(len(weights)):
        slope = gradient[i] + f32(IDLE)
        mean[i] += f32(1 - MEAN_DECAY) * (slope - mean[i])
        square[i] += f32(1 - SQUARE_DECAY) * (slope * slope - square[i])
        weights[i] -= step_size * mean[i] / (np.sqrt(square[i]) + f32(1e-6))
