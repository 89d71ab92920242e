"""A net, its hyperpriors and its data: everything that defines one posterior."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hyperprior.models.collapsed import CollapsedPosterior
from hyperprior.models.conjugacy import Conjugacy
from hyperprior.models.errors import InputError
from hyperprior.models.hyperpriors import Fixed, Hyperprior
from hyperprior.models.likelihood import log_normal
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
    held: tuple[float, ...] | None = None  # If given, every precision is fixed at this h.

    @property
    def n_groups(self) -> int:
        return len(self.network.group_names)

    @cached_property
    def priors(self) -> list[Hyperprior]:
        if self.held is not None:
            return [Fixed(value) for value in self.held]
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

    def inside_bounds(self, h: Floats) -> Floats:
        """A precision on a bound of its hyperprior has no finite coordinate, so it is moved in."""
        lower, upper = self.bounds
        inset = np.array([min(1.2, (p.upper / p.lower) ** 0.25) if p.lower else 1.2 for p in self.priors])
        return np.clip(h, lower * inset, upper / inset)

    def on_rows(self, rows: Ints) -> "Problem":
        """The same model, in the same units, for some of the rows."""
        return replace(self, x=self.x[rows], y=self.y[rows])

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

    def squares(self, w: Floats) -> Floats:
        """W for each α, then χ² for each β, for weights of shape (..., weight)."""
        lines = w.reshape(-1, w.shape[-1])
        pieces = np.array_split(lines, 1 + len(lines) * self.y.size // 4_000_000)
        chi2 = np.concatenate([((self.network.predict(part, self.x) - self.y) ** 2).sum(1) for part in pieces])
        return np.concatenate([w**2 @ self.network.membership, chi2.reshape(*w.shape[:-1], -1)], axis=-1)

    def separations(self, w: Floats, f: Floats, beta: Floats) -> Floats:
        """Σ β (f(w) − f)² over the training rows, for weights of shape (..., weight), in bounded memory."""
        return replace(self, y=f).squares(w)[..., self.n_groups :] @ beta

    def pointwise_log_likelihood(self, w: Floats, beta: Floats) -> Floats:
        """log N(y | f, 1/β): (..., row, target)."""
        values = self.network.predict(w, self.x)
        lines, betas = values.reshape(-1, *self.y.shape), beta.reshape(-1, 1, self.y.shape[1])
        step = 1 + 1_000_000 // self.y.size
        for part in (slice(start, start + step) for start in range(0, len(lines), step)):  # There may be gigabytes.
            lines[part] = log_normal(1, (lines[part] - self.y) ** 2, betas[part])
        return values

    @cached_property
    def conjugacy(self) -> Conjugacy:
        return Conjugacy(self.priors, self.counts)

    @cached_property
    def collapsed(self) -> CollapsedPosterior:
        return CollapsedPosterior(self.network, self.x, self.y, self.priors)
