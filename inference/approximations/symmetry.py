"""The copies of a weight vector that relabelling and flipping tanh units make."""

import math

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from hyperprior.models.network import Network
from hyperprior.models.types import Floats

_SAME = 0.1  # Units closer than this, in prior sds, are one unit.


def shared_between_units(network: Network, values: Floats) -> Floats:
    """A value for each coordinate, averaged over the hidden weights that relabelling would exchange."""
    values = values.copy()
    for index, layer in enumerate(network.hidden_layers(values)):
        layer[:] = layer.mean(1, keepdims=True) if index == 0 else layer.mean()
    return values


def log_copies(network: Network, w: Floats, alpha: Floats) -> float:
    """The log of the number of distinct copies of w, given the α of each weight.

    A layer of H units, L of them live and distinct, has 2^L H!/(H − L)!. Live units that are equal up to
    sign divide that by the factorial of their number, as swapping them makes nothing new.
    """
    layers = network.layers(w * np.sqrt(alpha))
    total = 0.0
    for index, width in enumerate(network.hidden):
        units = np.hstack([layers[index].T, layers[index + 1][:-1]])
        live = units[np.linalg.norm(units, axis=1) > _SAME]
        total += len(live) * math.log(2) + math.lgamma(width + 1) - math.lgamma(width - len(live) + 1)
        if len(live) > 1:
            equal = np.minimum(cdist(live, live), cdist(live, -live)) < _SAME
            total -= sum(math.lgamma(n + 1) for n in np.bincount(connected_components(equal)[1]))
    return total


def log_relabellings(network: Network) -> float:
    """Σ over hidden layers of log 2^H H!: the copies of any weights whose units are all live and distinct."""
    return sum(width * math.log(2) + math.lgamma(width + 1) for width in network.hidden)
