"""Counts whose log rate is a Gaussian process, with an unknown length scale and amplitude."""

import numpy as np
import pymc as pm

import hyperprior as hp

x = np.linspace(0, 10, 30)
counts = np.random.default_rng(0).poisson(np.exp(1 + np.sin(x)))

with pm.Model() as model:
    length = pm.LogNormal("length", 0.5, 0.4)
    amplitude = pm.HalfNormal("amplitude", 1.5)
    gp = pm.gp.Latent(cov_func=amplitude**2 * pm.gp.cov.Matern52(1, length))
    pm.Poisson("y", pm.math.exp(gp.prior("log_rate", X=x[:, None])), observed=counts)

if __name__ == "__main__":
    print(hp.check(model))
