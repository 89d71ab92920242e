"""Why a method differs, read off the error budget; and what to do next."""

from hyperprior.inference.names import METHODS, REPAIRS
from hyperprior.inference.plain import Summary
from hyperprior.reports import criticism
from hyperprior.reports.assumptions import family, precisions
from hyperprior.reports.wording import leading, serial, uses

_CAUSES = {
    "fixing": "fixing {0} at all: the data leave too much doubt for any one value to do",
    "misestimating": "its choice of {0}, which is off the true evidence peak",
    "gaussian": "the Gaussian itself: {1}, so a better choice of {0} would not help",
}


def causes(method: str, summary: Summary) -> list[str]:
    found, model = summary["approximations"][method], summary["model"]
    gaussian = family(model) == "gaussian"  # Any other likelihood bends the posterior too.
    curved = "the net is not near linear over its error bars" if gaussian else "the posterior has another shape"
    steps = found.get("budget", {})
    by_cause: dict[str, list[str]] = {}
    for question in _with_verdict(found, "differs"):
        if steps and all(step and question in step for step in steps.values()):
            largest = max(steps, key=lambda name: steps[name][question]["value"])
            by_cause.setdefault(largest, []).append(question)
    sentences = []
    for cause, questions in by_cause.items():
        why = _CAUSES[cause].format(precisions(model), curved)
        sentences.append(f"For {_uses(questions, model)}, the largest error comes from {why}.")
        if cause == "misestimating":
            peak = ", ".join(f"{name} = {value:.3g}" for name, value in summary["reference"]["true_peak"].items())
            sentences.append(f"That peak is at {peak}.")
    return sentences


def next_steps(summary: Summary) -> list[str]:
    """The most pressing first. Commands are between backticks, and no words of the user's are used."""
    reference, steps = summary.get("reference"), []
    if summary.get("far_values"):
        steps.append("If the far values stand for missing ones, say so with `--missing`, and run again.")
    if criticism.failed(summary):
        steps.append("Mend the model as the check says, and run again.")
    elif summary.get("search", {}).get("wider_helps"):
        steps.append("Try a larger `--hidden`: a wider net would fit these data better.")
    if not reference:
        return [*steps, "Run `hyperprior check` on this model, to learn if it suits the data and if this fit holds."]
    if not reference["certified"]:
        steps.append("For a certified reference, raise `--max-draws`, or try a smaller net.")
    if criticism.better_than_reference(summary):
        steps.append(
            "Look for a better model with `hyperprior compare`, before judging your approximation by this one."
        )
    if criticism.in_doubt(summary) or summary.get("far_values"):  # Then no method is worth recommending.
        return steps
    for method in [*leading(summary)][:1]:
        steps += _remedies(method, summary)
    return steps or ["Use the draws with `hyperprior predict`, or take figures and tables with `hyperprior export`."]


def _remedies(method: str, summary: Summary) -> list[str]:
    """Each remedy once, with all the uses that it serves."""
    found, reference = summary["approximations"][method], summary["reference"]
    by_remedy: dict[str, list[str]] = {}
    for question in _with_verdict(found, "differs"):
        by_remedy.setdefault(_remedy(question, summary), []).append(question)
    for question in _with_verdict(found, "undecided") if reference["certified"] else ():
        doubtful = question == "log_evidence" and not reference["log_evidence"]["certified"]
        by_remedy.setdefault(f"a larger `--{'max-' * doubtful}draws` may settle the verdict", []).append(question)
    if method in METHODS and reference["certified"] and not by_remedy:
        return ["`hyperprior fit` is enough for this model and data, and needs no MCMC."]
    return [f"For {_uses(questions, summary['model'])}, {remedy}." for remedy, questions in by_remedy.items()]


def _remedy(question: str, summary: Summary) -> str:
    reference = summary["reference"]
    if question == "log_evidence":
        known = reference["log_evidence"]["certified"]
        return "use the true one, as `hyperprior compare` does" if known else "use the true one's lower bound"
    if question == "hyperparameters":
        return "quote the reference's posterior"
    for name in (*REPAIRS, *METHODS):
        if question in _with_verdict(summary["approximations"].get(name, {}), "agrees"):
            return f"use `fit --method {name}`, which agrees and needs no MCMC"
    if not reference["certified"]:
        return "the reference, though uncertified, is the best guess"
    return "use the reference, as `hyperprior predict` does"


def _with_verdict(found: Summary, wanted: str) -> list[str]:
    return [question for question, verdict in found.get("verdicts", {}).items() if verdict == wanted]


def _uses(questions: list[str], model: Summary) -> str:
    return serial([uses(model)[question] for question in questions], "and")
