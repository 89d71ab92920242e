"""A Poisson regression with an effect for each of 30 sites, which have five counts each."""

import numpy as np
import pymc as pm

import hyperprior as hp

rng = np.random.default_rng(0)
site, x = np.repeat(np.arange(30), 5), rng.normal(size=150)
counts = rng.poisson(np.exp(1.5 + 0.4 * x + rng.normal(0, 0.6, 30)[site]))

with pm.Model() as model:
    tau = pm.HalfNormal("tau", 1)
    effect = pm.Normal("effect", pm.Normal("mu", 0, 3), tau, shape=30)
    pm.Poisson("y", pm.math.exp(effect[site] + pm.Normal("slope", 0, 1) * x), observed=counts)

if __name__ == "__main__":
    print(hp.check(model))
