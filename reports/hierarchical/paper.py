"""What is exported of a PyMC model's run or comparison: its tables and its methods section."""

from collections.abc import Iterator

from hyperprior.inference.plain import Summary
from hyperprior.reports.hierarchical import wording
from hyperprior.reports.paper import methods, tables
from hyperprior.reports.paper.markup import markdown_text as text
from hyperprior.reports.wording import serial, with_error

_METHODS = {
    "evidence": "the evidence approximation [@mackay1992practical], which fixes the hyperparameters at the peak of "
    "their Laplace marginal",
    "exact": "the Gaussian at the peak of the density with the hyperparameters integrated out [@wolpert1993]",
    "averaged": "the Laplace Gaussian, averaged over the hyperparameters",
    "map": "the Gaussian at the joint MAP",
    "advi": "mean-field ADVI [@kucukelbir2017]",
    "yours": "the supplied approximation",
}


def run_tables(summary: Summary) -> tables.Tables:
    certified = summary.get("reference", {}).get("certified", True)
    return tables.flagged(tables.of_diagnosis(summary, _hyperparameters(summary)), certified)


def _hyperparameters(summary: Summary) -> Iterator[Summary]:
    """In their unconstrained coordinates."""
    for name, found in summary.get("reference", {}).get("hyperparameters", {}).items():
        yield {"method": "reference", "quantity": name, "value": found["mean"], "sd": found["sd"], "se": found["se"]}
    for method, found in summary["approximations"].items():
        for name, value in found.get("unconstrained", {}).items():
            yield {"method": method, "quantity": name, "value": value}


def comparison_tables(summary: Summary) -> tables.Tables:
    models = sorted(summary["models"], key=lambda model: model["rank"])
    return {"ranking": tables.frame(map(tables.standing, models))}


def run_methods(summary: Summary) -> str:
    model, reference = summary["model"], summary.get("reference")
    described = [
        f"The model was written in PyMC, as {text('; '.join(model['equations']))}.",
        f"Its hyperparameters were {methods.names(model['hyperparameters']) or 'none'}, and it had "
        f"{model['latent_size']:,} latent values and {sum(model['observed'].values()):,} observed ones.",
    ]
    sampled = methods.sampling(reference, "all free variables", "every coordinate") if reference else []
    return methods.document(summary, [described, sampled, *map(_approximation, summary["approximations"].items())])


def _approximation(entry: tuple[str, Summary]) -> list[str]:
    name, found = entry
    sentences = [f"We {'judged' if name == 'yours' else 'fitted'} {_METHODS[name]}."]
    if "refusal" in found:
        return [*sentences, text(found["refusal"])]
    if found.get("hyperparameters"):
        sentences.append(f"It gave {text(wording.values(found['hyperparameters']))}.")
    if "verdicts" not in found:
        return [*sentences, "It was not checked against MCMC."]
    for verdict, outcome in methods.OUTCOMES.items():
        told = [
            f"{wording.USES[question]} (error {wording.amount(question, own)}; limit {wording.limit(question, own)})"
            for question, own in found["measures"].items()
            if own["verdict"] == verdict
        ]
        sentences += [f"It {outcome} on {serial(told, 'and')}."] if told else []
    return sentences


def comparison_methods(summary: Summary) -> str:
    sentences = [f"We compared {len(summary['models'])} PyMC models of the same data by their evidence [@kass1995]."]
    for model in summary["models"]:
        evidence = model["log_evidence"]
        value = with_error(evidence["value"], evidence["se"]) if summary["checked"] else f"{evidence['value']:.2f}"
        sentences.append(f"Model {text(model['name'])} had a log evidence of {value} nats.")
    return methods.document(summary, [sentences, list(map(text, wording.conclusions(summary)))])
