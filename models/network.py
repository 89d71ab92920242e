"""The shape of a net, and the order of its weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from hyperprior.models.activations import ACTIVATIONS, Activation
from hyperprior.models.errors import InputError
from hyperprior.models.kernels import net as kernels
from hyperprior.models.layout import Layout
from hyperprior.models.types import Floats, Ints


@dataclass(frozen=True)
class Network:
    """A fully connected net with linear outputs. No hidden layer is the linear model.

    The weight vector holds the layers in order. Each is a (units below + 1) × (units above) matrix, row by
    row, whose last row is the biases.
    """

    inputs: tuple[str, ...]
    hidden: tuple[int, ...]
    outputs: tuple[str, ...]
    groups: str = "single"  # Or "layer" or "ard".
    activation: Activation = ACTIVATIONS["tanh"]

    def __str__(self) -> str:
        return "-".join(map(str, self.sizes))

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(self.inputs), *self.hidden, len(self.outputs)], np.int64)

    @cached_property
    def layout(self) -> Layout:
        return Layout(tuple(self.sizes.tolist()), self.activation.odd)

    @property
    def n_weights(self) -> int:
        return self.layout.n_weights

    def layers(self, w: Any) -> list[Any]:
        return self.layout.layers(w)

    @cached_property
    def weight_names(self) -> list[str]:
        """Such as "x → h1.2" and "bias → y", where h1.2 is the second unit of the first hidden layer."""
        ends = (*self.inputs, *self.outputs)
        hidden = [[_unlike(f"h{i}.{j + 1}", ends) for j in range(width)] for i, width in enumerate(self.hidden, 1)]
        bias, layers = _unlike("bias", self.inputs), [list(self.inputs), *hidden, list(self.outputs)]
        return [f"{start} → {end}" for below, above in pairwise(layers) for start in (*below, bias) for end in above]

    @cached_property
    def group_names(self) -> tuple[str, ...]:
        """A name for each α. Under ARD the first layer's are its inputs and its biases."""
        if self.groups == "single":
            return ("all",)
        names = [f"layer {i + 1}" for i in range(len(self.hidden))] + ["output layer"]
        if self.groups == "layer":
            return tuple(names)
        names[0] += " biases"
        return self.inputs + tuple(_unlike(name, self.inputs) for name in names)

    @cached_property
    def group(self) -> Ints:
        """The index of each weight's α."""
        group = np.zeros(self.n_weights, np.int64)
        if self.groups != "single":
            per_input = len(self.inputs) if self.groups == "ard" else 0
            matrices = self.layers(group)
            for index, matrix in enumerate(matrices):
                matrix[:] = per_input + index
            matrices[0][:per_input] = np.arange(per_input)[:, None]
        return group

    @cached_property
    def membership(self) -> Floats:
        """1 where a weight belongs to a group: (weight, group)."""
        return np.eye(len(self.group_names))[self.group]

    def on(self, x: Floats) -> kernels.Net:
        """The kernels' work space for the rows x."""
        if x.shape[1:] != (len(self.inputs),):
            raise InputError(f"Expected rows of {len(self.inputs)} inputs, not an array of shape {x.shape}.")
        return kernels.make_net(self.sizes, np.array(x, float, order="C"), self.activation.code)

    def predict(self, w: Floats, x: Floats) -> Floats:
        """f(x; w) for weights of shape (..., weight): (..., row, output)."""
        if w.shape[-1:] != (self.n_weights,):
            raise InputError(f"A {self} net has {self.n_weights} weights; w has shape {w.shape}.")
        f = kernels.outputs(self.on(x), np.require(w.reshape(-1, self.n_weights), float, ["C", "W"]))
        return f.reshape(*w.shape[:-1], *f.shape[1:])

    def linearised(self, w: Floats, x: Floats) -> tuple[Floats, Floats]:
        """f(x; w), and ∂f/∂w as (output, weight, row)."""
        return self.predict(w, x), kernels.jacobian(self.on(x), w)


def _unlike(name: str, taken: Sequence[str]) -> str:
    while name in taken:
        name += "*"
    return name


def as_widths(hidden: int | str | Sequence[int]) -> tuple[int, ...]:
    """Read hidden-layer widths written as 8, "16,16" or (16, 16). 0 is the linear model."""
    parts = hidden.split(",") if isinstance(hidden, str) else np.ravel(np.array(hidden, object))
    words = [str(part).strip() for part in parts]
    if words in ([], ["0"]):
        return ()
    if not all(word.isdecimal() and int(word) > 0 for word in words):
        raise InputError(f"hidden must be layer widths such as 8 or 16,16, or 0 for the linear model, not {hidden!r}.")
    return tuple(map(int, words))
