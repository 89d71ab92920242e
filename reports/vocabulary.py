"""What methods, questions and signs are called for people."""

from collections.abc import Iterable

from hyperprior.inference.names import APPROXIMATIONS
from hyperprior.inference.plain import Summary
from hyperprior.reports import assumptions

METHOD_NAMES = {
    "reference": "Reference (MCMC)",
    **{name: method.title for name, method in APPROXIMATIONS.items()},
    "yours": "Your approximation",
}
SUBJECTS = {
    "evidence": "MacKay's evidence approximation",
    "exact": "Wolpert's closed-form MAP",
    "averaged": "MacKay's Gaussian, averaged over the precisions,",
    "mixture": "The mixture of MacKay's restarts",
    "yours": "Your approximation",
}
QUESTION_NAMES = {
    "hyperparameters": "Hyperparameters",
    "predictions": "Predictions",
    "error_bars": "Error bars",
    "extrapolation": "Extrapolation",
    "log_evidence": "Log evidence",
}
USES = {
    "hyperparameters": "α and β",
    "predictions": "predictions among the data",
    "error_bars": "error bars on the function",
    "extrapolation": "extrapolation",
    "log_evidence": "the log evidence",
}
_CLASS_USES = {
    "hyperparameters": "α",
    "predictions": "class probabilities among the data",
    "error_bars": "error bars on the probabilities",
}
SIGN_NAMES = {
    "gamma_per_weight": "γ/N",
    "gamma_per_row": "γ/m",
    "restart_gap": "the restarts' disagreement",
    "hessian_gap": "the Hessian's gap from Gauss-Newton",
    "hessian_sign_test": "Wolpert's sign test",
}
MODE_NAMES = {
    "zero": "the spike at w = 0",
    "interior": "an interior mode",
    "interpolation": "the spike at χ² = 0",
}
CLAIM_STYLES = {"holds": "agrees", "fails": "differs", "overstated": "undecided", "undecided": "undecided"}


def uses(model: Summary) -> dict[str, str]:
    return USES if assumptions.has_noise(model) else USES | _CLASS_USES


def step_names(model: Summary) -> list[str]:
    them = "them" if assumptions.has_noise(model) else "it"
    return [f"Fixing {assumptions.precisions(model)}", f"Misestimating {them}", "The Gaussian"]


def method_name(method: str, model: Summary) -> str:
    return METHOD_NAMES[method].replace("α and β", assumptions.precisions(model))


def names(methods: Iterable[str], model: Summary) -> list[str]:
    return [method_name(method, model) for method in methods]


def serial(items: list[str], joint: str) -> str:
    # "α and β" is one item, so a comma comes before the last even of two.
    comma = "," * (len(items) > 2 or any(" and " in item for item in items))
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])}{comma} {joint} {items[-1]}"
