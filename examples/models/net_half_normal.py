"""A net of two units, with half-normal priors on the scales of its weights and its noise."""

import pymc as pm

import hyperprior as hp

x, y = (frame.to_numpy() for frame in hp.datasets.sine(rows=20))
net = hp.blocks.Net(inputs=1, hidden=2)

with pm.Model() as model:
    scale = pm.HalfNormal("scale", 2)
    noise = pm.HalfNormal("noise", 0.5)
    w = pm.Normal("w", 0, scale, shape=net.n_weights)
    pm.Normal("y", net(w, x), noise, observed=y)

if __name__ == "__main__":
    print(hp.check(model))
