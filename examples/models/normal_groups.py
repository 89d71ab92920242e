"""Eight schools: normal groups with known errors. Laplace's method is exact, so only fixing mu and tau can err."""

import pymc as pm

import hyperprior as hp

effects, errors = [28.0, 8, -3, 7, -1, 1, 18, 12], [15.0, 10, 16, 11, 9, 11, 10, 18]

with pm.Model(coords={"school": list("ABCDEFGH")}) as model:
    mu = pm.Normal("mu", 0, 10)
    tau = pm.HalfNormal("tau", 10)
    theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", dims="school"), dims="school")
    pm.Normal("y", theta, errors, observed=effects, dims="school")

if __name__ == "__main__":
    print(hp.check(model, variables=["theta"]))
