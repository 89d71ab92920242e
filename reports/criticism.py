"""The model check in sentences, shared by the reports and the terminal."""

import re

from hyperprior.inference.plain import Summary

KIND_NAMES = {
    "spread": "Uneven noise",
    "scale": "Wrong noise level",
    "tails": "Heavy tails",
    "outliers": "Outliers",
    "skew": "Skewed noise",
    "structure": "A missed pattern",
    "range": "Impossible values",
    "few_values": "Few values",
    "dependence": "Dependent rows",
    "calibration": "Miscalibration",
}
_FEW_ROWS = 50


def failed(summary: Summary) -> bool:
    """False if there was no check, as in a `fit` or an older run."""
    return not (summary.get("model_check") or {"passed": True})["passed"]


def headline(summary: Summary) -> str:
    if failed(summary):
        return "This model does not describe the data."
    return "Rows that were left out show no fault in this model."


def caveats(summary: Summary) -> list[str]:
    """What the check's result does and does not mean."""
    check, sentences = summary["model_check"], []
    if failed(summary) and summary["approximations"]:
        sentences.append("The verdicts below say only whether a method agrees with this model's posterior.")
    if not summary["reference"]["certified"]:
        sentences.append(
            "The draws are not certified, so this checks only the fits that were sampled"
            + (": a better one, if there is one, may lack the fault." if failed(summary) else ".")
        )
    if hard := check.get("hard_rows"):
        sentences.append(
            f"The net bends to {hard} of the {summary['rows_used']} rows, so their errors when left out are estimated "
            "roughly, and a fault could hide there."
        )
    elif not failed(summary) and summary["rows_used"] < _FEW_ROWS:
        sentences.append(f"With {summary['rows_used']} rows, only a gross fault would show.")
    return sentences


def in_brief(check: Summary | None) -> str:
    """For a cell of a table."""
    if not check:
        return "not run"
    kinds = dict.fromkeys(KIND_NAMES[finding["kind"]].lower() for finding in check["findings"])
    return "passes" if check["passed"] else f"fails: {', '.join(kinds)}"


def told(finding: Summary) -> str:
    return f"{finding['sentence']} {finding['remedy']}"


def around_options(remedy: str) -> list[str]:
    """Its words and its options by turns, words first."""
    return re.split(r"(--(?:hidden|likelihood|transform) [\w:.,]*\w|--\w+)", remedy)


def chance(finding: Summary) -> str:
    return "p < 0.0001" if finding["p"] < 1e-4 else f"p = {finding['p']:.2g}"


def better_than_reference(summary: Summary) -> list[str]:
    """A sentence for each target on which the user's predictor has the higher log score on the test rows."""
    sentences = []
    for target, scores in summary.get("test", {}).get("yours", {}).items():
        if beats_reference(scores):
            gain = scores["log_score_vs_reference"]
            sentences.append(
                f"On the test rows it predicts {target} better than the reference does, by {gain['value']:.2g} ± "
                f"{gain['se']:.1g} nats a row. So where the two differ, the fault may be this model's."
            )
    return sentences


def beats_reference(scores: Summary) -> bool:
    """By over two standard errors of the paired difference."""
    gain = scores.get("log_score_vs_reference", {})
    return gain.get("value") is not None and gain["value"] > 2 * (gain["se"] or 0)


def in_doubt(summary: Summary) -> bool:
    """Whether agreeing with this model's posterior may not be what the user needs."""
    return failed(summary) or bool(better_than_reference(summary))
