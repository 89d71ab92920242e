"""A net, its hyperpriors and its data: everything that defines one posterior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hyperprior.models.errors import InputError
from hyperprior.models.hyperpriors import Hyperprior
from hyperprior.models.kernels.precision import LOG_2PI, unconstrain
from hyperprior.models.kernels.target import Target, make_target
from hyperprior.models.network import Network
from hyperprior.models.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Problem:
    """w ~ N(0, 1/α) and y ~ N(f(x; w), 1/β), in the model's units.

    The vector h holds each α, then each β. `priors`, `counts` and `squares` run along it.
    """

    network: Network
    x: Floats
    y: Floats
    alpha: Hyperprior
    beta: Hyperprior

    @property
    def n_groups(self) -> int:
        return len(self.network.group_names)

    @cached_property
    def priors(self) -> list[Hyperprior]:
        return [self.alpha] * self.n_groups + [self.beta] * len(self.network.targets)

    @cached_property
    def free(self) -> Ints:
        """The indices in h that are not fixed."""
        return np.flatnonzero([not prior.fixed for prior in self.priors])

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return np.array([p.lower for p in self.priors]), np.array([p.upper for p in self.priors])

    @cached_property
    def counts(self) -> Floats:
        """N for each α, then m for each β."""
        return np.concatenate([self.network.membership.sum(0), np.full(self.y.shape[1], len(self.y))])

    @cached_property
    def precision_names(self) -> list[str]:
        groups, targets = self.network.group_names, self.network.targets
        return [
            symbol if len(names) == 1 else f"{symbol}[{name}]"
            for symbol, names in (("α", groups), ("β", targets))
            for name in names
        ]

    @property
    def proper(self) -> bool:
        return self.alpha.proper and self.beta.proper

    def require_proper(self) -> None:
        """Refuse to go on unless the posterior is known to be a distribution."""
        if not self.alpha.proper:
            raise InputError(
                "With alpha flat the posterior is improper: its mass diverges at w = 0, so it cannot be "
                "sampled. Give a cut-off (flat:1e6) or another proper hyperprior, or look at its MAP with "
                "`fit --method exact`."
            )
        if not self.beta.proper:
            raise InputError(
                "With beta flat the posterior is improper whenever the net can fit the data exactly: its "
                "mass diverges at χ² = 0. Give a cut-off (flat:1e10) or another proper hyperprior, or look "
                "at its MAP with `fit --method exact`."
            )

    def squares(self, w: Floats) -> Floats:
        """W for each α, then χ² for each β, for weights of shape (..., weight)."""
        lines = w.reshape(-1, w.shape[-1])
        pieces = np.array_split(lines, 1 + len(lines) * self.y.size // 4_000_000)
        chi2 = np.concatenate([((self.network.predict(part, self.x) - self.y) ** 2).sum(1) for part in pieces])
        return np.concatenate([w**2 @ self.network.membership, chi2.reshape(*w.shape[:-1], -1)], axis=-1)

    def pointwise_log_likelihood(self, w: Floats, beta: Floats) -> Floats:
        """log N(y | f, 1/β): (..., row, target)."""
        values = self.network.predict(w, self.x)
        values -= self.y
        values *= values
        values *= -0.5 * beta[..., None, :]
        values += 0.5 * (np.log(beta[..., None, :]) - LOG_2PI)
        return values

    def log_marginals(self, squares: Floats) -> Floats:
        """Each precision integrated out of its Gaussian, from the `squares` of w."""
        return self._each(Hyperprior.log_marginal, squares)

    def conditional_means(self, squares: Floats) -> Floats:
        """E[h | w], from the `squares` of w."""
        return self._each(Hyperprior.conditional_mean, squares)

    def conditional_log_means(self, squares: Floats) -> Floats:
        return self._each(Hyperprior.conditional_log_mean, squares)

    def conditional_variances(self, squares: Floats) -> Floats:
        return self._each(Hyperprior.conditional_variance, squares)

    def _each(self, integral: Callable[[Hyperprior, float, Floats], Floats], squares: Floats) -> Floats:
        terms = [integral(prior, self.counts[j], squares[..., j]) for j, prior in enumerate(self.priors)]
        return np.stack(terms, axis=-1)

    @cached_property
    def kernel_arguments(self) -> tuple[Ints, Floats, Floats, Ints, Floats]:
        x, y = (np.array(values, float, order="C") for values in (self.x, self.y))
        return self.network.sizes, x, y, self.network.group, np.array([prior.line for prior in self.priors])

    def target(self, stiffness: Floats) -> Target:
        """A new work space for the collapsed posterior; `kernels/target.py` explains `stiffness`."""
        return make_target(*self.kernel_arguments, np.array(stiffness, float))

    def position(self, w: Floats, h: Floats, stiffness: Floats) -> Floats:
        """The coordinates in which `target(stiffness)` holds w and h."""
        hidden = self.network.n_hidden_weights
        z = w[:hidden] * np.sqrt(h[: self.n_groups] + stiffness)[self.network.group[:hidden]]
        return np.concatenate([z, [unconstrain(p.line, float(v)) for p, v in zip(self.priors, h, strict=True)]])
