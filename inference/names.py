"""The names of methods and questions, as summaries and options spell them. Importing this is instant."""

from importlib import import_module
from typing import Any, Literal, NamedTuple


class Method(NamedTuple):
    title: str
    # `fit` offers the main ones and the repairs. `check` reports the main ones in full, and the repairs in brief.
    role: Literal["main", "repair", "on request"]


# Each has a file of that name in `methods/`.
APPROXIMATIONS = {
    "evidence": Method("Evidence (MacKay)", "main"),
    "exact": Method("Closed-form MAP (Wolpert)", "main"),
    "averaged": Method("Averaged over α and β", "repair"),
    "mixture": Method("Mixture of restarts", "repair"),
    "advi": Method("ADVI (PyMC)", "on request"),
}
METHODS = tuple(name for name, method in APPROXIMATIONS.items() if method.role == "main")
REPAIRS = tuple(name for name, method in APPROXIMATIONS.items() if method.role == "repair")
FITTABLE = (*METHODS, *REPAIRS)
ON_REQUEST = tuple(name for name, method in APPROXIMATIONS.items() if method.role == "on request")  # By an option each.
CONTENDERS = tuple(name for name in APPROXIMATIONS if name not in METHODS)
QUESTIONS = ("hyperparameters", "predictions", "error_bars", "extrapolation", "log_evidence")


def method_module(name: str) -> Any:
    """It has `fit(Setting) -> Fitted | None`, and the `Record` that the summary keeps of that."""
    return import_module(f"hyperprior.inference.methods.{name}")
