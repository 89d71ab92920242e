"""Sample a saved run's posterior with a general sampler, in float64. `speed.py` runs this.

Each of two chains starts at a draw of one of Hyperprior's, free of charge. Under ARD the model is non-centred.
"""

import dataclasses
import itertools
import sys
import time
from typing import Any

import numpy as np
from scipy.special import logit

import hyperprior as hp
from hyperprior.models.problem import Problem

Sampled = tuple[np.ndarray, np.ndarray, float]  # z and log h as (chain, draw, ...), and seconds less compilation.


def weight_scale(problem: Problem, log_h: Any, library: Any) -> Any:
    return library.exp(-0.5 * log_h[..., problem.network.group]) if problem.network.groups == "ard" else 1.0


def powers(problem: Problem) -> np.ndarray:
    """Between its bounds, each default hyperprior's density in log h is this power of h."""
    return np.array([prior.shape for prior in problem.priors])


def with_pymc(problem: Problem, starts: dict, tune: int, seed: int) -> Sampled:
    import nutpie
    import pymc as pm

    from hyperprior.models.pymc.forms import network_graph

    with pm.Model() as model:
        log_h = pm.Uniform("log_h", *np.log(problem.bounds))
        sd, scale = pm.math.exp(-0.5 * log_h), weight_scale(problem, log_h, pm.math)
        w = scale * pm.Normal("z", 0, sd[problem.network.group] / scale)
        pm.Potential("hyperpriors", powers(problem) @ log_h)
        f, noise, kind = network_graph(problem.network, w, problem.x), sd[problem.n_groups :], str(problem.likelihood)
        if kind == "categorical" and len(problem.labels) == 2:
            pm.Bernoulli("y", logit_p=f, observed=problem.y)
        elif kind == "categorical":
            pm.Categorical("y", logit_p=f, observed=problem.y[:, 0])
        elif kind == "varying":
            pm.Normal("y", f[:, :1], noise * pm.math.exp(f[:, 1:]), observed=problem.y)
        elif kind == "gaussian":
            pm.Normal("y", f, noise, observed=problem.y)
        else:
            pm.StudentT("y", nu=problem.likelihood.tail_degrees, mu=f, sigma=noise, observed=problem.y)
    points = itertools.cycle(np.hstack([starts["log_h"], starts["z"]]))
    compiled = dataclasses.replace(nutpie.compile_pymc_model(model), initial_point_func=lambda _: next(points).copy())
    started = time.perf_counter()
    draws = nutpie.sample(compiled, tune=tune, draws=2 * tune, chains=2, seed=seed, progress_bar=False).posterior
    return draws["z"].values, draws["log_h"].values, time.perf_counter() - started


def with_numpyro(problem: Problem, starts: dict, tune: int, seed: int) -> Sampled:
    import jax
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist

    numpyro.set_host_device_count(2)
    numpyro.enable_x64()
    compiling: list[tuple[float, float]] = []
    jax.monitoring.register_event_time_span_listener(
        lambda event, begin, end, **_: compiling.append((begin, end)) if "/compile/" in event else None
    )

    def model() -> None:
        log_h = numpyro.sample("log_h", dist.Uniform(*np.log(problem.bounds)))
        sd, scale = jnp.exp(-0.5 * log_h), weight_scale(problem, log_h, jnp)
        w = scale * numpyro.sample("z", dist.Normal(0, sd[problem.network.group] / scale))
        x, (*hidden, output) = problem.x, problem.network.layers(w)
        for layer in hidden:
            x = getattr(jax.nn, problem.network.activation.name)(x @ layer[:-1] + layer[-1])
        numpyro.factor("hyperpriors", powers(problem) @ log_h)
        f, noise, kind = x @ output[:-1] + output[-1], sd[problem.n_groups :], str(problem.likelihood)
        if kind == "categorical":
            law = dist.Bernoulli(logits=f) if len(problem.labels) == 2 else dist.Categorical(logits=f[:, None])
        elif kind == "varying":
            law = dist.Normal(f[:, :1], noise * jnp.exp(f[:, 1:]))
        else:
            law = (
                dist.Normal(f, noise)
                if kind == "gaussian"
                else dist.StudentT(problem.likelihood.tail_degrees, f, noise)
            )
        numpyro.sample("y", law, obs=problem.y.astype(int) if kind == "categorical" else problem.y)

    kernel, key = numpyro.infer.NUTS(model), jax.random.key(seed)
    mcmc = numpyro.infer.MCMC(kernel, num_warmup=tune, num_samples=2 * tune, num_chains=2, progress_bar=False)
    compiling.clear()
    started = time.perf_counter()
    mcmc.run(key, init_params=starts)
    draws = jax.block_until_ready(mcmc.get_samples(group_by_chain=True))
    # Spans overlap where one trace holds another, so it is their union that is taken off.
    seconds, reached = time.perf_counter() - started, 0.0
    for begin, end in sorted(compiling):
        seconds, reached = seconds - max(0.0, end - max(begin, reached)), max(reached, end)
    return np.asarray(draws["z"]), np.asarray(draws["log_h"]), seconds


PEERS = {"PyMC + nutpie": with_pymc, "NumPyro": with_numpyro}

if __name__ == "__main__":
    peer, run, tune, seed, out = sys.argv[1:]
    ours = hp.load(run).draws
    problem, log_h = ours.problem, np.log(ours.precisions[:2, 0])
    low, high = np.log(problem.bounds)
    starts = {"log_h": logit((log_h - low) / (high - low)), "z": ours.w[:2, 0] / weight_scale(problem, log_h, np)}
    z, log_h, seconds = PEERS[peer](problem, starts, int(tune), int(seed))
    np.savez(out, w=z * weight_scale(problem, log_h, np), log_h=log_h, seconds=seconds)
