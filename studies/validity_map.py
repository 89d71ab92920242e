"""Where does the evidence approximation hold, and can that be told without MCMC?"""

from collections import Counter
from itertools import product
from typing import Any

import numpy as np

from hyperprior.inference.compilation import compile_sampling
from hyperprior.inference.diagnosis.signs import track_record
from hyperprior.inference.names import QUESTIONS
from hyperprior.inference.plain import plain
from hyperprior.inference.sweep import sweep
from hyperprior.inference.workers import Workers
from hyperprior.jobs.pipeline import Pipeline
from hyperprior.models.types import Floats
from hyperprior.options import Options
from hyperprior.reports.wording import SIGN_NAMES, USES, with_error
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.classic import CLASSIC
from hyperprior.studies.findings import Claim, Findings, holds
from hyperprior.tables.define import define
from hyperprior.tables.training import load_table

ROWS, WIDTHS, NOISES = (20, 60, 180), (0, 2, 5, 12), (0.05, 0.2, 0.6)
DATA_SETS = 6  # In each cell. The later half is held out from the choice of cuts on the signs.
MAX_DRAWS = 4000
_WAVES = 50


def smooth_data(rows: int, inputs: int, noise: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A random smooth function of length scale 1 on (−2, 2), scaled to sd 1 over the rows, plus noise."""
    x = rng.uniform(-2, 2, (rows, inputs))
    f = np.cos(x @ rng.normal(size=(inputs, _WAVES)) + rng.uniform(0, 2 * np.pi, _WAVES)) @ rng.normal(size=_WAVES)
    return x, f / f.std() + rng.normal(0, noise, rows)


def check_one(rows: int, width: int, noise: float, index: int, seed: int) -> dict[str, Any]:
    """What `check` says of a new data set, less its explanations. Data sets have one and two inputs in turn."""
    options, workers = Options(hidden=width, max_draws=MAX_DRAWS, seed=seed, **CLASSIC), Workers(seed, cores=1)
    data = smooth_data(rows, 1 + index % 2, noise, workers.rng("data"))
    pipeline = Pipeline("check", define(load_table(*data, options), options), options, workers, Checkpoints())
    run = pipeline.diagnose(pipeline.approximate(pipeline.weigh(pipeline.sample(pipeline.start))))
    reference, found = run.summary["reference"], run.summary["approximations"]
    return plain(
        {
            "cell": {"rows": rows, "width": width, "noise": noise},
            "index": index,
            "certified": reference["certified"],
            "log_evidence_certified": reference["log_evidence"]["certified"],
            "verdicts": {method: entry["verdicts"] for method, entry in found.items()},
            "signs": found["evidence"].get("signs"),
        }
    )


def judge_signs(nets: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each sign's record on each question, over the data sets whose verdict is decided."""
    records = []
    for question, sign in product(QUESTIONS, SIGN_NAMES):
        decided = [net for net in nets if net["verdicts"]["evidence"][question] != "undecided"]
        record = track_record(
            np.array([net["signs"][sign] for net in decided]),
            np.array([net["verdicts"]["evidence"][question] == "agrees" for net in decided], bool),
            np.array([2 * net["index"] >= DATA_SETS for net in decided], bool),
        )
        records += [{"question": question, "sign": sign} | plain(record)] if record else []
    return records


def _claim(question: str, checks: list[dict[str, Any]], records: list[dict[str, Any]]) -> Claim:
    linear, nets = (
        Counter(each["verdicts"]["evidence"][question] for each in checks if bool(each["cell"]["width"]) == hidden)
        for hidden in (False, True)
    )
    own = sorted((each for each in records if each["question"] == question), key=lambda each: -each["auc"]["value"])
    signs = "; ".join(
        f"{SIGN_NAMES[each['sign']]} {with_error(**each['auc'])}{' (quoted by fit)' * each['earned']}" for each in own
    )
    share = nets["agrees"] / max(1, nets["agrees"] + nets["differs"])
    return Claim(
        f"The evidence approximation can be trusted for {USES[question]}.",
        f"Of {nets.total()} nets it agrees on {nets['agrees']}, differs on {nets['differs']} and is undecided on "
        f"{nets['undecided']}. Of {linear.total()} linear models it agrees on {linear['agrees']}. "
        + (f"Held-out AUC of each sign on nets: {signs}." if own else "One verdict is too rare to test signs on."),
        holds(share >= 0.9, "overstated" if share >= 1 / 3 else "fails")
        if nets["undecided"] < nets.total()
        else "undecided",
    )


def run(workers: Workers, kept: Checkpoints) -> Findings:
    compile_sampling()
    jobs = {}
    for rows, width, noise, index in product(ROWS[::-1], WIDTHS[::-1], NOISES, range(DATA_SETS)):
        name = f"{rows}-{width}-{noise}-{index}"
        jobs[name] = rows, width, noise, index, int(workers.rng(name).integers(2**62))
    checks = list(sweep(f"Checking {len(jobs)} data sets", check_one, jobs, kept.values, workers).values())
    records = judge_signs([each for each in checks if each["cell"]["width"]])
    certified, earned = sum(each["certified"] for each in checks), sum(each["earned"] for each in records)
    return Findings(
        "The working assumption of those who use MacKay's approximation",
        [_claim(question, checks, records) for question in QUESTIONS],
        f"The reference was certified for {certified} of {len(checks)} data sets. {earned} of {len(records)} pairs of "
        "a sign and a question earned a mention by `fit`, which takes a held-out AUC of 0.75, and three standard "
        "errors above chance. The map is of smooth functions of one or two inputs, with one α and "
        "log-uniform hyperpriors. For other data, run `check`.",
        {"checks": checks, "signs": records},
        f"Each cell counts the data sets, of {DATA_SETS}, on which the method agrees. It is coloured by their share "
        "of those decided, and grey if none was. A dot marks a cell where some reference was not certified.",
        [],
    )
