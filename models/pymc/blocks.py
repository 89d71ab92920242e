"""Our net and hyperpriors, as parts for a PyMC model of your own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt

from hyperprior.models.activations import ACTIVATIONS
from hyperprior.models.errors import InputError
from hyperprior.models.hyperpriors import Gamma, Hyperprior, as_hyperprior
from hyperprior.models.network import Network, as_widths
from hyperprior.models.problem import Problem
from hyperprior.models.pymc import forms
from hyperprior.models.pymc.ops import fused_density
from hyperprior.models.types import Ints


def precision(name: str, prior: str | float | Hyperprior, dims: str | None = None) -> Any:
    """A variable of the current model with one of our hyperpriors, such as "loguniform:0.001,1e6"."""
    prior = as_hyperprior(prior)
    if not prior.proper:
        raise InputError(f"The hyperprior {prior} is improper. Give it a cut-off, such as flat:1e6.")
    return forms.precision(name, prior, dims)


class Net:
    """A fully connected net with linear outputs. Nothing is standardised.

    Its weights are one vector: layer after layer, each row by row, with the biases as its last row.
    """

    def __init__(
        self, inputs: int, hidden: int | str | Sequence[int], outputs: int = 1, activation: str = "tanh"
    ) -> None:
        if activation not in ACTIVATIONS or min(inputs, outputs) < 1:
            raise InputError(f"A net needs an input, an output, and an activation of {' or '.join(ACTIVATIONS)}.")
        names = (tuple(map(str, range(count))) for count in (inputs, outputs))
        self._network = Network(next(names), as_widths(hidden), next(names), "layer", ACTIVATIONS[activation])

    @property
    def n_weights(self) -> int:
        return self._network.n_weights

    @property
    def layer(self) -> Ints:
        """Of each weight, from 0. `scale[net.layer]` gives each layer a scale of its own."""
        return self._network.group

    @property
    def n_hidden_weights(self) -> int:
        """Those before the output layer's."""
        return int((self.layer < self.layer[-1]).sum())

    def __call__(self, w: Any, x: Any) -> Any:
        """f(x; w) as (row, output), for x of shape (row, input)."""
        return forms.network_graph(self._network, _sized("w", w, (self.n_weights,)), self._inputs(x))

    def _inputs(self, x: Any) -> Any:
        return _sized("x", x, (None, len(self._network.inputs)))

    def log_likelihood(self, w_hidden: Any, alpha: Any, beta: Any, x: Any, y: Any) -> Any:
        """log p(y | w_hidden, α, β) by the fused kernel, for `pm.Potential`. x and y are arrays.

        The noise is Normal(0, 1/β). The output layer is Normal(0, 1/α), and is integrated out.
        """
        x, y, outputs = np.array(x, float), np.array(y, float), len(self._network.outputs)
        self._inputs(x)
        _sized("y", y, (len(x), outputs))
        unused = Gamma(1, 1)  # The kernel gives the likelihood alone.
        log_h = [pt.log(value) * np.ones(count) for value, count in ((alpha, self.layer[-1] + 1), (beta, outputs))]
        point = pt.concatenate([_sized("w_hidden", w_hidden, (self.n_hidden_weights,)), *log_h])
        return fused_density("likelihood", Problem(self._network, x, y, unused, unused), point)


def _sized(name: str, value: Any, shape: tuple[int | None, ...]) -> Any:
    tensor = pt.as_tensor(value)
    known = tensor.type.shape
    if len(known) != len(shape) or any(a and b and a != b for a, b in zip(known, shape, strict=True)):
        raise InputError(f"{name} has shape {known}, but must be {shape}.".replace("None", "any"))
    return pt.specify_shape(tensor, shape)
