"""A perceptron with one hidden layer, trained by backpropagation.

Written here because scikit-learn's takes many times as long on networks this small.
"""

from collections.abc import Callable

import numpy as np

from polyfuse.core import Floats, Ints


def logits(layers: list[Floats], inputs: Floats) -> Floats:
    """Run a network on samples x inputs, up to its output activation."""
    first, first_bias, second, second_bias = layers
    outputs: Floats = np.tanh(inputs @ first + first_bias) @ second + second_bias
    return outputs


def train_network(
    inputs: Floats,
    targets: Callable[[Ints], Floats],
    batches: Ints,
    hidden: int,
    activation: Callable[..., Floats],
    rng: np.random.Generator,
    rate: float,
    decay: float,
) -> list[Floats]:
    """Minimise cross-entropy with Adam, and return the layers.

    Args:
        inputs: Samples x inputs.
        targets: Gives outputs x samples for some sample numbers.
        batches: Steps x batch size sample numbers.
        hidden: How many tanh units.
        activation: Softmax or sigmoid, applied to outputs x samples.
        rng: Draws the starting weights.
        rate: The first step size, which falls linearly to zero.
        decay: The weight of the L2 penalty.
    """
    sizes = inputs.shape[1], hidden, len(targets(batches[0]))
    weights, layers = _layers(*sizes)
    gradient, slopes = _layers(*sizes)
    for layer in layers[::2]:
        layer[:] = rng.normal(scale=len(layer) ** -0.5, size=layer.shape)
    optimiser = _Adam(weights)
    inputs = inputs.astype(np.float32, copy=False)
    for step, batch in enumerate(batches):
        _backpropagate(layers, slopes, inputs.take(batch, axis=0), targets(batch), activation)
        gradient += decay * weights
        optimiser.step(gradient, rate * (1 - step / len(batches)))
    return [layer.copy() for layer in layers]


def _layers(inputs: int, hidden: int, outputs: int) -> tuple[Floats, list[Floats]]:
    """Return one flat array, for the optimiser, and views of it as weights and biases."""
    shapes = [(inputs, hidden), (1, hidden), (hidden, outputs), (1, outputs)]
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    flat = np.zeros(ends[-1], dtype=np.float32)
    return flat, [p.reshape(s) for p, s in zip(np.split(flat, ends[:-1]), shapes, strict=True)]


def _backpropagate(
    layers: list[Floats],
    slopes: list[Floats],
    inputs: Floats,
    targets: Floats,
    activation: Callable[..., Floats],
) -> None:
    # Samples run along the last axis, where numpy reduces over the few outputs fastest.
    first, first_bias, second, second_bias = layers
    hidden = np.tanh(first.T @ inputs.T + first_bias.T)
    error = (activation(second.T @ hidden + second_bias.T) - targets) / len(inputs)
    hidden_error = (second @ error) * (1 - hidden * hidden)
    slopes[0][:] = (hidden_error @ inputs).T
    slopes[1][:] = hidden_error.sum(axis=1)
    slopes[2][:] = hidden @ error.T
    slopes[3][:] = error.sum(axis=1)


class _Adam:
    def __init__(self, weights: Floats) -> None:
        self.weights = weights
        self.mean = np.zeros_like(weights)
        self.square = np.zeros_like(weights)
        self.steps = 0

    def step(self, gradient: Floats, rate: float) -> None:
        self.steps += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.square += 0.001 * (gradient * gradient - self.square)
        unbiased = rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.weights -= unbiased * self.mean / (np.sqrt(self.square) + 1e-8)
