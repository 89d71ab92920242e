"""What to do about a verdict of `differs`, read off the error budget and the repairs."""

from hyperprior.inference.names import METHODS, REPAIRS
from hyperprior.inference.plain import Summary
from hyperprior.reports.assumptions import family, precisions
from hyperprior.reports.wording import serial, uses

_CAUSES = {
    "fixing": "fixing {0} at all: the data leave too much doubt for any one value to do",
    "misestimating": "its choice of {0}, which is off the true evidence peak",
    "gaussian": "the Gaussian itself: {1}, so a better choice of {0} would not help",
}


def advice(method: str, summary: Summary) -> list[str]:
    methods, reference = summary["approximations"], summary.get("reference", {})
    found, model = methods[method], summary["model"]
    used = uses(model)
    gaussian = family(model) == "gaussian"  # Any other likelihood bends the posterior too.
    curved = "the net is not near linear over its error bars" if gaussian else "the posterior has another shape"
    failed = [question for question, verdict in found.get("verdicts", {}).items() if verdict == "differs"]
    steps = found.get("budget", {})
    by_cause: dict[str, list[str]] = {}
    for question in failed:
        if steps and all(step and question in step for step in steps.values()):
            largest = max(steps, key=lambda name: steps[name][question]["value"])
            by_cause.setdefault(largest, []).append(question)

    sentences = []
    fallback = (
        "use the reference" if reference.get("certified") else "the reference, though uncertified, is the best guess"
    )
    for cause, questions in by_cause.items():
        why = _CAUSES[cause].format(precisions(model), curved)
        sentences.append(f"For {serial([used[q] for q in questions], 'and')}, the largest error comes from {why}.")
        if cause == "misestimating":
            sentences.append(f"That peak is at {_values(reference['true_peak'])}.")
    for question in failed:
        if question in ("predictions", "error_bars", "extrapolation") and method in METHODS:
            sound = [name for name in ("evidence", *REPAIRS) if _agrees(methods, name, question)]
            remedy = f"--method {sound[0]} agrees with the reference, at no cost in MCMC" if sound else fallback
            sentences.append(f"For {used[question]}, {remedy}.")
    if "log_evidence" in failed:
        better = "the true log evidence" if reference["log_evidence"]["certified"] else "the true log evidence's bound"
        sentences.append(f"To choose between nets, use {better} and not this one.")
    return sentences


def _agrees(methods: Summary, name: str, question: str) -> bool:
    return bool(methods.get(name, {}).get("verdicts", {}).get(question) == "agrees")


def _values(peak: dict[str, float]) -> str:
    return ", ".join(f"{name} = {value:.3g}" for name, value in peak.items())
