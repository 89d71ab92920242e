"""Is the most probable model the one that gives the shortest message?"""

import numpy as np
import pandas as pd

import hyperprior as hp
from hyperprior.inference.workers import Workers
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.studies.classic import CLASSIC
from hyperprior.studies.findings import KLAMI, Claim, Findings, Line, Panel, holds

DEGREES, ROWS, PRECISION = (1, 2, 3, 4, 6, 9), 30, 0.01


def run(workers: Workers, kept: Checkpoints) -> Findings:
    """Polynomials of rising degree, for a noisy cubic."""
    rng = np.random.default_rng(0)
    features = pd.DataFrame(np.polynomial.legendre.legvander(rng.uniform(-1, 1, ROWS), DEGREES[-1])).add_prefix("p")
    y = features["p1"] - features["p2"] + features["p3"] + rng.normal(0, 0.15, ROWS)
    inputs = [",".join(features.columns[1 : degree + 1]) for degree in DEGREES]
    models = hp.compare(
        features,
        y.to_numpy(),
        hidden=0,
        inputs=inputs,
        precision=PRECISION,
        seed=workers.seed,
        cores=workers.cores,
        **CLASSIC,
    ).summary["models"]
    bits = pd.DataFrame([model["description_length"] for model in models])
    se = np.array([model["log_evidence"]["se"] for model in models]) / np.log(2)
    # A real code: name the model, then send each row at the length that the rows before it predict. Those
    # predictions come from a grid, and the totals above from tempering.
    by_rows = np.array([np.diff(model["sequence"]["log_evidence"], prepend=0) for model in models])
    sent = np.log2(len(models)) - (by_rows + np.log(PRECISION)).sum(1) / np.log(2)
    worst_z, best = np.abs((bits["total"] - sent) / se).max(), int(np.argmin(sent))
    probable = int(np.argmax([model["probability"] for model in models]))
    return Findings(
        KLAMI,
        [
            Claim(
                "A message takes −log P(H) − log(P(D | H) δD), so the most probable model is the shortest.",
                f"Sending the rows one by one, to a precision of {PRECISION}, is shortest at degree {DEGREES[best]}: "
                f"{sent[best]:.1f} bits. Degree {DEGREES[probable]} is the most probable, at "
                f"{models[probable]['probability']:.2f}. Over {len(models)} models, that code and the evidence differ "
                f"by at most {worst_z:.1f} standard errors.",
                holds(best == probable and worst_z < 4),
            ),
            Claim(
                "The message has two parts: the model with its parameters, and the data given them.",
                f"From degree {DEGREES[0]} to {DEGREES[-1]} the parameters go from {bits['parameters'].iloc[0]:.0f} to "
                f"{bits['parameters'].iloc[-1]:.0f} bits, and the data from {bits['data'].iloc[0]:.0f} to "
                f"{bits['data'].iloc[-1]:.0f}.",
                holds(np.diff(bits["parameters"].iloc[[0, -1]]) > 0 > np.diff(bits["data"].iloc[[0, -1]])),
            ),
        ],
        "Minimum description length is Bayesian model comparison in other units, provided that the parameters are "
        "charged only the information that the data give about them. The precision adds the same to every model.",
        {"degrees": DEGREES, "bits": bits.to_dict("list"), "se": se, "sent_row_by_row": sent, "worst_z": worst_z},
        f"Polynomials fitted to {ROWS} noisy points on a cubic.",
        [
            Panel(
                "The whole message",
                "degree",
                "bits",
                [
                    Line("from the evidence", DEGREES, bits["total"].to_numpy(), "o", se),
                    Line("row by row", DEGREES, sent),
                ],
            ),
            Panel(
                "Its parts",
                "degree",
                "bits",
                [Line(part, DEGREES, bits[part].to_numpy(), "o-") for part in ("parameters", "data")],
            ),
        ],
    )
