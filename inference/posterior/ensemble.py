"""Draws from separate regions of the posterior, with what is known of the regions' weights."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.posterior.monte_carlo import BATCHES
from hyperprior.models.types import Floats


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The posterior is some mixture of `regions`, whose log weights lie between `low` and `high`, up to a constant."""

    regions: tuple[Draws, ...]
    low: Floats
    high: Floats
    complete: bool  # Whether the search has settled and every fit that may hold mass is here, sampled without fault.

    @classmethod
    def of(cls, draws: Draws, complete: bool) -> "Ensemble":
        return cls((draws,), np.zeros(1), np.zeros(1), complete)


def pool(regions: list[Draws], log_weights: Floats, errors: Floats, most: int, rng: np.random.Generator) -> Draws:
    """Draws from each region in proportion to its expected weight, labelled by `mode`.

    Each batch takes its draws from the same batch of every region, with weights that scatter by √batches times their
    errors. So an error that is taken from batches includes both that of the chains and that of the weights.
    """
    shares = softmax(log_weights + errors * _standard_normals(1000, len(regions), rng), axis=1).mean(0) + 1e-100
    by_batch = softmax(log_weights + np.sqrt(BATCHES) * errors * _standard_normals(BATCHES, len(regions), rng), axis=1)
    by_batch += 1e-9
    for _ in range(200):
        by_batch *= shares / by_batch.mean(0)
        by_batch /= by_batch.sum(1, keepdims=True)
    chains, lengths = regions[0].w.shape[0], np.array([region.w.shape[1] for region in regions])
    length = int(min(most, (lengths / np.maximum(shares, 1e-9)).min()))
    labels, times = [], []
    for weights, places in zip(by_batch, np.array_split(np.arange(chains * length), BATCHES), strict=True):
        spread = (np.arange(len(places)) + rng.random()) / len(places)
        labels.append(rng.permutation(np.searchsorted(np.cumsum(weights), spread).clip(max=len(regions) - 1)))
        times.append(np.empty(len(places)))
        for k in np.unique(labels[-1]):  # A region's draws are taken evenly, and in order.
            own = labels[-1] == k
            times[-1][own] = (places[0] + len(places) * (np.arange(own.sum()) + 0.5) / own.sum()) / (chains * length)
    mode = np.concatenate(labels)
    chosen = chains * (np.cumsum(lengths) - lengths)[mode] + (np.concatenate(times) * chains * lengths[mode]).astype(
        int
    )

    def taken(arrays: list[Floats]) -> Floats:
        return np.concatenate([np.concatenate(array) for array in arrays])[chosen.reshape(chains, length)]

    statistics = {name: taken([region.statistics[name] for region in regions]) for name in regions[0].statistics}
    return Draws(
        regions[0].problem,
        taken([region.w for region in regions]),
        taken([region.precisions for region in regions]),
        statistics | {"mode": mode.reshape(chains, length)},
    )


def _standard_normals(count: int, columns: int, rng: np.random.Generator) -> Floats:
    normals = rng.normal(size=(count, columns))
    return (normals - normals.mean(0)) / normals.std(0, ddof=1)
