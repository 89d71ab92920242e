"""What the models of a comparison are called. Each name has the net, and whatever else differs between them."""

from collections.abc import Callable, Sequence

from hyperprior.inference.plain import Summary
from hyperprior.reports import assumptions


def identifiers(models: Sequence[Summary]) -> list[str]:
    """The summary's `name`s. Scripts rely on these, so they are spelt as the options are and never reworded."""
    return [f"{number}: {text}" for number, text in enumerate(_told_apart(models, _as_options), start=1)]


def labelled(summary: Summary) -> Summary:
    """The comparison with names for people. A model's number is that of its folder."""
    models = summary["models"]
    described = zip(models, _told_apart(models, lambda model: _in_words(model, models)), strict=True)
    return summary | {
        "models": [
            model | {"name": f"{text} (#{number})", "number": number}
            for number, (model, text) in enumerate(described, start=1)
        ]
    }


def _told_apart(models: Sequence[Summary], describe: Callable[[Summary], list[str]]) -> list[str]:
    parts = [describe(model) for model in models]
    kept = [at for at, each in enumerate(zip(*parts, strict=True)) if not at or len(set(each)) > 1]
    return [", ".join(part[at] for at in kept) for part in parts]


def _as_options(model: Summary) -> list[str]:
    return [
        "hidden " + ",".join(map(str, model["hidden"])) if model["hidden"] else "linear",
        model.get("activation") or "tanh",
        model.get("likelihood") or "gaussian",
        f"{model['transform']} of the target" if model.get("transform") else "no transform",
        *_priors(model),
        "inputs " + ",".join(model["used"]),
    ]


def _in_words(model: Summary, models: Sequence[Summary]) -> list[str]:
    size = "+".join(map(str, model["hidden"])) + "-unit " if model["hidden"] else ""
    degrees = str(model.get("likelihood")).partition(":")[2]
    noise = {"student": f"Student noise (ν = {degrees})", "varying": "varying noise"}
    every = dict.fromkeys(name for each in models for name in each["used"])
    used, lacking = list(model["used"]), [name for name in every if name not in model["used"]]
    inputs = f"without {' or '.join(lacking)}" if len(lacking) < len(used) else f"only {' and '.join(used)}"
    return [
        size + assumptions.kind(model),
        noise.get(assumptions.family(model), "Gaussian noise"),
        assumptions.on_its_scale(model, "target") if "transform" in model else "no transform",
        *_priors(model),
        inputs if lacking else "all inputs",
    ]


def _priors(model: Summary) -> list[str]:
    groups = {"single": "one α", "layer": "α by layer", "ard": "ARD"}[model["groups"]]
    return [groups, f"α {model['alpha']}", f"β {model['beta']}"]
