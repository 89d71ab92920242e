"""Which entries of a PyMC model's variable are judged: its probes."""

import numpy as np

from hyperprior.models.types import Floats

_PROBES = 100


def at_probes(values: Floats, leading: int) -> Floats:
    """The same hundred or fewer of a variable's entries, every time. Axes after the `leading` ones become one."""
    flat = values.reshape(*values.shape[:leading], -1)
    if flat.shape[-1] <= _PROBES:
        return flat
    return flat[..., np.sort(np.random.default_rng(0).choice(flat.shape[-1], _PROBES, replace=False))]
