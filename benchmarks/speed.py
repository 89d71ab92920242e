"""Effective draws a second: Hyperprior against PyMC with nutpie and NumPyro. Prints the table of docs/speed.md.

    ./run --group benchmark python benchmarks/speed.py [PROBLEM ...]

The measure is the smallest bulk ESS over log α, log β and f at 50 test rows, over the seconds of everything but
compilation. Hyperprior runs with its defaults. The peers sample the same posterior in float64, with a chain on each
of two cores, and start at Hyperprior's evidence fit free of charge. Under ARD they are non-centred.
"""

import os

for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # Where set, they slow the peers' BLAS.
    os.environ.pop(variable, None)
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import nutpie
import pandas as pd
import pymc as pm
from arviz_stats.base import array_stats

import hyperprior as hp
from hyperprior.inference.chains import inside_bounds
from hyperprior.models.problem import Problem
from hyperprior.models.pymc_models import network_graph

numpyro.set_host_device_count(2)
numpyro.enable_x64()
TUNE, DRAWS = 500, 1000
Sampled = tuple[np.ndarray, np.ndarray, float]  # w and log h as (chain, draw, ...), and seconds.


def friedman(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(rows, 8))
    signal = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    return x, signal + rng.normal(size=rows)


def two_of_five(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (rows, 5))
    return x, np.sin(2 * x[:, 0]) + 0.5 * x[:, 1] ** 2 + rng.normal(0, 0.2, rows)


PROBLEMS = {
    "sine": (hp.datasets.sine, 40, {"hidden": 8}),
    "robot-arm": (hp.datasets.robot_arm, 200, {"hidden": 16}),
    "friedman": (friedman, 500, {"hidden": 16}),
    "ard": (two_of_five, 150, {"hidden": 8, "groups": "ard"}),
}


def starting_point(problem: Problem, w: np.ndarray, h: np.ndarray, seed: int) -> dict:
    h = inside_bounds(problem, h)
    w = w + np.random.default_rng(seed).normal(0, 1e-3, len(w)) / np.sqrt(h[problem.network.group])
    return {"log_h": np.log(h), "z": w / weight_scale(problem, np.log(h), np)}


def weight_scale(problem: Problem, log_h: object, library: object) -> object:
    return library.exp(-0.5 * log_h[problem.network.group]) if problem.network.groups == "ard" else 1.0


def finish(problem: Problem, z: np.ndarray, log_h: np.ndarray, seconds: float) -> Sampled:
    scale = np.exp(-0.5 * log_h[..., problem.network.group]) if problem.network.groups == "ard" else 1.0
    return z * scale, log_h, seconds


def with_pymc(problem: Problem, start: dict, seed: int) -> Sampled:
    with pm.Model() as model:
        log_h = pm.Uniform("log_h", *np.log(problem.bounds))
        sd, scale = pm.math.exp(-0.5 * log_h), weight_scale(problem, log_h, pm.math)
        w = scale * pm.Normal("z", 0, sd[problem.network.group] / scale)
        pm.Normal("y", network_graph(problem.network, w, problem.x), sd[problem.n_groups :], observed=problem.y)
    compiled = nutpie.compile_pymc_model(model, initial_points=start, jitter_rvs=set())
    started = time.perf_counter()
    draws = nutpie.sample(compiled, tune=TUNE, draws=DRAWS, chains=2, cores=2, seed=seed, progress_bar=False).posterior
    return finish(problem, draws["z"].values, draws["log_h"].values, time.perf_counter() - started)


compiling: list[tuple[float, float]] = []
jax.monitoring.register_event_time_span_listener(
    lambda event, begin, end, **_: compiling.append((begin, end)) if "/compile/" in event else None
)


def with_numpyro(problem: Problem, start: dict, seed: int) -> Sampled:
    def model() -> None:
        log_h = numpyro.sample("log_h", dist.Uniform(*np.log(problem.bounds)))
        sd, scale = jnp.exp(-0.5 * log_h), weight_scale(problem, log_h, jnp)
        *hidden, output = problem.network.layers(
            scale * numpyro.sample("z", dist.Normal(0, sd[problem.network.group] / scale))
        )
        x = problem.x
        for layer in hidden:
            x = jnp.tanh(x @ layer[:-1] + layer[-1])
        numpyro.sample("y", dist.Normal(x @ output[:-1] + output[-1], sd[problem.n_groups :]), obs=problem.y)

    kernel = numpyro.infer.NUTS(model, init_strategy=numpyro.infer.init_to_value(values=start))
    mcmc = numpyro.infer.MCMC(kernel, num_warmup=TUNE, num_samples=DRAWS, num_chains=2, progress_bar=False)
    compiling.clear()
    started = time.perf_counter()
    mcmc.run(jax.random.key(seed))
    draws = jax.block_until_ready(mcmc.get_samples(group_by_chain=True))
    # Spans overlap where one trace holds another, so it is their union that is taken off.
    seconds, reached = time.perf_counter() - started, 0.0
    for begin, end in sorted(compiling):
        seconds, reached = seconds - max(0.0, end - max(begin, reached)), max(reached, end)
    return finish(problem, np.asarray(draws["z"]), np.asarray(draws["log_h"]), seconds)


def measure(name: str, seed: int) -> list[dict]:
    make, rows, options = PROBLEMS[name]
    data, test = make(rows, 0), np.asarray(make(50, 1)[0])
    problem, ours = hp.build_problem(*data, **options), hp.sample(*data, seed=seed, cores=2, **options)
    fit = hp.fit(*data, seed=seed, **options).approximations["evidence"]
    start = starting_point(problem, fit.w, fit.h, seed)
    sampled = {
        "Hyperprior": (ours.draws.w, np.log(ours.draws.precisions), ours.summary["reference"]["seconds"]),
        "PyMC + nutpie": with_pymc(problem, start, seed),
        "NumPyro": with_numpyro(problem, start, seed),
    }
    x, lines = np.asarray(data[0]), []
    for sampler, (w, log_h, seconds) in sampled.items():
        f = problem.network.predict(w, (test - x.mean(0)) / x.std(0))
        values = np.moveaxis(np.concatenate([log_h, f.reshape(*f.shape[:2], -1)], axis=-1), -1, 0)
        ess, r_hat = array_stats.ess(values, method="bulk").min(), array_stats.rhat(values).max()
        lines.append({"problem": name, "sampler": sampler, "ESS/s": ess / seconds, "R-hat": r_hat, "seconds": seconds})
        print(seed, lines[-1], flush=True)
    return lines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problems", nargs="*", choices=list(PROBLEMS))
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    lines = [line for seed in range(given.seeds) for name in given.problems or PROBLEMS for line in measure(name, seed)]
    table = pd.DataFrame(lines).groupby(["problem", "sampler"], sort=False).median()
    rates = table["ESS/s"].unstack()
    ratios = rates["Hyperprior"] / rates.drop(columns="Hyperprior").max(axis=1)
    print(table.round(3).to_string(), ratios.round(1).to_string(), sep="\n\n")
    print(f"\nGeometric mean over the faster peer: {np.exp(np.log(ratios).mean()):.1f}")
