"""Reading `--likelihood`."""

import math
from collections.abc import Sequence

from hyperprior.models.errors import InputError
from hyperprior.models.likelihoods.base import Likelihood
from hyperprior.models.likelihoods.categorical import Categorical
from hyperprior.models.likelihoods.gaussian import GaussianNoise
from hyperprior.models.likelihoods.student import StudentNoise
from hyperprior.models.likelihoods.varying import VaryingNoise

_DEGREES = 1, 1000


def as_likelihood(spec: str, classes: Sequence[str] = ()) -> Likelihood:
    match [part.strip() for part in str(spec).lower().split(":")]:
        case ["gaussian"]:
            return GaussianNoise()
        case ["varying"]:
            return VaryingNoise()
        case ["categorical"]:
            return Categorical(tuple(classes))
        case ["student"]:
            return StudentNoise()
        case ["student", number]:
            try:
                degrees = float(number)
            except ValueError:
                degrees = math.nan
            if _DEGREES[0] <= degrees <= _DEGREES[1]:
                return StudentNoise(degrees)
            raise InputError(f"In {spec!r}, the degrees of freedom must be from {_DEGREES[0]} to {_DEGREES[1]:,}.")
    raise InputError(f"{spec!r} is not a likelihood. Write gaussian, student, student:NU, varying or categorical.")
