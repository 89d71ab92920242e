"""Take the plain PyMC model, add a quantity of your own, and sample it with PyMC."""

import arviz as az
import pymc as pm

import hyperprior as hp

x, y = hp.datasets.sine()
with hp.build_model(x, y, hidden=0, alpha="gamma:1,0.1", beta="gamma:1,0.01") as model:
    pm.Deterministic("weight_decay", model["alpha"][0] / model["beta"][0])
    trace = pm.sample(random_seed=0, progressbar=False)

print(az.summary(trace, var_names=["weight_decay"]))
