"""Judge PyMC's ADVI against the true posterior. Any DataTree drawn from `hp.build_model` works the same way."""

import pymc as pm

import hyperprior as hp

x, y = hp.datasets.sine()
model = {"hidden": 3, "alpha": "gamma:1,0.1", "beta": "gamma:1,0.01"}
reference = hp.sample(x, y, **model)

with hp.build_model(x, y, **model):
    advi = pm.fit(20_000, obj_optimizer=pm.adam(learning_rate=0.01), random_seed=0, progressbar=False)
    draws = advi.sample(4000, random_seed=0)

print(hp.validate(reference, draws))
