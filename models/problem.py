"""A net, its hyperpriors and its data: everything that defines one posterior."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hyperprior.models.errors import InputError
from hyperprior.models.hyperpriors import Fixed, Hyperprior
from hyperprior.models.kernels.precision import LOG_2PI, unconstrain
from hyperprior.models.kernels.target import Target, make_target, restore
from hyperprior.models.linear import Diagonalised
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

    def draw_precisions(self, squares: Floats, indices: Iterable[int], rng: np.random.Generator) -> Floats:
        """The precisions at `indices` in h, drawn given the `squares` of each w."""
        uniforms = rng.random(squares.shape)
        drawn = [
            self.priors[j].conditional_quantile(uniforms[..., j], self.counts[j], squares[..., j]) for j in indices
        ]
        return np.stack(drawn, axis=-1)

    def _each(self, integral: Callable[[Hyperprior, float, Floats], Floats], squares: Floats) -> Floats:
        terms = [integral(prior, self.counts[j], squares[..., j]) for j, prior in enumerate(self.priors)]
        return np.stack(terms, axis=-1)

    @cached_property
    def kernel_arguments(self) -> tuple[Ints, Floats, Floats, Ints, Floats]:
        x, y = (np.array(values, float, order="C") for values in (self.x, self.y))
        return self.network.sizes, x, y, self.network.group, np.array([prior.line for prior in self.priors])

    @cached_property
    def _diagonalised(self) -> Diagonalised | None:
        return None if self.network.hidden or self.n_groups > 1 else Diagonalised.of(self.x, self.y)

    @cached_property
    def gradient_work(self) -> float:
        """Multiply-adds in a gradient of `target`, roughly: rows × (weights + features²), and an overhead."""
        if self._diagonalised is not None:
            return 20_000.0 + 100 * self._diagonalised.spectrum.size
        return 20_000.0 + len(self.y) * float(self.network.n_weights + (self.network.sizes[-2] + 1) ** 2)

    def target(self, stiffness: Floats) -> Target:
        """A new work space for the collapsed posterior; `kernels/target.py` explains `stiffness`."""
        if self._diagonalised is None:
            return make_target(*self.kernel_arguments, np.empty((0, 0)), np.array(stiffness, float))
        no_inputs = replace(self, network=replace(self.network, inputs=()), x=self.x[:1, :0], y=self.y[:1])
        return make_target(*no_inputs.kernel_arguments, self._diagonalised.spectrum, np.array(stiffness, float))

    def position(self, w: Floats, h: Floats, stiffness: Floats, rng: np.random.Generator | None = None) -> Floats:
        """The coordinates in which `target(stiffness)` holds w and h. `rng` fills those that a fixed h leaves idle."""
        hidden = self.network.n_hidden_weights
        z = w[:hidden] * np.sqrt(h[: self.n_groups] + stiffness)[self.network.group[:hidden]]
        u = [
            rng.normal() if rng and prior.fixed else unconstrain(prior.line, float(value))
            for prior, value in zip(self.priors, h, strict=True)
        ]
        return np.concatenate([z, u])

    def restore(self, positions: Floats, stiffness: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """All the weights and precisions at each position. `normals` draws the output layer; zeros give its mean."""
        w, h = restore(self.target(stiffness), positions, normals)
        return w if self._diagonalised is None else self._diagonalised.weights(h, normals), h
