"""Proposals that jump between modes: a mixture of t distributions, blind to the labels of hidden units.

Summing a density over 2^H H! relabellings is out of reach. Instead each component picks one relabelling of a
position, by `align`, and proposes only positions that are their own alignment. Σ weight × density(aligned
position) is then exactly the density of proposing that function, whatever its labels.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from hyperprior.models.kernels.jit import entry, kernel
from hyperprior.models.kernels.linalg import as_matrix, assign, dot
from hyperprior.models.types import Floats, Ints

DEGREES = 8.0


class Mixture(NamedTuple):
    """Arrays begin with the component."""

    log_weights: Floats  # Each less the log normaliser of its t density.
    cumulative: Floats  # The running sum of the weights themselves.
    means: Floats
    factors: Floats  # Lower Cholesky factors of the scale matrices.
    inverses: Floats  # Their inverses.
    precisions: Floats  # 1/variance of each coordinate.
    tightest_first: Ints  # For each hidden layer in turn, its units in the order in which they are matched.
    sizes: Ints  # Those of the `Layout`.
    flips: bool


@kernel
def align(mixture: Mixture, k: int, position: Floats) -> bool:
    """Relabel `position` in place, giving each unit of component k the nearest unit still free.

    The result is the same for every relabelling of the input. Returns whether anything changed.
    """
    sizes, changed, start, first_unit = mixture.sizes, False, 0, 0
    for layer in range(1, len(sizes) - 1):
        rows, width = sizes[layer - 1] + 1, sizes[layer]
        into = as_matrix(position[start:], rows, width)
        mean = as_matrix(mixture.means[k, start:], rows, width)
        precision = as_matrix(mixture.precisions[k, start:], rows, width)
        start += rows * width
        out_of = as_matrix(position[start:], width, sizes[layer + 1])
        order = mixture.tightest_first[k, first_unit : first_unit + width]
        first_unit += width
        for rank in range(width):
            slot, best, sign, least = order[rank], order[rank], 1.0, math.inf
            for candidate in order[rank:]:
                size = overlap = 0.0
                for i in range(rows):
                    size += precision[i, slot] * into[i, candidate] ** 2
                    overlap += precision[i, slot] * into[i, candidate] * mean[i, slot]
                flip = math.copysign(1.0, overlap) if mixture.flips else 1.0
                if size - 2.0 * flip * overlap < least:
                    best, sign, least = candidate, flip, size - 2.0 * flip * overlap
            if best != slot or sign < 0:
                changed = True
                for i in range(rows):
                    into[i, best], into[i, slot] = into[i, slot], sign * into[i, best]
                for i in range(out_of.shape[1]):
                    out_of[best, i], out_of[slot, i] = out_of[slot, i], sign * out_of[best, i]
    return changed


@kernel
def log_component(mixture: Mixture, k: int, aligned: Floats) -> float:
    """log(weight × t density). Destroys `aligned`."""
    for i in range(len(aligned)):
        aligned[i] -= mixture.means[k, i]
    distance = 0.0
    for i in range(len(aligned)):
        distance += dot(mixture.inverses[k, i, : i + 1], aligned) ** 2
    return mixture.log_weights[k] - 0.5 * (DEGREES + len(aligned)) * math.log1p(distance / DEGREES)


@kernel
def log_proposal(mixture: Mixture, position: Floats, scratch: Floats) -> float:
    total = -math.inf
    for k in range(len(mixture.means)):
        assign(scratch, position)
        align(mixture, k, scratch)
        total = np.logaddexp(total, log_component(mixture, k, scratch))
    return total


@kernel
def cell_of(mixture: Mixture, position: Floats, scratch: Floats) -> int:
    """The component that is highest at `position`."""
    cell, highest = 0, -math.inf
    if len(mixture.means) < 2:
        return cell
    for k in range(len(mixture.means)):
        assign(scratch, position)
        align(mixture, k, scratch)
        height = log_component(mixture, k, scratch)
        if height > highest:
            cell, highest = k, height
    return cell


@entry
def draw_t(out: Floats, rng: Any) -> None:
    """A standard multivariate t."""
    chi2 = 0.0
    for _ in range(int(DEGREES)):
        chi2 += rng.standard_normal() ** 2
    for i in range(len(out)):
        out[i] = rng.standard_normal() * math.sqrt(DEGREES / chi2)


@kernel
def place(mixture: Mixture, k: int, noise: Floats, out: Floats) -> bool:
    """Turn a standard multivariate t into a proposal of component k. False means that there is none."""
    for i in range(len(out)):
        out[i] = mixture.means[k, i] + dot(mixture.factors[k, i, : i + 1], noise)
    return not align(mixture, k, out)


@kernel
def propose(mixture: Mixture, uniform: float, noise: Floats, out: Floats) -> bool:
    """`place`, for the component that a uniform picks."""
    k = 0
    while k + 1 < len(mixture.means) and mixture.cumulative[k] < uniform:
        k += 1
    return place(mixture, k, noise, out)


@entry
def align_all(mixture: Mixture, positions: Floats) -> tuple[Floats, Floats]:
    """Each position aligned to each component, and its log(weight × density) there."""
    aligned = np.empty((len(mixture.means), len(positions), positions.shape[1]))
    log_densities, scratch = np.empty((len(mixture.means), len(positions))), np.empty(positions.shape[1])
    for k in range(len(mixture.means)):
        for n in range(len(positions)):
            assign(scratch, positions[n])
            align(mixture, k, scratch)
            assign(aligned[k, n], scratch)
            log_densities[k, n] = log_component(mixture, k, scratch)
    return aligned, log_densities
