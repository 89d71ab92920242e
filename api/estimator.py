"""The net as scikit-learn estimators."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hyperprior.inference.names import METHODS
from hyperprior.jobs import public as jobs
from hyperprior.models.errors import InputError
from hyperprior.models.hyperpriors import Hyperprior
from hyperprior.options import DEFAULT_HIDDEN, Options, options_of
from hyperprior.tables.sources import refuse_other_order
from hyperprior.tables.targets import wants_classes


class _BayesianMLP(BaseEstimator):
    method: str

    def _fit(self, X: Any, y: Any, targets: list[str], **more: Any) -> None:
        """X and y are validated arrays."""
        if self.method not in (*METHODS, "mcmc"):
            raise InputError(f"method must be one of {', '.join(METHODS)}, mcmc, not {self.method!r}.")
        inputs = list(getattr(self, "feature_names_in_", []))
        if inputs:
            X = pd.DataFrame(X, columns=inputs)
        if all(name and not name.isdecimal() and name not in inputs for name in targets):
            y = pd.DataFrame(y, columns=targets)
        job = "sample" if self.method == "mcmc" else "fit"
        known = {option.name for option in options_of(job)}
        options = {name: value for name, value in self.get_params().items() if name in known}
        self.result_ = getattr(jobs, job)(X, y, progress=False, **options, **more)
        if reasons := self.result_.summary.get("reference", {}).get("reasons"):
            warnings.warn(f"The draws are not certified. {' '.join(reasons)}", ConvergenceWarning, stacklevel=3)

    def _predict(self, X: Any, shape: tuple[int, ...]) -> list[Any]:
        """The mean and the sd."""
        X = validate_data(self, X, dtype=float, reset=False)
        table = self.result_.predict(X, level=None)
        return [table[name].to_numpy(copy=True).reshape(len(X), *shape) for name in ("mean", "sd")]


def _target_names(X: Any, y: Any) -> list[str]:
    refuse_other_order(X, y)
    return [str(name) for name in getattr(y, "columns", [getattr(y, "name", None) or ""])]


class BayesianMLPRegressor(RegressorMixin, _BayesianMLP):
    """A Bayesian net. `method` is "evidence", "exact" or "mcmc"; the rest are the options of `hp.fit`.

    `target_transform` is the option `transform`, a name that scikit-learn keeps for transformers. After `fit`,
    `result_` is the `Result`. With "mcmc", draws that are not certified give a `ConvergenceWarning`.
    """

    def __init__(
        self,
        hidden: int | str | Sequence[int] = DEFAULT_HIDDEN,
        *,
        method: str = Options.method,
        activation: str = Options.activation,
        likelihood: str = "gaussian",
        target_transform: str | None = Options.transform,
        alpha: str | Hyperprior | None = Options.alpha,
        beta: str | Hyperprior | None = Options.beta,
        groups: str = Options.groups,
        standardize: bool = Options.standardize,
        restarts: int = Options.restarts,
        curvature: str = Options.curvature,
        chains: int = Options.chains,
        draws: int = Options.draws,
        max_draws: int = Options.max_draws,
        seed: int = Options.seed,
        cores: int | None = Options.cores,
    ) -> None:
        self.hidden = hidden
        self.method = method
        self.activation = activation
        self.likelihood = likelihood
        self.target_transform = target_transform
        self.alpha = alpha
        self.beta = beta
        self.groups = groups
        self.standardize = standardize
        self.restarts = restarts
        self.curvature = curvature
        self.chains = chains
        self.draws = draws
        self.max_draws = max_draws
        self.seed = seed
        self.cores = cores

    def fit(self, X: Any, y: Any) -> "BayesianMLPRegressor":
        if wants_classes(self.likelihood):
            raise InputError("For classes, use BayesianMLPClassifier.")
        targets = _target_names(X, y)
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True, ensure_min_samples=2)
        self._target_shape = y.shape[1:]
        self._fit(X, y, targets, transform=self.target_transform)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predictive mean, and on request the sd of a new observation."""
        check_is_fitted(self)
        mean, sd = self._predict(X, self._target_shape)
        return (mean, sd) if return_std else mean

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class BayesianMLPClassifier(ClassifierMixin, _BayesianMLP):
    """A Bayesian net for two classes or many. The parameters are those of `BayesianMLPRegressor`."""

    def __init__(
        self,
        hidden: int | str | Sequence[int] = DEFAULT_HIDDEN,
        *,
        method: str = Options.method,
        activation: str = Options.activation,
        alpha: str | Hyperprior | None = Options.alpha,
        groups: str = Options.groups,
        standardize: bool = Options.standardize,
        restarts: int = Options.restarts,
        curvature: str = Options.curvature,
        chains: int = Options.chains,
        draws: int = Options.draws,
        max_draws: int = Options.max_draws,
        seed: int = Options.seed,
        cores: int | None = Options.cores,
    ) -> None:
        self.hidden = hidden
        self.method = method
        self.activation = activation
        self.alpha = alpha
        self.groups = groups
        self.standardize = standardize
        self.restarts = restarts
        self.curvature = curvature
        self.chains = chains
        self.draws = draws
        self.max_draws = max_draws
        self.seed = seed
        self.cores = cores

    def fit(self, X: Any, y: Any) -> "BayesianMLPClassifier":
        targets = _target_names(X, y)
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._fit(X, codes, targets, likelihood="categorical")
        return self

    def predict_proba(self, X: Any, return_std: bool = False) -> Any:
        """The probability of each of `classes_`, and on request its posterior sd."""
        check_is_fitted(self)
        mean, sd = self._predict(X, self.classes_.shape)
        return (mean, sd) if return_std else mean

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]
