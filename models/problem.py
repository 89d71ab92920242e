"""A net, its hyperpriors and its data: everything that defines one posterior."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hyperprior.models.conjugacy import Conjugacy
from hyperprior.models.density import Density
from hyperprior.models.errors import InputError
from hyperprior.models.functions import Functions
from hyperprior.models.hyperpriors import Fixed, Hyperprior
from hyperprior.models.kernels.specification import Specification
from hyperprior.models.likelihoods.base import Likelihood
from hyperprior.models.likelihoods.gaussian import GaussianNoise
from hyperprior.models.network import Network
from hyperprior.models.types import Floats, Ints

_MOST_VALUES = 4_000_000  # Of f that are held at once.


@dataclass(frozen=True, eq=False)
class Problem:
    """w ~ N(0, 1/α), and y from the `likelihood` of f(x; w), in the model's units.

    The vector h holds each α, then any β. `priors`, `counts` and `squares` run along it.
    """

    network: Network
    x: Floats
    y: Floats
    alpha: Hyperprior
    beta: Hyperprior
    likelihood: Likelihood = field(default_factory=GaussianNoise)
    row_weights: Floats | None = None  # Each row's precision, in multiples of β.
    held: tuple[float, ...] | None = None  # If given, every precision is fixed at this h.

    @property
    def noisy_targets(self) -> tuple[str, ...]:
        """Those that have a β."""
        return self.network.outputs[: self.y.shape[1] * self.likelihood.has_noise]

    @property
    def labels(self) -> tuple[str, ...]:
        """Of what is predicted: the targets, or the classes."""
        return self.likelihood.labels(self.noisy_targets)

    @property
    def n_groups(self) -> int:
        return len(self.network.group_names)

    @cached_property
    def priors(self) -> list[Hyperprior]:
        if self.held is not None:
            return [Fixed(value) for value in self.held]
        return [self.alpha] * self.n_groups + [self.beta] * len(self.noisy_targets)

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
        return np.concatenate([self.network.membership.sum(0), np.full(len(self.noisy_targets), len(self.y))])

    @cached_property
    def precision_names(self) -> list[str]:
        groups, targets = self.network.group_names, self.noisy_targets
        return [
            symbol if len(names) == 1 else f"{symbol}[{name}]"
            for symbol, names in (("α", groups), ("β", targets))
            for name in names
        ]

    def inside_bounds(self, h: Floats) -> Floats:
        """A precision on a bound of its hyperprior has no finite coordinate, so it is moved in."""
        lower, upper = self.bounds
        inset = np.array([min(1.2, (p.upper / p.lower) ** 0.25) if p.lower else 1.2 for p in self.priors])
        return np.clip(h, lower * inset, upper / inset)

    def on_rows(self, rows: Ints) -> "Problem":
        """The same model, in the same units, for some of the rows."""
        weights = None if self.row_weights is None else self.row_weights[rows]
        return replace(self, x=self.x[rows], y=self.y[rows], row_weights=weights)

    def at(self, h: Floats) -> "Problem":
        return replace(self, held=tuple(h))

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

    def precision(self, beta: Floats) -> Floats:
        """Of each row, for β of shape (..., β)."""
        return beta[..., None, :] * (1.0 if self.row_weights is None else self.row_weights[:, None])

    def chi2(self, f: Floats, beta: Floats, rng: np.random.Generator | None = None) -> Floats:
        """For each β, given the outputs at the training rows. `rng` is that of `Likelihood.squares`."""
        terms = self.likelihood.squares(f, self.y, self.precision(beta), rng)
        return terms.sum(-2) if self.row_weights is None else self.row_weights @ terms

    def squares(self, w: Floats, h: Floats | None = None, rng: np.random.Generator | None = None) -> Floats:
        """W for each α, then χ² for each β, for weights of shape (..., weight). Only Student's χ² depends on h."""
        h = np.ones((*w.shape[:-1], len(self.priors))) if h is None else h
        chi2 = self._by_parts(w, h[..., self.n_groups :], lambda f, beta: self.chi2(f, beta, rng))
        return np.concatenate([w**2 @ self.network.membership, chi2], axis=-1)

    def pointwise_log_likelihood(self, w: Floats, beta: Floats) -> Floats:
        """(..., row, target)."""
        return self._by_parts(w, beta, self._log_densities)

    def log_likelihood(self, w: Floats, beta: Floats) -> Floats:
        """(..., target)."""
        return self._by_parts(w, beta, lambda *each: self._log_densities(*each).sum(1))

    def _log_densities(self, f: Floats, beta: Floats) -> Floats:
        return self.likelihood.log_density(f, self.y, self.precision(beta))

    def noise_level(self, w: Floats, beta: Floats) -> Floats:
        """The scale of the noise at a weight of 1. Where that varies, its geometric mean over some of the rows."""
        if self.likelihood.constant_information or not self.likelihood.has_noise:
            return beta**-0.5
        f = self.network.predict(w, self.x[:: 1 + len(self.x) // 500])
        return np.exp(np.log(self.likelihood.noise_scale(f, beta[..., None, :])).mean(-2))

    def functions(self, w: Floats, h: Floats) -> Functions:
        return self.likelihood.functions(self.network.predict(w, self.x), self.precision(h[..., self.n_groups :]))

    def separations(self, w: Floats, h: Floats, fit: Functions) -> Floats:
        """How far each of many w and h is from one fit."""

        def separation(f: Floats, beta: Floats) -> Floats:
            return fit.separation(self.likelihood.functions(f, self.precision(beta)).values)

        return self._by_parts(w, h[..., self.n_groups :], separation)

    def _by_parts(self, w: Floats, beta: Floats, read: Callable[[Floats, Floats], Floats]) -> Floats:
        """What `read` makes of f and β, for weights of shape (..., weight). All of f at once could be gigabytes."""
        lines = w.reshape(-1, w.shape[-1])
        betas, step = beta.reshape(len(lines), beta.shape[-1]), 1 + _MOST_VALUES // self.n_values
        for start in range(0, len(lines), step):
            part = read(self.network.predict(lines[start : start + step], self.x), betas[start : start + step])
            if not start:
                result = np.empty((len(lines), *part.shape[1:]))
            result[start : start + step] = part
        return result.reshape((*w.shape[:-1], *result.shape[1:]))

    @property
    def n_values(self) -> int:
        """Rows × outputs."""
        return len(self.y) * len(self.network.outputs)

    @cached_property
    def conjugacy(self) -> Conjugacy:
        return Conjugacy(self.priors, self.counts)

    @cached_property
    def density(self) -> Density:
        network, likelihood = self.network, self.likelihood
        weights = np.ones(len(self.y)) if self.row_weights is None else self.row_weights
        x, y, weights = (np.array(values, float, order="C") for values in (self.x, self.y, weights))
        integrated, means = np.zeros(network.n_weights, bool), self.y.shape[1] * likelihood.gaussian
        network.layers(integrated)[-1][:, :means] = True
        order = np.argsort(integrated, kind="stable")
        layout = replace(network.layout, sizes=(*network.layout.sizes[:-1], len(network.outputs) - means))
        specification = Specification(
            network.sizes,
            network.group[order],
            x,
            y,
            weights,
            np.array([prior.line for prior in self.priors]),
            network.activation.code,
            likelihood.family,
            likelihood.tail_degrees,
        )
        return Density(specification, self.priors, layout, order)
