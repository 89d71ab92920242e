"""Wolpert's closed form along the ray from w = 0 through MacKay's weights: the spike at 0 is the highest point."""

import numpy as np

import hyperprior as hp

problem = hp.build_problem("sine")
w = hp.fit("sine", method="evidence").approximations["evidence"].w

for scale in np.array([0, 0.001, 0.01, 0.1, 0.5, 0.9, 1, 1.1]):
    print(f"{scale:5g} × w_MP: log density {hp.closed_form.log_posterior(problem, scale * w):7.1f}")
