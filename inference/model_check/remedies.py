"""The option that mends each fault, given those that are already in use."""

from dataclasses import dataclass

import numpy as np

from hyperprior.inference.model_check.findings import Fault
from hyperprior.inference.model_check.support import NEVER_NEGATIVE
from hyperprior.models.types import Floats

_TRANSFORMS = (None, "sqrt", "cbrt", "log")  # From the mildest to the strongest.


@dataclass(frozen=True)
class InUse:
    hidden: tuple[int, ...]
    likelihood: str = "gaussian"  # Without its degrees of freedom.
    degrees: float = np.inf
    transform: str | None = None


def remedy(fault: Fault, y: Floats, model: InUse) -> str:
    """`y` is the target, in the user's units."""
    stronger = _transforms(y, model, stronger=True)
    match fault.kind:
        case "few_values":
            return "Fit it as classes, in a run of its own, with --likelihood categorical."
        case "scale":
            return "Let the data set the noise: leave out --beta."
        case "structure":
            return f"Give the net more units, with {_wider(model)}."
        case "calibration":
            return f"Give the net more units, with {_wider(model)}, and look for rows whose class is wrongly recorded."
        case "dependence":
            return (
                "No option models this. Add what orders or groups the rows, such as time or batch, to --inputs, or "
                f"average the rows that belong together. If they are sorted by an input, try {_wider(model)}."
            )
        case "spread" if model.likelihood == "varying":
            return f"Let the noise follow the inputs more closely, with {_wider(model)}{_also(stronger)}."
        case "spread":
            return f"Let the noise vary, with --likelihood varying{_also(stronger * fault.rising)}."
        case "range" if fault.rising and fault.bound == 0 and model.transform not in NEVER_NEGATIVE:
            return f"Model it on another scale, with {stronger or '--transform sqrt'}."
        case "range":
            return _without_transform(
                model, "No option holds predictions to this limit", "varying", "narrow them near it"
            )
        case "skew" if other := _transforms(y, model, stronger=fault.rising):
            return f"Model it on another scale, with {other}."
        case "skew":
            return _without_transform(model, "No transform suits this skew", "student", "limit the long side's pull")
    look = "Check those rows. If they are right, allow" if fault.kind == "outliers" else "Allow"
    if model.likelihood != "student":
        return f"{look} for large errors, with --likelihood student{_instead(model)}."
    if model.degrees > 1:
        return f"{look} for larger errors still, with --likelihood student:{max(model.degrees / 2, 1):.3g}."
    return "Check the rows with the largest errors, and correct or remove those that are wrong."


def _wider(model: InUse) -> str:
    return "--hidden " + (",".join(str(max(2 * width, 4)) for width in model.hidden) or "8")


def _transforms(y: Floats, model: InUse, stronger: bool) -> str:
    """Those that the target's sign allows, and that pull in its upper side more, or less, than the one in use."""
    place = _TRANSFORMS.index(model.transform)
    others = _TRANSFORMS[:place:-1] if stronger else _TRANSFORMS[:place][::-1]
    allowed = [name for name in others if y.min() > 0 or name is None or (y.min() == 0 and name != "log")]
    return " or ".join(f"--transform {name}" if name else "no --transform" for name in allowed[:2])


def _also(transforms: str) -> str:
    return f", or even it out with {transforms}" if transforms else ""


def _instead(model: InUse) -> str:
    return " in place of noise that varies" if model.likelihood == "varying" else ""


def _without_transform(model: InUse, lack: str, likelihood: str, effect: str) -> str:
    if model.likelihood == likelihood:
        return f"{lack}. Put the target on a scale of your own before fitting it."
    return f"{lack}, but --likelihood {likelihood} can {effect}."
