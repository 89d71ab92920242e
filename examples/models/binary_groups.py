"""A hundred groups of three yes-or-no answers. So few in each make Laplace's method underestimate tau."""

import numpy as np
import pymc as pm
from scipy.special import expit

import hyperprior as hp

rng = np.random.default_rng(0)
successes = rng.binomial(3, expit(rng.normal(0.3, 2, 100)))

with pm.Model() as model:
    mu = pm.Normal("mu", 0, 2)
    tau = pm.HalfNormal("tau", 2)
    pm.Binomial("y", 3, logit_p=mu + tau * pm.Normal("z", shape=100), observed=successes)

if __name__ == "__main__":
    print(hp.check(model))
