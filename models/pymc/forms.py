"""The posterior as PyMC models: the plain definition, and two fast forms of it.

All three have the same normalising constant, P(D) in the user's units.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from hyperprior.models.data import TRANSFORMS, Data
from hyperprior.models.errors import InputError
from hyperprior.models.hyperpriors import Hyperprior
from hyperprior.models.kernels.precision import LOG_NORMALISER
from hyperprior.models.likelihoods.categorical import Categorical
from hyperprior.models.likelihoods.student import StudentNoise
from hyperprior.models.likelihoods.varying import VaryingNoise
from hyperprior.models.network import Network
from hyperprior.models.problem import Problem
from hyperprior.models.pymc.ops import fused_density

_ROUNDING = 1e-6  # A draw on a bound may lie this far beyond it, in single precision.
_ACTIVATIONS = {"tanh": pt.tanh, "relu": lambda summed: pt.switch(summed > 0, summed, 0)}


def network_graph(network: Network, w: Any, x: Any) -> Any:
    """f(x; w): the hidden layers, then a linear one."""
    *hidden, output = network.layers(w)
    for layer in hidden:
        x = _ACTIVATIONS[network.activation.name](x @ layer[:-1] + layer[-1])
    return x @ output[:-1] + output[-1]


def plain_model(problem: Problem, data: Data) -> pm.Model:
    """The hierarchical model as it is written on paper. `x` and `f` are in the user's units."""
    with pm.Model(coords=_coords(problem, data)) as model:
        x = (pm.Data("x", data.x, dims=("row", "input")) - data.x_scale.centre) / data.x_scale.spread
        alpha, *beta = _precisions(problem)
        w = pm.Normal("w", mu=0, tau=alpha[problem.network.group], dims="weight")
        _observe(problem, data, network_graph(problem.network, w, x), *beta)
    return model


def _observe(problem: Problem, data: Data, f: Any, beta: Any = None) -> None:
    """Under a transform `y` is the transformed target, and a potential keeps P(D) in the user's units."""
    likelihood, scale, dims, targets = problem.likelihood, data.y_scale, ("row", "target"), len(data.targets)
    if isinstance(likelihood, Categorical):
        logits = pt.concatenate([pt.zeros_like(f), f], axis=1) if len(likelihood.classes) == 2 else f
        pm.Deterministic("f", pt.special.softmax(logits, axis=1), dims=("row", "class"))
        pm.Categorical("y", logit_p=logits[:, None], observed=data.y.astype(int), dims=dims)
        return
    mean = pm.Deterministic("f", scale.centre + scale.spread * f[:, :targets], dims=dims)
    if problem.row_weights is not None:
        beta = beta * pm.Data("row_weight", problem.row_weights, dims="row")[:, None]
    sd = scale.spread / pt.sqrt(beta)
    observed = TRANSFORMS[scale.transform].forward(data.y) if scale.transform else data.y
    if isinstance(likelihood, StudentNoise):
        pm.StudentT("y", nu=likelihood.degrees, mu=mean, sigma=sd, observed=observed, dims=dims)
    else:
        sd = sd * pt.exp(f[:, targets:]) if isinstance(likelihood, VaryingNoise) else sd
        pm.Normal("y", mu=mean, sigma=sd, observed=observed, dims=dims)
    if scale.transform:
        pm.Potential("jacobian", pt.as_tensor(data.log_jacobian + len(data.y) * np.log(scale.spread).sum()))


def closed_form_model(problem: Problem, data: Data) -> pm.Model:
    """α and β integrated out: Wolpert's density of `w` alone."""
    if not problem.density.collapsed:
        raise InputError('The closed-form model is for Gaussian noise. Use the form "collapsed" or "plain".')
    with pm.Model(coords=_coords(problem, data)) as model:
        w = pm.Flat("w", dims="weight")
        pm.Potential("closed_form", fused_density("closed-form", problem, w) + data.log_jacobian)
    return model


def collapsed_model(problem: Problem, data: Data) -> pm.Model:
    """What the reference samples. Under Gaussian noise `w_hidden` is all but the weights out to the means."""
    sampled = problem.density.sampled
    name, dims = ("w_hidden", None) if problem.density.n_integrated else ("w", "weight")
    with pm.Model(coords=_coords(problem, data)) as model:
        h = _precisions(problem)
        w = [pm.Normal(name, mu=0, tau=h[0][problem.network.group[sampled]], dims=dims)] if len(sampled) else []
        point = pt.concatenate([*w, *map(pt.log, h)])
        pm.Potential("likelihood", fused_density("likelihood", problem, point) + data.log_jacobian)
    return model


FORMS = {"plain": plain_model, "closed-form": closed_form_model, "collapsed": collapsed_model}


def _precisions(problem: Problem) -> list[Any]:
    """`alpha`, and `beta` if the targets have noise."""
    alpha = precision("alpha", problem.alpha, "group")
    return [alpha, precision("beta", problem.beta, "target")] if problem.noisy_targets else [alpha]


def precision(name: str, prior: Hyperprior, dim: str | None) -> Any:
    if prior.fixed:
        values = np.full(len(pm.modelcontext(None).coords[dim]) if dim else (), prior.lower)
        return pm.Deterministic(name, pt.as_tensor(values), dims=dim)
    if prior.rate > 0:
        return pm.Gamma(name, alpha=prior.shape, beta=prior.rate, dims=dim)
    if prior.shape > 0:
        return pm.Uniform(name, lower=0, upper=prior.upper, dims=dim)
    return _power_law(name, prior, dim)


def _power_law(name: str, prior: Hyperprior, dim: str | None) -> Any:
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


def _coords(problem: Problem, data: Data) -> dict[str, Any]:
    network = problem.network
    return {
        "group": network.group_names,
        "input": data.inputs,
        **({"class": data.classes} if data.classes else {}),
        "target": data.targets,
        "weight": range(network.n_weights),
        "row": range(1, len(problem.y) + 1),
    }
