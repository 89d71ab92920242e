"""The posterior as PyMC models: the plain definition, and two fast forms of it.

All three have the same normalising constant, P(D) in the user's units.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from hyperprior.models.data import Data
from hyperprior.models.hyperpriors import Hyperprior
from hyperprior.models.kernels.precision import LOG_NORMALISER
from hyperprior.models.network import Network
from hyperprior.models.problem import Problem
from hyperprior.models.pymc.ops import fused_density

_ROUNDING = 1e-6  # A draw on a bound may lie this far beyond it, in single precision.


def network_graph(network: Network, w: Any, x: Any) -> Any:
    """f(x; w): tanh hidden layers, then a linear one."""
    *hidden, output = network.layers(w)
    for layer in hidden:
        x = pt.tanh(x @ layer[:-1] + layer[-1])
    return x @ output[:-1] + output[-1]


def plain_model(problem: Problem, data: Data) -> pm.Model:
    """The hierarchical model as it is written on paper."""
    network, scale = problem.network, data.y_scale
    with pm.Model(coords=_coords(problem)) as model:
        alpha = _precision("alpha", problem.alpha, "group")
        beta = _precision("beta", problem.beta, "target")
        w = pm.Normal("w", mu=0, tau=alpha[network.group], dims="weight")
        f = scale.to_user(network_graph(network, w, problem.x))
        pm.Normal("y", mu=f, tau=beta / scale.spread**2, observed=data.y, dims=("row", "target"))
    return model


def closed_form_model(problem: Problem, data: Data) -> pm.Model:
    """α and β integrated out: Wolpert's density of `w` alone."""
    with pm.Model(coords=_coords(problem)) as model:
        w = pm.Flat("w", dims="weight")
        pm.Potential("closed_form", fused_density("closed-form", problem, w) + data.log_jacobian)
    return model


def collapsed_model(problem: Problem, data: Data) -> pm.Model:
    """The output layer integrated out: `alpha`, `beta`, and `w_hidden`, the leading part of `w`."""
    hidden = problem.network.n_hidden_weights
    with pm.Model(coords=_coords(problem)) as model:
        alpha = _precision("alpha", problem.alpha, "group")
        beta = _precision("beta", problem.beta, "target")
        w = [pm.Normal("w_hidden", mu=0, tau=alpha[problem.network.group[:hidden]])] if hidden else []
        point = pt.concatenate([*w, pt.log(alpha), pt.log(beta)])
        pm.Potential("likelihood", fused_density("collapsed", problem, point) + data.log_jacobian)
    return model


FORMS = {"plain": plain_model, "closed-form": closed_form_model, "collapsed": collapsed_model}


def _precision(name: str, prior: Hyperprior, dim: str) -> Any:
    if prior.fixed:
        values = np.full(len(pm.modelcontext(None).coords[dim]), prior.lower)
        return pm.Deterministic(name, pt.as_tensor(values), dims=dim)
    if prior.rate > 0:
        return pm.Gamma(name, alpha=prior.shape, beta=prior.rate, dims=dim)
    if prior.shape > 0:
        return pm.Uniform(name, lower=0, upper=prior.upper, dims=dim)
    return _power_law(name, prior, dim)


def _power_law(name: str, prior: Hyperprior, dim: str) -> Any:
    """Density ∝ h^(shape − 1) between two bounds. The free variable is h itself, which is what any draws hold."""
    shape, ends = prior.shape, np.array([prior.lower, prior.upper], pytensor.config.floatX)

    def draw(size: Any) -> Any:
        uniform = pm.Uniform.dist(*np.sort(ends**shape if shape else np.log(ends)), size=size)
        return uniform ** (1 / shape) if shape else pt.exp(uniform)

    def logp(h: Any) -> Any:
        inside = (h >= ends[0] * (1 - _ROUNDING)) & (h <= ends[1] * (1 + _ROUNDING))
        return pt.switch(inside, (shape - 1) * pt.log(h) - prior.line[LOG_NORMALISER], -np.inf)

    return pm.CustomDist(
        name,
        dist=draw,
        logp=logp,
        support_point=lambda h, size: pt.full_like(h, np.sqrt(ends).prod()),
        default_transform=pm.distributions.transforms.Interval(*ends),
        dims=dim,
    )


def _coords(problem: Problem) -> dict[str, Any]:
    network = problem.network
    return {
        "group": network.group_names,
        "target": network.targets,
        "weight": range(network.n_weights),
        "row": range(1, len(problem.y) + 1),
    }
