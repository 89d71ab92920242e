"""The evidence fit, in process, against laplace-torch on nets and scikit-learn's BayesianRidge on linear models.

    ./run --with laplace-torch python benchmarks/evidence.py

Both sides are scored by log P(D | α′, β′) for one mode, with the full Gauss-Newton curvature and one α.
laplace-torch keeps its best epoch, which need not be at a mode, so its weights are also run on to the nearest one.
"""

import time
import timeit
from collections.abc import Callable

import numpy as np
import torch
from laplace import marglik_training
from problems import PROBLEMS
from sklearn.linear_model import BayesianRidge
from threadpoolctl import threadpool_limits

import hyperprior as hp
from hyperprior.inference.approximations.evidence import fit_from, refine
from hyperprior.inference.approximations.optimise import FINE, Start
from hyperprior.inference.sampling.search.rounds import rough_fits
from hyperprior.inference.workers import Workers
from hyperprior.models.problem import Problem

EPOCHS = 3000


def seconds(work: Callable[[], object], repeat: int) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeat))


def with_torch(problem: Problem) -> tuple[float, float, float]:
    """Full-batch Adam at a rate of 0.01, with α and β updated every 100 epochs. Returns seconds and both scores."""
    torch.manual_seed(0)
    inputs, width, targets = map(int, problem.network.sizes)
    net = torch.nn.Sequential(torch.nn.Linear(inputs, width), torch.nn.Tanh(), torch.nn.Linear(width, targets)).double()
    rows = torch.utils.data.TensorDataset(torch.tensor(problem.x), torch.tensor(problem.y))
    # One ready batch, so that no time goes into collating rows.
    loader = torch.utils.data.DataLoader(rows, batch_size=None, sampler=[slice(None)])
    started = time.perf_counter()
    fitted, net, losses, _ = marglik_training(
        net,
        loader,
        "regression",
        hessian_structure="full",
        prior_structure="scalar",
        optimizer_kwargs={"lr": 0.01},
        n_epochs=EPOCHS,
        marglik_frequency=100,
        n_hypersteps=30,
    )
    spent, w = time.perf_counter() - started, np.concatenate([p.detach().numpy().T.ravel() for p in net.parameters()])
    h = np.array([fitted.prior_precision.item(), fitted.sigma_noise.item() ** -2])
    at_mode = fit_from(problem, Start(w, h), Workers(), FINE)
    return spent, -min(losses), at_mode.best_fit + at_mode.occam


def compare_on_net(name: str) -> None:
    (make, rows), options = PROBLEMS[name]
    x, y = make(rows, 0)
    data = x, y.iloc[:, :1]  # laplace-torch has one noise level for all targets, so it gets one target.
    problem = hp.build_problem(*data, **options)
    terms = hp.fit(*data, **options).summary["approximations"]["evidence"]["log_evidence"]
    score = terms["best_fit"] + terms["occam"] + rows * np.log(data[1].to_numpy().std())
    ours, (theirs, best, at_mode) = seconds(lambda: hp.fit(*data, **options), 3), with_torch(problem)
    print(f"{name}: {score:.1f} in {ours:.2f} s, against {best:.1f} ({at_mode:.1f} at a mode) in {theirs:.2f} s")


def compare_on_line(rows: int, inputs: int) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, inputs))
    y = x @ rng.normal(size=inputs) + rng.normal(size=rows)
    problem, workers = hp.build_problem(x, y, hidden=0), Workers()
    theirs, whole = seconds(lambda: BayesianRidge().fit(x, y), 7), seconds(lambda: hp.fit(x, y, hidden=0), 3)
    with threadpool_limits(1):
        ours = seconds(lambda: refine(problem, rough_fits(problem, 8, workers), "gauss-newton", workers), 7)
    print(f"{rows} × {inputs}: the fit {1e3 * ours:.2f} ms, hp.fit {1e3 * whole:.0f}, BayesianRidge {1e3 * theirs:.2f}")


if __name__ == "__main__":
    for size in ((500, 8), (5000, 50), (20_000, 200)):
        compare_on_line(*size)
    for name in ("sine", "robot-arm", "friedman"):
        compare_on_net(name)
