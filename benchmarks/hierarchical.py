"""The reference on hierarchical PyMC models, against quadrature: the worst errors over five seeds.

./run python benchmarks/hierarchical.py [MAX_DRAWS [CASE...]]
"""

import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from hyperprior.inference.hierarchical.diagnosis import Diagnosis
from hyperprior.inference.sampling.attempt import Budget
from hyperprior.inference.workers import Workers
from hyperprior.jobs.pymc_jobs import ModelJob
from hyperprior.options import Options

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from hierarchies import CASES


def measure(name: str, options: Options) -> None:
    job, truth, errors = ModelJob.of("sample", None, CASES[name].model(), options), CASES[name].truth(), []
    for seed in range(5):
        found = Diagnosis(job.model, job.start, options.restarts, Workers(seed))
        found.sample(Budget(options.chains, options.draws, options.max_draws), log_evidence=True)
        reference = found.record.reference
        assert reference and reference.log_evidence
        if reference.certified and reference.log_evidence.certified:
            means = np.array([each.mean for each in reference.hyperparameters.values()])
            gap = abs(reference.log_evidence.value - truth.log_evidence)
            errors.append((np.abs((means - truth.mean) / truth.sd).max(), gap))
        else:
            print(f"  seed {seed}:", *reference.reasons[:-1])
    worst = "; at most {:.3f} sds and {:.3f} nats off".format(*np.max(errors, axis=0)) if errors else ""
    print(f"{name}: {len(errors)} of 5 certified{worst}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        for case in sys.argv[2:] or CASES:
            measure(case, Options(max_draws=int(sys.argv[1])) if sys.argv[1:] else Options())
