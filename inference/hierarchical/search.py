"""The modes of a hierarchical model, from random starts.

A mode is a peak of Laplace's marginal in h. The joint density would not do: its peaks lie in the necks of funnels.
Where Laplace's method fails, a short chain shows where the mass is.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from hyperprior.inference.approximations.evidence import EvidenceFit, different_optima
from hyperprior.inference.approximations.optimise import Start
from hyperprior.inference.hierarchical.nested import Marginal, Slopes, Summit, summit
from hyperprior.inference.sampling.modes import Modes, contenders
from hyperprior.inference.sampling.search.rounds import AS_GOOD, FEWEST_FINDS, Search
from hyperprior.inference.sampling.walker import Walker
from hyperprior.inference.workers import Workers
from hyperprior.models.errors import InputError
from hyperprior.models.pymc.hierarchy import NO_STIFFNESS, FramedDensity, Hierarchy, LogDensity
from hyperprior.models.pymc.translation import Translation
from hyperprior.models.types import Floats

MOST_DENSE = 200  # Coordinates. Beyond this a dense frame costs more than the model's own gradient.
_STARTS_A_RESTART, _MOST_ROUNDS = 6, 3
_STARTS_A_MODE = 12  # So that one of several equal copies is all but never missed.
_SMALL = 40  # Coordinates. Larger models get fewer starts.
_SCOUTS_A_ROUND, _SCOUTING_MOVES = 8, 300
_MOST_OPTIMA, _MOST_UNSEEN_COPIES = 12, 0.02
_ROUGH = 1e-6
_STEEPEST = 1e6  # Times the initial point's gradient. A start that is steeper is drawn towards that point.


@dataclass(frozen=True, eq=False)
class Peak:
    """A Gaussian over one mode: the samplers' counterpart of an `EvidenceFit`."""

    start: Start
    root: Floats  # Of the covariance of w and h together.
    log_evidence: float
    latent: Summit | None = None  # The Gaussian in w given h, unless the mode was only seen by a chain.
    hyper: Summit | None = None

    @property
    def point(self) -> Floats:
        return np.concatenate([self.start.w, self.start.h])

    @property
    def gamma(self) -> Floats:
        """Every coordinate counts in telling modes apart."""
        return np.array([len(self.root)], float)

    rivals: ClassVar[Any] = EvidenceFit.rivals


@dataclass(frozen=True)
class Landscape:
    """What the search found."""

    problem: Hierarchy  # In a frame about the best mode.
    search: Search
    peaks: list[Peak]  # The different ones that may hold mass, best first.
    best_smooth: Peak | None  # What the evidence approximation uses.
    countable: bool  # The modes are few and smooth, and no copy of one is likely to have been missed.


def climb(
    function: LogDensity, start: Start, near: Peak | None = None, tolerance: float = _ROUGH, tilt: Slopes | None = None
) -> Peak | None:
    """The peak of Laplace's marginal above a start. `tilt` is a function of h that is added to it."""
    roots = (near.latent.root, near.hyper.root) if near and near.latent and near.hyper else (None, None)
    marginal = Marginal(function, start.w, roots[0], most_calls=150 + 25 * len(start.h))

    def slopes(points: Floats) -> tuple[Floats, Floats]:
        values, gradients = marginal(points)
        more, steeper = tilt(points) if tilt else (0.0, 0.0)
        return values + more, gradients + steeper

    if not (hyper := summit(slopes, start.h, roots[1], tolerance)) or not (latent := marginal.given(hyper.point)):
        return None
    drift = marginal.slopes_at(hyper.point, latent)[1]
    root = np.block([[latent.root, drift @ hyper.root], [np.zeros(drift.T.shape), hyper.root]])
    return Peak(Start(latent.point, hyper.point), root, hyper.log_integral, latent, hyper)


def _scout(function: LogDensity, point: Floats, rng: np.random.Generator, workers: Workers) -> Peak | None:
    """The mode in which a short chain ends up. If it has no smooth peak, a Gaussian with the draws' variances.

    None if the chain overflows.
    """
    density, size = FramedDensity(function, point, np.ones(len(point))), function.n_latent
    problem: Any = Hierarchy(density)
    walker = Walker(problem, NO_STIFFNESS, np.zeros(len(point)), rng, workers.journal)
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            for _ in range(2):
                walker.warm_up(lambda _: workers.check())
            stretch = walker.draw(_SCOUTING_MOVES, lambda _: workers.check())
    except FloatingPointError:
        return None
    points = point + stretch.positions
    if smooth := climb(function, Start(*np.split(points[-1], [size]))):
        return smooth
    # The draw that is nearest their mean: the mean itself may lie between two modes.
    sds = np.maximum(points.std(0), 1e-12 * (1 + np.abs(points[-1])))
    typical = points[(((points - points.mean(0)) / sds) ** 2).sum(1).argmin()]
    cloud = Summit(typical, stretch.statistics["lp"].mean() + len(point) / 2, np.diag(sds))
    return Peak(Start(*np.split(typical, [size])), cloud.root, cloud.log_integral)


def _random_start(model: Translation, index: int, rng: np.random.Generator) -> Floats:
    """The model's initial point; then by turns a draw from the prior, and that point disturbed by up to ±1 to ±5."""
    point = model.draw_from_prior(rng) if index % 2 else None
    if point is None:
        point = model.start + bool(index) * rng.uniform(1, 5) * rng.uniform(-1, 1, model.size)
    steepest = _STEEPEST * (1 + np.abs(model.function(model.start[None])[1]).max())
    for _ in range(20):
        value, gradient = model.function(point[None])
        if np.isfinite(value).all() and (np.abs(gradient) < steepest).all():
            return point
        point = (np.clip(np.nan_to_num(point), model.start - 1e6, model.start + 1e6) + model.start) / 2
    return model.start


def explore(model: Translation, restarts: int, workers: Workers) -> Landscape:
    """Rounds of starts, until the search is `settled` by the rule that nets have."""
    function, ends, tried = model.function, list[Peak](), 0
    count = max(2, round(restarts * _STARTS_A_RESTART * min(1, _SMALL / model.size) ** 0.75))

    def ascend(point: Floats) -> Peak | None:
        workers.check()
        return climb(function, Start(*np.split(point, [function.n_latent])))

    for _ in range(_MOST_ROUNDS):
        starts = {i: _random_start(model, i, workers.rng("random start", i)) for i in range(tried, tried + count)}
        found = {}
        for done, (i, point) in enumerate(
            starts.items()
        ):  # It is Python that takes the time, so threads would not help.
            workers.progress("Searching for modes", done / count)
            found[i] = ascend(point)
        lost = [(starts[i], workers.rng("scout", i)) for i, peak in found.items() if not peak][:_SCOUTS_A_ROUND]
        ends += filter(None, [*found.values(), *workers.map(lambda own: _scout(function, *own, workers), lost)])
        if not ends:
            raise InputError("Every search of this model ran off to infinity. Its posterior may be improper.")
        tried += count
        landscape = _survey(function, ends)
        modes = len(landscape.peaks)
        thorough = modes in (1, _MOST_OPTIMA) or (landscape.countable and len(ends) >= _STARTS_A_MODE * modes)
        if landscape.search.settled and thorough:
            break
    return landscape


def _survey(function: LogDensity, ends: list[Peak]) -> Landscape:
    fits: Any = ends
    rivals: Any = contenders(fits)
    best = rivals[0]
    problem: Any = Hierarchy(FramedDensity(function, best.point, np.linalg.norm(best.root, axis=1)))
    leaders: Any = Modes.among(problem, rivals).fits
    optima: Any = different_optima(problem, rivals)
    optima = [peak for peak in optima if peak.latent or peak in leaders]
    smooth = all(peak.latent for peak in optima)

    record, last_gain = ends[0], 1
    for number, peak in enumerate(ends, start=1):
        if peak.log_evidence > record.log_evidence + AS_GOOD if smooth else not record.rivals(peak):
            record, last_gain = peak, number
    search = Search(optima, optima, tuple([end] for end in fits), last_gain=last_gain)
    search = search.weighed(problem, optima, softmax([peak.log_evidence for peak in optima]))
    # A symmetry makes copies of a mode, perhaps too many to find. Then only tempering can weigh them.
    level = [peak for peak in optima if abs(peak.log_evidence - best.log_evidence) < 1e-2]
    copies_abound = len(level) > 1 and search.flukes > _MOST_UNSEEN_COPIES
    countable = len(optima) == 1 or (smooth and not copies_abound and len(optima) <= _MOST_OPTIMA)
    hard = len(optima) > 1 or search.finds < FEWEST_FINDS
    rugged = smooth and hard and (countable or len(level) < FEWEST_FINDS)
    if len(optima) == 1 and smooth and function.size <= MOST_DENSE:
        problem = Hierarchy(replace(problem.density, root=lower_root(best.root)))
    best_smooth = max((peak for peak in ends if peak.latent), key=lambda peak: peak.log_evidence, default=None)
    return Landscape(problem, replace(search, rugged=rugged), optima[:_MOST_OPTIMA], best_smooth, countable)


def lower_root(root: Floats) -> Floats:
    """The Cholesky factor of `root` `root`ᵀ, without squaring its condition number."""
    lower = np.linalg.qr(root.T, mode="r").T
    return lower * np.sign(lower.diagonal())
