"""ArviZ's plots of the chains, and of how well the model describes the data."""

import warnings
from collections.abc import Callable
from typing import Any

import arviz_plots as azp
import matplotlib.pyplot as plt
import numpy as np
import xarray as xr
from arviz_base import from_dict
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtr

from hyperprior.inference.model_check.residuals import Residuals
from hyperprior.inference.run import Run
from hyperprior.inference.sampling.convergence import invariants
from hyperprior.reports.figures.style import COLOURS, MOST_TARGETS, WIDTH, Picture, picture
from hyperprior.reports.wording import METHOD_NAMES

_MOST_ROWS = 1000


def chains(run: Run) -> list[Picture]:
    if run.draws is None:
        return []
    quantities = invariants(run.draws, run.probes)
    # Where there are many, those on which the chains' means differ most are the ones to look at.
    disagreement = {name: values.mean(1).var() / values.var() for name, values in quantities.items()}
    shown: list[str] = []
    for prefix, count in (("log α", 2), ("log β", 2), ("W", 1), ("χ²", 1), ("f[", 6)):
        ranked = sorted(
            (name for name in quantities if name.startswith(prefix)),
            key=disagreement.__getitem__,
            reverse=True,
        )
        shown += ranked[:count]
    tree = from_dict(
        {
            "posterior": {_variable(name): quantities[name] for name in shown[:6]},
            "sample_stats": {"diverging": run.draws.statistics["divergences"] > 0},
        }
    )
    layout: Any = {"col_wrap": 3, "figure_kwargs": {"figsize": (WIDTH, 4.6), "layout": "constrained"}}
    return [
        _drawn(
            "Traces",
            lambda: azp.plot_trace(tree, backend="matplotlib", visuals={"trace": {"width": 0.4}}, **layout),
            ("draw", "value"),
            "Each colour is a chain. They should overlap in one level band; a black tick marks a divergence. "
            "Single weights are not shown, because relabelling hidden units changes them and not the function.",
        ),
        _drawn(
            "Ranks",
            lambda: azp.plot_rank(tree, backend="matplotlib", **layout),
            ("fractional rank", "ECDF − uniform"),
            "Each line shows how one chain's ranks among all draws depart from uniform. Small wiggles around "
            "zero are noise; an arch means that the chain sits higher or lower than the others.",
        ),
    ]


def model_fit(run: Run, residuals: list[Residuals]) -> list[Picture]:
    if run.data.classes:  # They have reliability curves.
        return []
    tree = _replications(run)
    layout: Any = {"figure_kwargs": {"figsize": (WIDTH, 3.0), "layout": "constrained"}}
    blue = {"color": COLOURS["reference"]}
    return [
        _drawn(
            "Posterior predictive check",
            lambda: azp.plot_ppc_dist(
                tree, kind="ecdf", backend="matplotlib", visuals={"predictive_dist": blue}, **layout
            ),
            ("value of the target", "cumulative share of rows"),
            "The black line is the distribution of the observed target, and each blue line that of a data set "
            "simulated from the posterior. The black line should run among the blue ones.",
        ),
        _drawn(
            "Leave-one-out calibration (LOO-PIT)",
            lambda: azp.plot_ecdf_pit(
                _loo_pit(residuals),
                group="loo_pit",
                sample_dims=["row"],
                backend="matplotlib",
                visuals={"ecdf_lines": blue},
                **layout,
            ),
            ("LOO-PIT", "ECDF − uniform"),
            "Each row is predicted as if left out. If the model's error bars are honest, the line stays near zero "
            "and p is not small; highlighted stretches depart from that. It pools all the rows, so it can miss "
            "what the model check finds, or show a departure too slight to matter.",
        ),
    ]


def ranks(method: str, found: dict[str, Any]) -> Picture:
    """One method's ranks in a calibration."""
    shown = sorted(found["ranks"], key=found["p_values"].get)[:12]
    values = {_variable(name): np.array([ranks]) for name, ranks in found["ranks"].items() if name in shown}
    options: Any = {
        "col_wrap": 3,
        "envelope_prob": 1 - found["threshold"],
        "visuals": {"ecdf_lines": {"color": COLOURS[method]}, "suspicious_points": {"color": "k"}},
        "figure_kwargs": {"figsize": (WIDTH, 2.3 * -(-len(values) // 3)), "layout": "constrained", "sharey": False},
    }
    return _drawn(
        METHOD_NAMES[method],
        lambda: azp.plot_ecdf_pit(from_dict({"prior_sbc": values}), backend="matplotlib", **options),
        ("rank of the truth", "ECDF − uniform"),
        "A calibrated method stays near zero. An arch is a bias, and a wave that rises first means error bars that "
        "are too narrow. Black points mark where the departure is significant.",
    )


def _replications(run: Run) -> xr.DataTree:
    assert run.draws is not None
    rng, data = np.random.default_rng(run.summary["seed"]), run.data
    rows = rng.permutation(len(data.y))[:_MOST_ROWS]
    stride = max(1, run.draws.w.shape[1] // 500)
    w, beta = run.draws.w[:, ::stride], run.draws.beta[:, ::stride]
    problem = run.problem.on_rows(rows)
    f = problem.network.predict(w, problem.x)
    simulated = data.y_scale.to_user(problem.likelihood.simulate(f, problem.precision(beta), rng))
    room = np.ptp(data.y, axis=0) / 2  # One wild value must not squeeze the rest into a corner.
    groups = {
        "posterior_predictive": simulated.clip(data.y.min(0) - room, data.y.max(0) + room),
        "observed_data": data.y[rows],
    }
    names = [_variable(target) for target in data.targets[:MOST_TARGETS]]
    by_target = {group: {name: values[..., t] for t, name in enumerate(names)} for group, values in groups.items()}
    return from_dict(by_target | {"posterior": {"f": f[:, :, 0, 0]}}, dims={name: ["row"] for name in names})


def _loo_pit(residuals: list[Residuals]) -> xr.DataTree:
    step = 1 + (len(residuals[0].z) - 1) // _MOST_ROWS
    pit = {_variable(each.target): ("row", ndtr(each.z[::step])) for each in residuals[:MOST_TARGETS]}
    return xr.DataTree.from_dict({"loo_pit": xr.Dataset(pit)})


def _variable(name: str) -> str:
    """A DataTree variable that looks like `name`. It may hold no slash, nor be named like a dimension."""
    return name.replace("/", "\N{DIVISION SLASH}") + " "


def _drawn(title: str, plot: Callable[[], Any], labels: tuple[str, str], caption: str) -> Picture:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The report gives its own account of unreliable draws.
        figure = plot().get_viz("figure")
    try:
        for ax in figure.axes:
            ax.set(xlabel=labels[0], ylabel=labels[1])
            ax.yaxis.set_major_locator(MaxNLocator(4))
            ax.spines["left"].set_visible(True)
            for text in ax.texts:  # ArviZ calls its significance level α, which here means something else.
                text.set_text(text.get_text().split("(α")[0])
        return picture(title, figure, caption)
    finally:
        plt.close(figure)
