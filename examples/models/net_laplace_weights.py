"""A net of one unit with Laplace weights, on four inputs of which one matters."""

import numpy as np
import pymc as pm

import hyperprior as hp

rng = np.random.default_rng(0)
x = rng.normal(size=(40, 4))
y = np.tanh(2 * x[:, :1]) + rng.normal(0, 0.2, (40, 1))
net = hp.blocks.Net(inputs=4, hidden=1)

with pm.Model() as model:
    scale = pm.LogNormal("scale", -1, 0.5)
    beta = hp.blocks.precision("beta", "gamma:2,0.1")
    w = pm.Laplace("w", 0, scale, shape=net.n_weights)
    pm.Normal("y", net(w, x), tau=beta, observed=y)

if __name__ == "__main__":
    print(hp.check(model))
