"""What to do next, as a pure function of what is known. Nothing here samples anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

_FAR_FROM_MIXED = 1.1  # An R-hat above this says that the draws so far are still warm-up.
_NEARLY_MIXED = 1.04
_FAIR_TRY, _OVERDUE = 0.1, 0.25  # Of the budget.
MOST_STEP_DIVISOR = 8
# How many times a run must grow, for it to be worth new cells, tuning again, or handing over.
_LITTLE_SHORT, _SHORT, _FAR_SHORT = 2.0, 3.0, 6.0


class Sampler(StrEnum):
    CHAINS = "hmc"
    REGIONS = "regions"
    TEMPERING = "tempering"


@dataclass(frozen=True)
class Terrain:
    """What the search found."""

    rugged: bool  # The best fit was hard to find.
    sharp: bool  # It holds so much information that a ladder is dear, and may never be crossed.
    many_optima: bool  # Optima abound that differ in detail, and need not be modes of the mass.
    bridgeable: bool  # The net is small enough for dense proposals, and the rows can pin its units down.
    temperable: bool
    dear: bool  # Moves cost too much to be lengthened.


@dataclass(frozen=True)
class Look:
    """One sampler's state after a stretch."""

    sampler: Sampler
    converged: bool
    spent: float  # The share of its budget.
    r_hat: float = 1.0
    shortfall: float = 1.0  # How many times as many draws its diagnostics ask for.
    weighed: bool = True  # Chains visit every mode; or bridges overlap; or states cross the ladder.
    chains_differ: bool = False  # In the function that they fit.
    slow: bool = False
    divergences_matter: bool = False
    step_divisor: float = 1.0


@dataclass(frozen=True)
class Begin:
    """Turn to this sampler, or back to it."""

    sampler: Sampler


@dataclass(frozen=True)
class RunOn:
    growth: float  # The new stretch, over the draws that are kept so far.
    retune: bool = False  # Tuning discards those, so that kept draws are always one exact chain.
    longer: bool = False
    smaller_steps: bool = False


@dataclass(frozen=True)
class Stop:
    keep: Sampler


def next_step(terrain: Terrain, looks: Sequence[Look]) -> Begin | RunOn | Stop:
    """`looks` holds the latest look at each sampler that has been tried, the running one last."""
    if not looks:
        return Begin(Sampler.REGIONS if terrain.rugged and terrain.bridgeable else Sampler.CHAINS)
    look = looks[-1]
    if look.converged and look.weighed:
        return Stop(look.sampler)
    untried = [sampler for sampler in _weighers(terrain) if all(sampler is not old.sampler for old in looks)]
    if _cannot_weigh(terrain, look):
        if look.sampler is Sampler.REGIONS:
            chains = next((old for old in looks if old.sampler is Sampler.CHAINS), None)
            if chains is None or not _cannot_weigh(terrain, chains):
                return Begin(Sampler.CHAINS)
        return Begin(untried[0]) if untried else Stop(_most_useful(looks))
    struggling = look.sampler is Sampler.CHAINS and look.shortfall > _FAR_SHORT
    if struggling and terrain.sharp and Sampler.REGIONS in untried:
        return Begin(Sampler.REGIONS)
    if look.spent >= 1 or _hopeless(terrain, look):
        return Stop(_most_useful(looks))
    if look.sampler is Sampler.TEMPERING:
        return RunOn(0.5)
    smaller = look.divergences_matter and look.step_divisor < MOST_STEP_DIVISOR
    if look.sampler is Sampler.REGIONS:  # Its cells and bridges improve with every fit, so it retunes more readily.
        unsettled, growth = not look.weighed or look.r_hat > _NEARLY_MIXED or look.shortfall > _LITTLE_SHORT, 1.5
    else:
        unsettled, growth = look.shortfall > _SHORT, 2.0
    if (smaller or unsettled) and look.spent < 0.5:
        return RunOn(growth, retune=True, longer=look.slow, smaller_steps=smaller)
    return RunOn(float(min(max(1.25 * look.shortfall - 1, 0.5), 2.0)))


def _cannot_weigh(terrain: Terrain, look: Look) -> bool:
    """Whether this sampler has shown that it is the wrong tool."""
    match look.sampler:
        case Sampler.CHAINS:
            # Among many optima a chain may only need time to leave its own.
            no_time_helps = not terrain.many_optima or look.converged or look.spent >= 1
            return (look.spent >= _OVERDUE and look.chains_differ) or (not look.weighed and no_time_helps)
        case Sampler.REGIONS:  # Units that swap roles leave no overlap for a bridge.
            return not look.weighed and not look.chains_differ and look.spent >= _FAIR_TRY
        case Sampler.TEMPERING:
            return (look.spent > 0.2 and look.r_hat > 1.5) or 1.5 * look.spent > 1


def _weighers(terrain: Terrain) -> list[Sampler]:
    """The samplers that can weigh separate fits, in the order in which they are worth a try."""
    regions = [Sampler.REGIONS] * terrain.bridgeable
    tempering = [Sampler.TEMPERING] * terrain.temperable
    return regions + tempering if terrain.sharp else tempering + regions


def _hopeless(terrain: Terrain, look: Look) -> bool:
    """Four times the draws will not bring R-hat from there to 1.01."""
    return look.spent >= _OVERDUE and look.r_hat > _FAR_FROM_MIXED and look.sampler is Sampler.CHAINS and terrain.dear


def _most_useful(looks: Sequence[Look]) -> Sampler:
    """Of uncertified runs, the one whose weights are likeliest to be right."""

    def use(look: Look) -> int:
        if look.sampler is Sampler.REGIONS:
            return 3 if look.weighed or look.chains_differ else 0
        if look.sampler is Sampler.TEMPERING:
            return 2 if look.r_hat < _FAR_FROM_MIXED else 0
        return 1

    return max(looks, key=use).sampler
