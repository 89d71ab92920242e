import json

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import hyperprior as hp
from hyperprior.cli import main
from hyperprior.inference.diagnosis.calibration import Simulation, quantity_names
from hyperprior.inference.posterior.probes import choose_probes
from hyperprior.inference.sampling.attempt import Budget, Task
from hyperprior.inference.sampling.reference import sample_reference
from hyperprior.inference.sampling.search.rounds import search
from hyperprior.inference.workers import Workers
from hyperprior.jobs.calibrate import judge_ranks


@pytest.mark.parametrize(("hidden", "count"), [(0, 100), pytest.param(4, 200, marks=pytest.mark.slow)])
def test_the_right_conditional_passes_and_a_wrong_one_fails(hidden, count):
    """β is drawn again given w from Gamma(a + m/2, b + χ²/2), and with a shape 4 too large: 0.8 sd in log β."""
    problem = hp.build_problem("sine", hidden=hidden, alpha="gamma:2,2", beta="gamma:2,0.05")
    probes, ranks = choose_probes(problem.x, None, np.random.default_rng(0)), {0: [], 4: []}
    for seed in range(count):
        workers = Workers(seed)
        rng = workers.rng("test")
        simulation = Simulation.draw(problem, probes, rng)
        with threadpool_limits(1):
            found = search(simulation.problem, 4, workers)
            draws = sample_reference(Task(simulation.problem, found, probes, Budget(2, 300, 300), workers)).kept.draws
        for error, found in ranks.items():
            draws.beta[:] = rng.gamma(2 + 40 / 2 + error, 1 / (0.05 + 0.5 * draws.squares[..., 1:]))
            found.append(simulation.ranks_in_draws(draws, rng))
    names = quantity_names(problem, probes)
    right, wrong = (judge_ranks(dict(zip(names, np.transpose(found), strict=True))) for found in ranks.values())
    assert right["passes"]
    assert not wrong["passes"]


def test_the_command_saves_every_rank_and_draws_them(tmp_path, capsys):
    arguments = ["calibrate", "--hidden", "0", "--simulations", "40", "--draws", "300", "--out", str(tmp_path)]
    assert main([*arguments, "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    methods = summary["calibration"]["methods"]
    assert methods["reference"]["passes"]
    assert methods["evidence"]["passes"]
    assert {"log α", "log β", "log likelihood"} < set(methods["reference"]["ranks"])
    assert hp.load(tmp_path).summary == summary
    assert hp.report(tmp_path).read_text().count("<img") == 3
    assert hp.calibrate(hidden=0, simulations=40, draws=300, cores=1).summary["calibration"] == summary["calibration"]


@pytest.mark.slow
def test_the_reference_is_calibrated_on_a_net():
    assert hp.calibrate(hidden=4, simulations=200).summary["calibration"]["methods"]["reference"]["passes"]
