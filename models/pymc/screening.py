"""What rules a user's PyMC model out, and what leaves it without an evidence."""

import pymc as pm
from pymc.distributions.transforms import _default_transform
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RandomVariable

from hyperprior.models.errors import InputError
from hyperprior.models.pymc.roles import transform_name

MOST_COORDINATES, MOST_HYPERPARAMETERS = 1000, 100  # Laplace's method is dense here.
_IMPROPER = ("flat", "half_flat", "icar")
_NORMALISED = (None, "log", "log_exp_m1", "logodds", "interval", "simplex", "zerosum")  # Transforms.


def refuse_unusable(model: pm.Model) -> None:
    if not model.free_RVs:
        raise InputError("The model has no free variable, so there is no posterior to check.")
    if not model.observed_RVs and not model.potentials:
        raise InputError("The model has no observed variable, so its posterior is its prior. Give one `observed=`.")
    if discrete := [each.name for each in model.free_RVs if not each.dtype.startswith("float")]:
        raise InputError(
            f"Every free variable must be continuous, and these are discrete: {', '.join(discrete)}. Sum them out, as "
            "`pm.Mixture` does. If they stand for missing observations, leave those rows out."
        )
    if single := [each.name for each in model.free_RVs if each.dtype != "float64"]:
        raise InputError(f"{single[0]} is in single precision, too coarse for curvatures. Set floatX to float64.")


def refuse_too_large(latent: int, hyperparameters: int) -> None:
    if latent + hyperparameters > MOST_COORDINATES:
        raise InputError(f"The model has {latent + hyperparameters:,} free values; the limit is {MOST_COORDINATES:,}.")
    if hyperparameters > MOST_HYPERPARAMETERS:
        raise InputError(
            f"The model has {hyperparameters} hyperparameter values; the limit is {MOST_HYPERPARAMETERS}. "
            "Name fewer with `hyperparameters`."
        )


def why_no_evidence(model: pm.Model) -> str | None:
    """An evidence needs every prior to integrate to 1 over the unconstrained coordinates."""
    for each in model.free_RVs:
        op, name = each.owner.op, transform_name(model, each)
        made_of = ancestors([each], blockers=[other for other in model.basic_RVs if other is not each])
        if any(part.owner and getattr(part.owner.op, "name", None) in _IMPROPER for part in made_of):
            return f"The prior of {each.name} is improper, so the model has no evidence. Give it a proper prior."
        # Bounds that a transform adds cut a prior off without scaling it up.
        usual = _default_transform(op, each)
        cut = isinstance(op, RandomVariable) and type(op).__module__.startswith(("pymc.distributions.c", "pytensor"))
        cut &= "Custom" not in type(op).__name__ and name is not None and (usual is None or usual.name != name)
        if cut or name not in _NORMALISED:
            return (
                f"Under its transform ({name}) the prior of {each.name} is not known to integrate to 1, so no "
                "evidence is given."
            )
    return None
