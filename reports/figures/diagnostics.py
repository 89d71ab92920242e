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
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from hyperprior.inference.model_check.residuals import Residuals
from hyperprior.inference.plain import Summary
from hyperprior.inference.posterior.statistics import arviz
from hyperprior.inference.run import Run
from hyperprior.inference.sampling.convergence import MIN_ESS, invariants
from hyperprior.models.types import Floats
from hyperprior.reports.criticism import failed
from hyperprior.reports.figures.style import COLOURS, MOST_TARGETS, WIDTH, Picture, panels, picture
from hyperprior.reports.wording import METHOD_NAMES

_MOST_ROWS = 1000
_SHARES = np.linspace(0, 1, 41)
_FALSE_ALARMS, _LOOKS_A_LINE = 0.02, 10  # Of a whole figure; and about how many independent tests a line amounts to.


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
            "Each colour is a chain. They should overlap in one level band. Single weights are not shown, because "
            f"relabelling hidden units changes them and not the function.{_ticks_caption(run)}",
        ),
        _chain_ranks(run.summary["reference"], {name: quantities[name] for name in shown[:6]}),
    ]


def _ticks_caption(run: Run) -> str:
    if run.draws is None or not run.draws.statistics["divergences"].any():
        return ""
    return " A black tick marks a divergence" + ("." if run.ensemble else "; these are too few to bar certification.")


def rank_departures(values: Floats, panels_shown: int) -> tuple[Floats, Floats]:
    """Each chain's share of draws below the pooled `_SHARES` quantiles, less those shares; and what chance allows.

    ArviZ's test takes draws as independent, and so rejects sound chains. Here their number is the ESS, but no less
    than certification needs: stuck chains have so small an ESS that it would excuse anything.
    """
    ranks = rankdata(values, axis=None).reshape(values.shape) / values.size
    departures = (ranks[..., None] <= _SHARES).mean(1) - _SHARES
    sizes = arviz().ess(values, method="bulk"), arviz().ess(values, method="tail", prob=(0.05, 0.95))
    effective = max(np.nan_to_num(np.min(sizes)), min(MIN_ESS, values.size))
    z = -ndtri(_FALSE_ALARMS / (2 * _LOOKS_A_LINE * len(values) * panels_shown))
    return departures, z * np.sqrt(_SHARES * (1 - _SHARES) * (len(values) - 1) / effective)


def _chain_ranks(reference: Summary, quantities: dict[str, Floats]) -> Picture:
    (figure, axes), strays = panels(len(quantities), 3, 2.1), False
    for ax, (name, values) in zip(axes, quantities.items(), strict=True):
        departures, allowed = rank_departures(values, len(quantities))
        strays |= bool((np.abs(departures) > allowed + 1 / values.shape[1]).any())
        ax.fill_between(_SHARES, -allowed, allowed, color="0.9", lw=0)
        ax.plot(_SHARES, departures.T, lw=1.2)
        ax.set(title=name, xlabel="fractional rank", ylabel="ECDF − uniform")
        ax.yaxis.set_major_locator(MaxNLocator(4, symmetric=True))
    caption = (
        "Each line shows how one chain's ranks among all draws depart from uniform: an arch means that it sits higher "
        "or lower than the others. The grey band is what chance allows, given that neighbouring draws are alike."
    )
    if reference["sampler"] == "regions":
        caption += " These draws were pooled from separate regions, so certification judged each region's own chains."
    if strays and reference["certified"]:
        caption += " A line leaves it, but the chains differ too little to fail the R-hat and ESS that certify them."
    elif not strays and not reference["certified"]:
        caption += " No line leaves it, but that is not enough to certify: these ranks cannot show the reasons given."
    return picture("Ranks", figure, caption)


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
            "simulated from the posterior. The black line should run among the blue ones."
            + " It can do so though the model check fails, since it pools all the rows."
            * failed(run.summary),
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
        f"are too narrow. Many quantities are tested at once, so only a p below {found['threshold']:.2g} fails, and "
        "black points then mark where.",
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
                text.set_text(text.get_text().split("(α")[0].replace("p=0.00", "p < 0.005"))
        return picture(title, figure, caption)
    finally:
        plt.close(figure)
