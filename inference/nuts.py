"""One stretch of one NUTS chain, by nutpie, on the collapsed posterior."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow

from hyperprior.inference.kernels.callbacks import callbacks, pin
from hyperprior.models.kernels.target import Target
from hyperprior.models.types import Floats

# nutpie's names, and ArviZ's.
_STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "step_size": "step_size",
    "n_steps": "n_steps",
    "depth": "tree_depth",
    "mean_tree_accept": "acceptance_rate",
}


@dataclass(frozen=True)
class Stretch:
    positions: Floats
    statistics: dict[str, Any]


def run_nuts(
    target: Target,
    start: Floats,
    rng: np.random.Generator,
    on_progress: Callable[[int], None],
    check: Callable[[], None],
    *,
    tune: int,
    draws: int,
    **settings: Any,
) -> Stretch:
    """Warm up from `start`, then draw. `on_progress` is told how many iterations are done."""
    import nutpie  # It imports all of ArviZ, which only sampling should wait for.

    sampler = nutpie.sample(
        _compiled_model(target, start),
        tune=tune,
        draws=draws,
        chains=1,
        cores=1,
        seed=int(rng.integers(2**62)),
        blocking=False,
        return_raw_trace=True,
        progress_bar=False,
        progress_callback=lambda chains: on_progress(chains[0].finished_draws),
        **settings,
    )
    try:
        while True:
            check()
            try:
                (positions,), (statistics,) = sampler.wait(timeout=0.2).get_arrow_trace()
                break
            except TimeoutError:
                continue
    except BaseException:
        sampler.cancel()
        raise
    flat = pyarrow.array(positions.column("position")).flatten().to_numpy()
    return Stretch(
        flat.reshape(-1, len(start))[tune:].copy(),
        {ours: statistics.column(theirs).to_numpy()[tune:] for theirs, ours in _STATISTICS.items()},
    )


def _compiled_model(target: Target, start: Floats) -> Any:
    """What `compile_pymc_model` would make of the kernel's Op, without its seconds of compiling in every process."""
    from nutpie.compile_pymc import CompiledPyMCModel

    log_density, record = callbacks()
    size = len(start)
    return CompiledPyMCModel(
        compiled_logp_func=log_density,
        compiled_expand_func=record,
        initial_point_func=lambda seed: start.copy(),
        user_data=pin(target),
        shared_data={"target": target},  # Keeps the pinned arrays alive.
        shared_var_keys={},
        n_expanded=size,
        shape_info=(["position"], [slice(0, size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        dims={},
        _n_dim=size,
        _shapes={"position": (size,)},
        _coords={},
    )
