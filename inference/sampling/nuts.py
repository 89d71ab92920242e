"""nutpie's NUTS on a net's plain PyMC model. It shares our starts and our checks, and none of our kernels."""

from dataclasses import replace
from typing import Any

import numpy as np
import nutpie
import pytensor
from pymc.initial_point import make_initial_point_fn

from hyperprior.inference.posterior.draws import Draws
from hyperprior.inference.sampling.walker import Tuning
from hyperprior.inference.workers import Workers
from hyperprior.models.data import Data
from hyperprior.models.problem import Problem
from hyperprior.models.pymc.forms import plain_model
from hyperprior.models.types import Floats

_TUNING_DRAWS, _REJECTION = 1000, 0.1
_STATISTICS = {"n_steps": "n_steps", "energy": "energy", "lp": "logp", "step_size": "step_size"}


class NutsChains:
    """The counterpart of `Chains`. nutpie cannot run a chain on, so a longer one begins again."""

    def __init__(self, data: Data, problem: Problem, starts: list[tuple[Floats, Floats]], workers: Workers) -> None:
        self._problem, self._workers, self._tuning, self.spent, self.kept = problem, workers, Tuning(), 0, 0
        workers.progress("Compiling the PyMC model", None)
        with pytensor.config.change_flags(floatX="float64"):
            model = plain_model(problem, data)
            self._names = [name for name in ("alpha", "beta") if name in model.named_vars]
            self._compiled = nutpie.compile_pymc_model(model, var_names=["w", *self._names], freeze_model=True)
            self._starts = []
            for stiffness, position in starts:
                (w,), (h,) = problem.density.restore(position[None], stiffness)
                values = dict(zip(("w", "alpha", "beta"), (w, *np.split(h, [problem.n_groups])), strict=True))
                point = make_initial_point_fn(
                    model=model, overrides={each: values[each.name] for each in model.free_RVs}
                )(0)
                self._starts.append(np.concatenate([point[each.name].ravel() for each in model.value_vars]))

    def extend(self, length: int) -> None:
        stage = f"Sampling with nutpie: {self.kept + length:,} draws of each chain"

        def run(index: int, on_progress: Any) -> Any:
            sampler = nutpie.sample(
                replace(self._compiled, initial_point_func=lambda _: self._starts[index].copy()),
                draws=self.kept + length,
                tune=_TUNING_DRAWS,
                chains=1,
                seed=int(self._workers.rng("nutpie", index, self.spent).integers(1, 2**31)),
                target_accept=1 - _REJECTION / self._tuning.step_divisor**2,
                save_warmup=False,
                progress_bar=False,
                blocking=False,
            )
            while True:  # Short waits let Ctrl-C through.
                try:
                    on_progress(0)
                    return sampler.wait(timeout=0.5)
                except TimeoutError:
                    continue
                except BaseException:
                    sampler.cancel()
                    raise

        self._traces = self._workers.map_with_progress(stage, run, range(len(self._starts)))
        self.spent, self.kept = self.spent + length, self.kept + length

    def retune(self, tuning: Tuning) -> None:
        self._tuning, self.kept = tuning, 0

    def draws(self, most: int) -> Draws:
        stride = -(-self.kept // most)

        def intervals(group: str, name: str) -> Floats:
            values = np.concatenate([trace[group][name].values for trace in self._traces])[:, self.kept % stride :]
            return values.reshape(len(values), -1, stride, *values.shape[2:])

        h = np.concatenate([intervals("posterior", name) for name in self._names], axis=-1)
        diverged = intervals("sample_stats", "diverging").astype(bool)
        statistics: dict[str, Any] = {
            ours: intervals("sample_stats", theirs)[:, :, -1] for ours, theirs in _STATISTICS.items()
        }
        # Thinning must hide no divergence.
        statistics |= {"divergences": diverged.sum(-1), "diverging": diverged.any(-1)}
        statistics["transitions"] = np.full(diverged.shape[:2], stride)
        return Draws(
            self._problem, intervals("posterior", "w")[:, :, -1].copy(), h[:, :, -1].copy(), statistics, h[diverged]
        )
