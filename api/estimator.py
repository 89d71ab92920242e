"""The net as scikit-learn estimators."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from hyperprior.inference.names import FITTABLE
from hyperprior.jobs import public as jobs
from hyperprior.models.errors import InputError
from hyperprior.models.hyperpriors import Hyperprior
from hyperprior.models.types import Floats
from hyperprior.options import DEFAULT_HIDDEN, Options, options_of
from hyperprior.tables.sources import refuse_other_order
from hyperprior.tables.targets import wants_classes
from hyperprior.tables.training import MAX_VALUES


class _BayesianMLP(BaseEstimator):
    method: str
    random_state: int | np.random.RandomState | None
    n_jobs: int | None

    def _fit(self, X: Any, y: Any, targets: list[str], **more: Any) -> None:
        """X and y are validated arrays."""
        if self.method not in (*FITTABLE, "mcmc"):
            raise InputError(f"method must be one of {', '.join(FITTABLE)}, mcmc, not {self.method!r}.")
        inputs = list(getattr(self, "feature_names_in_", []))
        if inputs:
            X = pd.DataFrame(X, columns=inputs)
        if all(name and not name.isdecimal() and name not in inputs for name in targets):
            y = pd.DataFrame(y, columns=targets)
        job = "sample" if self.method == "mcmc" else "fit"
        known = {option.name for option in options_of(job)}
        options = {name: value for name, value in self.get_params().items() if name in known} | self._aliases()
        self.result_ = getattr(jobs, job)(X, y, progress=False, **options, **more)
        if reasons := self.result_.summary.get("reference", {}).get("reasons"):
            warnings.warn(f"The draws are not certified. {' '.join(reasons)}", ConvergenceWarning, stacklevel=3)

    def _aliases(self) -> dict[str, int]:
        """scikit-learn's names for `seed` and `cores`. Its tools set them, so they win."""
        options, state, n_jobs = {}, self.random_state, self.n_jobs
        if state is not None:
            options["seed"] = int(state if isinstance(state, Integral) else check_random_state(state).randint(2**31))
        if n_jobs is not None:
            if not (isinstance(n_jobs, Integral) and n_jobs):
                raise InputError(f"n_jobs must be a number of cores, or -1 for all, not {n_jobs!r}.")
            options["cores"] = n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)
        return options

    def _linear(self) -> tuple[Floats, Floats]:
        """The intercepts, and the slopes as (output, feature). A feature that was left out has a slope of 0."""
        check_is_fitted(self)
        record = self.result_._run.record
        if not record.coefficients:
            raise AttributeError("Only a linear model that can predict has coefficients. Fit one with hidden=0.")
        means = np.array([line.mean for line in record.coefficients]).reshape(1 + len(record.model.used), -1)
        features = record.model.columns if len(record.model.columns) == self.n_features_in_ else self.feature_names_in_
        return means[0], np.equal.outer(list(features), record.model.used).dot(means[1:]).T

    def _predict(self, X: Any, shape: tuple[int, ...]) -> list[Any]:
        """The mean and the sd."""
        X = validate_data(self, X, dtype=float, reset=False)
        table = self.result_.predict(X, level=None)
        return [table[name].to_numpy(copy=True).reshape(len(X), *shape) for name in ("mean", "sd")]


def _weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight needs one number for each of the {rows} rows; it has shape {weights.shape}.")
    if weights.min() < 0 or not weights.any():
        raise InputError("No sample_weight can be negative, and they cannot all be zero.")
    return weights


def _target_names(X: Any, y: Any) -> list[str]:
    refuse_other_order(X, y)
    return [str(name) for name in getattr(y, "columns", [getattr(y, "name", None) or ""])]


class BayesianMLPRegressor(RegressorMixin, _BayesianMLP):
    """A Bayesian net. `method` is one of `hp.fit`'s, or "mcmc"; the rest are the options of `hp.fit`.

    `target_transform` is the option `transform`, a name that scikit-learn keeps for transformers. `random_state` and
    `n_jobs`, if given, replace `seed` and `cores`. After `fit`, `result_` is the `Result`. With "mcmc", draws that are
    not certified give a `ConvergenceWarning`.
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
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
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
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "BayesianMLPRegressor":
        """`sample_weight` is each row's relative precision, as in weighted least squares. 0 leaves a row out."""
        if wants_classes(self.likelihood):
            raise InputError("For classes, use BayesianMLPClassifier.")
        targets = _target_names(X, y)
        X, y = validate_data(self, X, y, dtype=float, multi_output=True, y_numeric=True, ensure_min_samples=2)
        self._target_shape = y.shape[1:]
        self._fit(X, y, targets, transform=self.target_transform, weights=_weights(sample_weight, len(X)))
        return self

    @property
    def coef_(self) -> Floats:
        """With `hidden=0`, the posterior mean of the slopes, in the units of X and of y or its transform."""
        return self._linear()[1].reshape(*self._target_shape, -1)

    @property
    def intercept_(self) -> Floats | float:
        return self._linear()[0].reshape(self._target_shape)[()]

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
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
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
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "BayesianMLPClassifier":
        """A class has no precision to scale, so `sample_weight` counts how often each row was seen."""
        targets = _target_names(X, y)
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2)
        check_classification_targets(y)
        if (counts := _weights(sample_weight, len(X))) is not None:
            if (counts % 1).any() or counts.sum() > MAX_VALUES:
                raise InputError(
                    "For classes, sample_weight counts how often each row was seen. It must be whole numbers, which "
                    f"add up to at most {MAX_VALUES:,}."
                )
            X, y = (np.repeat(each, counts.astype(int), axis=0) for each in (X, y))
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._fit(X, codes, targets, likelihood="categorical")
        return self

    @property
    def coef_(self) -> Floats:
        """With `hidden=0`, the slopes of the logits: (1, feature) for two classes, and else (class, feature)."""
        return self._linear()[1]

    @property
    def intercept_(self) -> Floats:
        return self._linear()[0]

    def predict_proba(self, X: Any, return_std: bool = False) -> Any:
        """The probability of each of `classes_`, and on request its posterior sd."""
        check_is_fitted(self)
        mean, sd = self._predict(X, self.classes_.shape)
        return (mean, sd) if return_std else mean

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(1)
        return self.classes_[likeliest]
