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


def with_pymc(problem: Problem, starts: dict, tune: int, seed: int) -> Sampled:
    import nutpie
    import pymc as pm

    from hyperprior.models.pymc.forms import network_graph

    with pm.Model() as model:
        log_h = pm.Uniform("log_h", *np.log(problem.bounds))
        sd, scale = pm.math.exp(-0.5 * log_h), weight_scale(problem, log_h, pm.math)
        w = scale * pm.Normal("z", 0, sd[problem.network.group] / scale)
        pm.Normal("y", network_graph(problem.network, w, problem.x), sd[problem.n_groups :], observed=problem.y)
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
            x = jnp.tanh(x @ layer[:-1] + layer[-1])
        numpyro.sample("y", dist.Normal(x @ output[:-1] + output[-1], sd[problem.n_groups :]), obs=problem.y)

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
