"""PyMC's mean-field ADVI on the plain model, as a contender."""

import logging

import numpy as np

from hyperprior.inference.approximations.supplied import draws_from_tree
from hyperprior.inference.records.method import Fitted, MethodRecord, Setting

_STEPS, _DRAWS = 40_000, 4000

Record = MethodRecord


def fit(setting: Setting) -> Fitted:
    """It starts at the evidence fit: from PyMC's own start at w = 0 it mostly stays there."""
    import pymc as pm  # Opening a saved run needs this file, and not PyMC.
    import pytensor

    from hyperprior.models.pymc.forms import plain_model

    problem, data, start, workers = setting.problem, setting.data, setting.fits[0].gaussian, setting.workers
    workers.progress("Fitting ADVI", None)
    seed = int(workers.rng("advi").integers(2**31))
    alpha, beta = np.split(problem.inside_bounds(start.h), [problem.n_groups])
    values = {"w": start.w, "alpha": alpha, "beta": beta}
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        with pytensor.config.change_flags(floatX="float64"), plain_model(problem, data) as model:
            fitted = pm.fit(
                _STEPS,
                start={variable.name: values[variable.name] for variable in model.free_RVs},
                # Narrow starts: wide ones make gradients so heavy-tailed that Adam hardly moves.
                start_sigma={name: np.full_like(value, 0.01) for name, value in model.initial_point().items()},
                obj_optimizer=pm.adam(learning_rate=5e-4),
                random_seed=seed,
                progressbar=False,
            )
            tree = fitted.sample(_DRAWS, random_seed=seed)
            return Fitted(draws_from_tree(problem, data, tree, workers.rng("advi", 1)), Record())
    finally:
        logger.setLevel(level)
