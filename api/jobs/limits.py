"""Refusing a job that is too large, and announcing one that is long."""

import psutil

from hyperprior.inference.workers import available_cores
from hyperprior.jobs.cost import Cost
from hyperprior.models.errors import InputError
from hyperprior.options import Options

MOST = {"draws": 1_000_000, "chains": 256, "restarts": 1_000, "simulations": 100_000}
_LONG_MINUTES = 10


def refuse_absurd(options: Options) -> None:
    for name, most in MOST.items():
        if (value := getattr(options, name)) > most:
            raise InputError(f"{name} must be at most {most:,}, not {value:,}.")


def refuse_too_large(cost: Cost, options: Options) -> None:
    memory = psutil.virtual_memory().total
    if cost.memory > memory and not options.scheduler:
        raise InputError(
            f"This job needs at least {cost.memory / 1e9:,.1f} GB of memory; the limit is this machine's "
            f"{memory / 1e9:,.1f} GB. Ask for fewer draws, chains or restarts, or a smaller net."
        )


def time_notice(cost: Cost, options: Options) -> list[str]:
    """A sentence if the job is long."""
    cores = min(available_cores(), options.cores or cost.pieces, cost.pieces)
    minutes = cost.core_seconds / cores / 60
    if minutes < _LONG_MINUTES:
        return []
    amount, unit = (
        (minutes, "minutes")
        if minutes < 120
        else (minutes / 60, "hours")
        if minutes < 2880
        else (minutes / 1440, "days")
    )
    where = f"{cores} core{'s' * (cores > 1)}" + (", and less on a larger cluster" if options.scheduler else "")
    return [f"This job will take a while: very roughly {amount:,.0f} {unit} on {where}."]
