"""The `validate` job: judging someone else's approximation against a saved reference."""

import warnings
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from hyperprior.inference.approximations.supplied import (
    Tabulated,
)
from hyperprior.inference.diagnosis.scores import scores
from hyperprior.inference.diagnosis.verdicts import TOLERANCES, Judge
from hyperprior.inference.model_check.check import check_model
from hyperprior.inference.posterior.probes import choose_probes
from hyperprior.inference.records.method import MethodRecord
from hyperprior.inference.run import Run
from hyperprior.inference.workers import Workers
from hyperprior.jobs.outside import opened, read_approximation
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.options import Options, read_tolerances
from hyperprior.tables.define import with_test
from hyperprior.tables.encoding import Encoding

NAME = "yours"


def prepare(run: Run, predictions: Any, options: Options) -> Run:
    """The run with the outside approximation in place of its own, and not yet judged."""
    if run.draws is None:
        raise InputError("This run has no reference to judge against. Make one with `sample` or `check`.")
    workers, data, probes = Workers(run.record.seed), run.data, run.probes
    if options.test is not None:
        data, notes = with_test(data, Encoding.of_model(run.record.model), options)
        for note in notes:
            warnings.warn(note, HyperpriorWarning, stacklevel=3)
        probes = choose_probes(run.problem.x, data.model_test_x, workers.rng("probes"))
    run = replace(run, data=data, probes=probes)
    approximation = read_approximation(run, opened(predictions, options), workers.rng(NAME))
    if isinstance(approximation, Tabulated) and not approximation.covers(probes.outside):
        run = replace(run, probes=replace(probes, outside=probes.outside[:0]))
    return replace(run, approximations={NAME: approximation})


def judge(run: Run, command: str, options: Options) -> Run:
    assert run.draws is not None
    workers, tolerances = Workers(run.record.seed, options.cores), TOLERANCES | read_tolerances(options.tolerance)
    with threadpool_limits(1):
        judged_by = Judge(run.draws, run.ensemble, run.probes, workers, tolerances)
        yours = MethodRecord().judged(judged_by, run.approximations[NAME], None)
        model_check = run.record.model_check or check_model(run.draws, run.data)  # Older runs have none.
        test = scores(run.methods, run.data, run.problem.likelihood) or None
    return run.noting(
        job="validate",
        model_check=model_check,
        command=run.record.command.splitlines()[0] + "\n" + command,
        approximations={NAME: yours},
        verdicts=yours.verdicts,
        measures=yours.measures,
        test=test,
        sensitivity=None,
        relevance=None,
    )
