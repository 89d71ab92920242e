"""Precisions that integrate out. Counts and sums of squares are all that Wolpert's closed form needs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from hyperprior.models.hyperpriors import Hyperprior
from hyperprior.models.types import Floats


@dataclass(frozen=True, eq=False)
class Conjugacy:
    """Precision j governs `counts[j]` Gaussian values. Methods take the sums of their squares, as (..., precision)."""

    priors: list[Hyperprior]
    counts: Floats

    def log_marginals(self, squares: Floats) -> Floats:
        """Each precision integrated out of its Gaussian."""
        return self._each(Hyperprior.log_marginal, squares)

    def conditional_means(self, squares: Floats) -> Floats:
        """E[h | w]."""
        return self._each(Hyperprior.conditional_mean, squares)

    def conditional_log_means(self, squares: Floats) -> Floats:
        return self._each(Hyperprior.conditional_log_mean, squares)

    def conditional_variances(self, squares: Floats) -> Floats:
        return self._each(Hyperprior.conditional_variance, squares)

    def draw(self, squares: Floats, indices: Iterable[int], rng: np.random.Generator) -> Floats:
        """The precisions at `indices`, drawn given w."""
        uniforms = rng.random(squares.shape)
        drawn = [
            self.priors[j].conditional_quantile(uniforms[..., j], self.counts[j], squares[..., j]) for j in indices
        ]
        return np.stack(drawn, axis=-1)

    def _each(self, integral: Callable[[Hyperprior, float, Floats], Floats], squares: Floats) -> Floats:
        terms = [integral(prior, self.counts[j], squares[..., j]) for j, prior in enumerate(self.priors)]
        return np.stack(terms, axis=-1)
