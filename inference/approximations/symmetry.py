"""The copies of a weight vector that relabelling its units makes."""

import math

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from hyperprior.models.network import Network
from hyperprior.models.types import Floats

_SAME = 0.1  # Units closer than this, in prior sds, are one unit.


def log_copies(network: Network, w: Floats, alpha: Floats) -> float:
    """The log of the number of distinct copies of w, given the α of each weight.

    A layer of H units, L of them live and distinct, has H!/(H − L)!, and 2^L times that if signs can flip. Live units
    that are equal divide that by the factorial of their number, as swapping them makes nothing new.
    """
    layers = network.layers(w * np.sqrt(alpha))
    total, flips = 0.0, network.activation.odd
    for index, width in enumerate(network.hidden):
        units = np.hstack([layers[index].T, layers[index + 1][:-1]])
        live = units[np.linalg.norm(units, axis=1) > _SAME]
        total += flips * len(live) * math.log(2) + math.lgamma(width + 1) - math.lgamma(width - len(live) + 1)
        if len(live) > 1:
            equal = np.minimum(cdist(live, live), cdist(live, -live if flips else live)) < _SAME
            total -= sum(math.lgamma(n + 1) for n in np.bincount(connected_components(equal)[1]))
    return total
