"""The hyperpriors that a model gets when the user names none. They follow the scale of the data, to a power of ten."""

import numpy as np

from hyperprior.models.hyperpriors import Fixed, Hyperprior, LogUniform, UniformSD
from hyperprior.models.likelihoods.base import Likelihood
from hyperprior.models.types import Floats

NO_BETA = Fixed(1)  # The hyperprior of a model that has no β to put it on.
_ROUNDING = 1e-12  # A column whose sd is less than this share of its size is constant.
_MOST_DECADES = 45  # Keeps every bound inside what a hyperprior allows.


def default_hyperpriors(x: Floats, y: Floats, likelihood: Likelihood) -> tuple[Hyperprior, Hyperprior]:
    """For α and for β, given the inputs and targets in the model's units.

    On standardised data they are loguniform:0.001,1e6 and uniformsd:1e-5,10. A log-uniform β would not do: where
    the net can fit every row the likelihood is level as the noise vanishes, and the cut-off would decide the noise.
    """
    (x_size, x_sd), (y_size, y_sd) = _log_scales(x), _log_scales(likelihood.bulk(y))
    # A weight may have to make a target of a hidden unit, a hidden unit of an input, or a target of an input.
    # A bias may have to cancel an input's offset too.
    largest = _decade(y_size.max(initial=0) + (x_size.clip(min=0) - x_sd).max(initial=0))
    smallest = _decade(y_sd.min(initial=0) - x_size.max(initial=0))
    most_alpha = _ten_to(6 - 2 * smallest)
    if not likelihood.has_noise:  # Separable classes take all the room there is, and weights of 10 give logits enough.
        return LogUniform(_ten_to(-2 - 2 * largest), most_alpha), NO_BETA
    alpha = LogUniform(_ten_to(-3 - 2 * largest), most_alpha)
    return alpha, UniformSD(_ten_to(_decade(y_sd.min()) - 5), _ten_to(_decade(y_size.max()) + 1))


def _log_scales(values: Floats) -> tuple[Floats, Floats]:
    """log₁₀ of each column's root mean square and sd. A constant's sd is taken as its size, and zero's size as 1."""
    values = values.clip(-1e100, 1e100)  # So that the squares are finite.
    size, sd = np.sqrt((values**2).mean(0)), values.std(0)
    size = np.where(size > 0, size, 1.0)
    return np.log10(size), np.log10(np.where(sd > _ROUNDING * size, sd, size))


def _decade(log: float) -> int:
    return round(float(np.clip(log, -_MOST_DECADES, _MOST_DECADES)))


def _ten_to(power: int) -> float:
    return float(f"1e{power}")
