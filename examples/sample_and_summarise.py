"""Sample the true posterior under your own hyperpriors, and read it with ArviZ."""

import arviz as az

import hyperprior as hp

result = hp.sample("sine", alpha=hp.Gamma(1, 0.1), beta=hp.Gamma(1, 0.01))

# Single weights are left out: relabelling hidden units changes them, and not the function.
print(az.summary(result.idata, var_names=["alpha", "beta", "W", "chi2"]))
print(az.loo(result.idata))
