"""One target of classes, with P(y) = softmax(f). Two classes have one output: the logit of the later."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from hyperprior.models.functions import Functions
from hyperprior.models.kernels.specification import CATEGORICAL
from hyperprior.models.likelihoods.base import Likelihood
from hyperprior.models.types import Floats


@dataclass(frozen=True)
class Categorical(Likelihood):
    """y holds each row's place among the `classes`."""

    classes: tuple[str, ...] = ()

    family = CATEGORICAL
    has_noise = False
    canonical = True
    constant_information = False

    def __str__(self) -> str:
        return "categorical"

    def outputs(self, targets: Sequence[str]) -> tuple[str, ...]:
        return self.classes[len(self.classes) == 2 :]

    def labels(self, targets: Sequence[str]) -> tuple[str, ...]:
        return self.classes

    def logits(self, f: Floats, axis: int = -1) -> Floats:
        """One for every class."""
        return np.concatenate([np.zeros_like(f), f], axis=axis) if len(self.classes) == 2 else f

    def mean(self, f: Floats) -> Floats:
        return softmax(self.logits(f), axis=-1)

    def bulk(self, y: Floats) -> Floats:
        return np.array([[-1.0], [1.0]])

    def _indicators(self, y: Floats) -> Floats:
        return y == np.arange(len(self.classes))

    def log_normaliser(self, precision: Floats) -> float:
        return 0.0

    def misfit(self, f: Floats, y: Floats, precision: Floats) -> Floats:
        return -(self._indicators(y) * log_softmax(self.logits(f), axis=-1)).sum(-1, keepdims=True)

    def slope(self, f: Floats, y: Floats, precision: Floats) -> Floats:
        return (self._indicators(y) - self.mean(f))[..., -f.shape[-1] :]

    def squares(self, f: Floats, y: Floats, precision: Floats, rng: np.random.Generator | None = None) -> Floats:
        return f[..., :0]

    def information(self, f: Floats, precision: Floats) -> Floats:
        p = self.mean(f)[..., -f.shape[-1] :]
        return p * (1 - p)

    def whitened(self, f: Floats, precision: Floats, values: Floats) -> Floats:
        """diag(p) − ppᵀ has the root √p (v − Σ p v)."""
        if len(self.classes) == 2:
            return super().whitened(f, precision, values)
        p = np.expand_dims(self.mean(f).T, tuple(range(1, values.ndim - 1)))
        return np.sqrt(p) * (values - (p * values).sum(0))

    def functions(self, f: Floats, precision: Floats) -> Functions:
        """In √p the Fisher information is 4 everywhere."""
        return Functions(np.sqrt(self.mean(f)), np.full((*f.shape[:-2], 1, 1), 4.0))

    def simulate(self, f: Floats, precision: Floats, rng: np.random.Generator) -> Floats:
        logits = self.logits(f)
        return (logits + rng.gumbel(size=logits.shape)).argmax(-1, keepdims=True).astype(float)
