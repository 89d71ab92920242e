"""A model in words. Runs from before there was a choice name no likelihood or activation."""

from hyperprior.inference.plain import Summary

_GROUPS = {"single": "one α for all", "layer": "one α for each layer", "ard": "one α for each input and each layer"}
_TRANSFORMS = {"log": "log", "sqrt": "square root", "cbrt": "cube root"}
_MOST_CLASSES = 12


def family(model: Summary) -> str:
    return str(model.get("likelihood", "gaussian")).partition(":")[0]


def has_noise(model: Summary) -> bool:
    return family(model) != "categorical"


def precisions(model: Summary) -> str:
    return "α and β" if has_noise(model) else "α"


def shape(model: Summary) -> str:
    classes = len(model.get("classes", ()))
    outputs = (classes if classes > 2 else 1) if classes else len(model["targets"]) * (1 + (family(model) == "varying"))
    return "-".join(map(str, [len(model["inputs"]), *model["hidden"], outputs]))


def kind(model: Summary) -> str:
    if not model["hidden"]:
        return "linear model"
    return "ReLU net" if model.get("activation") == "relu" else "tanh net"


def predicted(model: Summary) -> str:
    """The targets, with whatever is not the default in how they are modelled."""
    targets = ", ".join(model["targets"])
    if classes := model.get("classes"):
        return f"{targets} ({few(classes, _MOST_CLASSES, '/')})"
    noise = {"student": "Student noise", "varying": "noise that varies"}.get(family(model))
    how = [
        *[f"by its {_TRANSFORMS.get(model.get('transform', ''))}"] * ("transform" in model),
        *[f"with {noise}"] * bool(noise),
        *[f"weighted by {model.get('row_weights')}"] * ("row_weights" in model),
    ]
    return ", ".join([targets, *how])


def few(names: list[str], most: int, joint: str = ", ") -> str:
    return joint.join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def noise_name(model: Summary) -> str:
    return {"student": "noise scale", "varying": "typical noise sd"}.get(family(model), "noise sd")


def on_its_scale(model: Summary, target: str) -> str:
    """The quantity to which noise is added."""
    return f"{model['transform']} {target}" if "transform" in model else target


def units(model: Summary) -> str:
    """What the table of values is measured in."""
    data = "standardised data" if model["standardize"] else "the data as given"
    if not has_noise(model):
        return f"α refers to {data}."
    sentences = [f"α and β refer to {data}. Noise levels and log evidences are in your units."]
    if "transform" in model:
        sentences = [
            f"α and β refer to {data}, and noise levels to the {_TRANSFORMS[model['transform']]} of the target. Log "
            "evidences are in your units."
        ]
    if family(model) == "varying":
        sentences.append(
            "The typical noise is its geometric mean over the rows. The net scales it, so β alone says little."
        )
    if "row_weights" in model:
        sentences.append(f"The noise is that of a row whose {model['row_weights']} is {model['unit_weight']:.3g}.")
    return " ".join(sentences)


def _likelihood(model: Summary) -> str:
    y = on_its_scale(model, "y")
    match family(model):
        case "categorical" if len(model["classes"]) == 2:
            return f"P({model['classes'][1]}) = 1/(1 + exp(−f(x; w))), against {model['classes'][0]}"
        case "categorical":
            return f"P(class) = softmax f(x; w), over {few(model['classes'], _MOST_CLASSES)}"
        case "student":
            degrees = model["likelihood"].partition(":")[2]
            return f"{y} = f(x; w) + t/√β, with t Student's of {degrees} degrees of freedom, and one β for each"
        case "varying":
            return f"{y} ~ Normal(f(x; w), exp(2 g(x; w))/β), with a second output g and one β for each"
    return f"{y} ~ Normal(f(x; w), 1/β), with one β for each"


def table(model: Summary) -> list[tuple[str, str]]:
    standardised = "standardised to mean 0 and sd 1" if has_noise(model) else "inputs standardised to mean 0 and sd 1"
    weighted = (
        "row_weights" in model and f"each row's precision is β × {model['row_weights']}/{model['unit_weight']:.3g}"
    )
    lines = {
        "Net": f"a {shape(model)} {kind(model)}",
        "Weights and biases": f"w ~ Normal(0, 1/α), with {_GROUPS[model['groups']]}",
        "Targets": _likelihood(model),
        "Row weights": weighted,
        "Hyperprior on α": model["alpha"],
        "Hyperprior on β": model["beta"],
        "Data": standardised if model["standardize"] else "used as given",
    }
    return [(part, text) for part, text in lines.items() if text]


def score_names(model: Summary) -> dict[str, str]:
    if has_noise(model):
        return {"rmse": "RMSE", "log_score": "Log score", "coverage": "95% coverage"}
    return {"accuracy": "Accuracy", "log_score": "Log score", "brier": "Brier score"}
