"""One fitted net as NumPy source, in the user's units."""

import textwrap

import numpy as np

from hyperprior.inference.approximations.linearised import GaussianMixture
from hyperprior.inference.effects.columns import Column
from hyperprior.inference.effects.functions import gaussian_components
from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.gaussian import Gaussian
from hyperprior.inference.posterior.predictive import Approximation
from hyperprior.inference.run import Run
from hyperprior.models.types import Floats
from hyperprior.reports.wording import METHOD_NAMES

_ACTIVATIONS = {"tanh": "np.tanh({})", "relu": "np.maximum({}, 0)"}
_INVERSES = {None: "f", "log": "np.exp(f)", "sqrt": "np.maximum(f, 0) ** 2", "cbrt": "f**3"}
_CANDIDATES, _ROWS = 1000, 300


def source(run: Run, name: str) -> str:
    """A module whose `predict(table)` takes a frame or a dict of columns. Users' names appear only as literals."""
    data, network, (w, what) = run.data, run.problem.network, _one_net(run, run.methods[name])
    layers = _in_user_units(run, w)
    about = f"{METHOD_NAMES[name]}: {what}."
    if run.ensemble:
        about += " The reference is not certified, so this net may be wrong."
    elif not run.draws:
        about += " It was not checked against MCMC."
    if data.y_scale.transform:
        about += " It gives the median of the target, which a transform sets apart from its mean."
    lines = [*(f"# {line}" for line in textwrap.wrap(about, 100)), "import numpy as np", ""]
    lines.append(f"OUTPUTS = {list(data.classes or data.targets)!r}")
    for number, layer in enumerate(layers, start=1):
        lines += [f"W{number} = np.array([", *(f"    {row}," for row in layer[:-1].tolist()), "])"]
        lines.append(f"b{number} = np.array({layer[-1].tolist()})")
    body = [
        f'"""A line for each row, with the {"probability" if data.classes else "value"} of each of OUTPUTS."""',
        "h = np.column_stack([",
        *(f"    {_read(column)}," for column in run.columns),
        "])",
        *(f"h = {_ACTIVATIONS[network.activation.name].format(f'h @ W{n} + b{n}')}" for n in range(1, len(layers))),
        f"f = h @ W{len(layers)} + b{len(layers)}",
    ]
    if data.classes:
        body += ["f = np.column_stack([0 * f, f])"] * (len(data.classes) == 2)
        body += ["p = np.exp(f - f.max(axis=1, keepdims=True))", "return p / p.sum(axis=1, keepdims=True)"]
    else:
        body.append(f"return {_INVERSES[data.y_scale.transform]}")
    return "\n".join([*lines, "", "", "def predict(table):", *(f"    {line}" for line in body), ""])


def _one_net(run: Run, method: Approximation) -> tuple[Floats, str]:
    """Weights, and what they are. The mean of several nets' weights is no fit at all, unless they are linear."""
    if isinstance(method, Gaussian):
        return method.w, "its most probable weights"
    if isinstance(method, Draws):
        w = np.concatenate(method.w)
        shares = np.ones(len(w))
    else:
        components, shares = gaussian_components(method)
        w = np.array([gaussian.w + step for gaussian, step in components])
    problem = run.problem
    if not problem.network.hidden:
        return np.average(w, 0, shares), "the posterior mean of the weights"
    if isinstance(method, GaussianMixture):
        return method.centres[shares.argmax()], "the centre of its heaviest Gaussian, which is not the whole mixture"
    w = w[:: 1 + len(w) // _CANDIDATES]
    f = problem.likelihood.mean(problem.network.predict(w, problem.x[:: 1 + len(problem.x) // _ROWS]))
    nearest = ((f - f.mean(0)) ** 2).sum((1, 2)).argmin()
    return w[nearest], "the draw nearest to the posterior mean at the training rows. That mean is no single net"


def _in_user_units(run: Run, w: Floats) -> list[Floats]:
    """The standardisation of the inputs goes into the first layer, and that of the targets into the last."""
    data, layers = run.data, run.problem.network.layers(w.copy())
    layers[0][:-1] /= data.x_scale.spread[:, None]
    layers[0][-1] -= data.x_scale.centre @ layers[0][:-1]
    if not data.classes:
        layers[-1] = layers[-1][:, : len(data.targets)] * data.y_scale.spread
        layers[-1][-1] += data.y_scale.centre
    return layers


def _read(column: Column) -> str:
    """Code for a column's inputs. A category that training did not have raises a ValueError."""
    values = f"table[{column.name!r}]"
    if not column.levels:
        return f"np.asarray({values}, float)"
    try:
        numbers = np.array(column.levels, float)
    except ValueError:
        numbers = np.array([np.nan])
    if np.isfinite(numbers).all() and len(set(numbers)) == len(numbers):
        levels, cell = numbers.tolist(), "float(v)"
    elif [level.lower() for level in column.levels] == ["false", "true"]:
        levels, cell = ["false", "true"], "str(v).lower()"
    else:
        levels, cell = list(column.levels), "str(v)"
    places = f"[{levels!r}.index({cell}) for v in {values}]"
    return places if len(levels) == 2 else f"np.eye({len(levels)})[{places}]"
