"""Wolpert's closed form for Gaussian noise, fused: the density of w with α and β integrated out, and its gradient."""

import math

import numpy as np

from hyperprior.models.kernels.jit import entry
from hyperprior.models.kernels.net import backward, forward, make_net
from hyperprior.models.kernels.precision import integrate_out
from hyperprior.models.kernels.specification import Specification
from hyperprior.models.types import Floats


@entry
def closed_form_density(w: Floats, spec: Specification) -> tuple[float, Floats]:
    """log p(w) + log p(D | w), and its gradient −E[α | w] w + E[β | w] Jᵀ(y − f)."""
    sizes, y, group, priors = spec.sizes, spec.y, spec.group, spec.priors
    net = make_net(sizes, spec.x, spec.activation)
    groups, top = len(priors) - sizes[-1], net.first_unit[-1]
    forward(net, w, len(sizes) - 1)
    value = 0.0
    for target in range(sizes[-1]):
        residual = net.slopes[top + target]
        chi2 = 0.0
        for row in range(net.rows):
            residual[row] = y[row, target] - net.units[top + target, row]
            chi2 += spec.row_weights[row] * residual[row] ** 2
            value += 0.5 * math.log(spec.row_weights[row])
        term, beta, _ = integrate_out(priors[groups + target], float(net.rows), chi2)
        value += term
        for row in range(net.rows):
            residual[row] *= beta * spec.row_weights[row]
    gradient = np.empty(len(w))
    backward(net, w, len(sizes) - 1, gradient)

    counts, squares, alpha = np.zeros(groups), np.zeros(groups), np.zeros(groups)
    for i in range(len(w)):
        counts[group[i]] += 1.0
        squares[group[i]] += w[i] ** 2
    for g in range(groups):
        term, alpha[g], _ = integrate_out(priors[g], counts[g], squares[g])
        value += term
    for i in range(len(w)):
        gradient[i] -= alpha[group[i]] * w[i]
    return value, gradient
