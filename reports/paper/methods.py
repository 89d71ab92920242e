"""A methods section with a run's own numbers, in Markdown with Pandoc's citations, and the works that it cites."""

import re
from importlib.resources import files

from hyperprior.inference.plain import Summary
from hyperprior.reports import assumptions, ranking, wording
from hyperprior.reports.paper.markup import markdown_text as text
from hyperprior.reports.wording import with_error

_SAMPLERS = {
    "nutpie": "nutpie's No-U-Turn sampler, a form of Hamiltonian Monte Carlo [@neal1996]",
    "regions": "Hamiltonian Monte Carlo [@neal1996] within separate regions, weighed by bridge sampling [@meng1996]",
    "tempering": "Hamiltonian Monte Carlo [@neal1996] with parallel tempering",
}
_METHODS = {
    "evidence": "MacKay's evidence approximation [@mackay1992practical]",
    "exact": "the Gaussian at the best interior mode of Wolpert's closed form [@wolpert1993]",
    "averaged": "MacKay's Gaussian, averaged over the precisions",
    "mixture": "a mixture of MacKay's Gaussians from different restarts, weighted by their evidence",
    "advi": "mean-field ADVI [@kucukelbir2017]",
    "yours": "the supplied approximation",
}
_MEASURES = {
    "hyperparameters": "the log precisions",
    "predictions": "predictions among the data",
    "error_bars": "error bars",
    "extrapolation": "extrapolation",
    "log_evidence": "the log evidence",
}
OUTCOMES = {
    "agrees": "agreed with the reference",
    "differs": "differed from the reference",
    "undecided": "was undecided",
}
_MOST_NAMES = 30
_INVARIANTS = "quantities that do not depend on the labels of hidden units"


def of_run(summary: Summary) -> str:
    paragraphs = [
        [*_data(summary), *_model(summary["model"])],
        sampling(summary["reference"], "the weights and precisions", _INVARIANTS) if "reference" in summary else [],
        _model_check(summary["model_check"]) if "model_check" in summary else [],
        *(_approximation(name, summary) for name in summary["approximations"]),
        _effects(summary),
    ]
    return document(summary, paragraphs)


def of_comparison(summary: Summary) -> str:
    models = summary["models"]
    opening = [
        f"We compared {len(models)} Bayesian models of {names(summary['targets'])} on the same "
        f"{summary['rows_used']:,} rows, by their evidence [@kass1995], under prior probabilities of "
        f"{wording.numbers(model['prior'] for model in models)}.",
        "Each posterior was sampled by Hamiltonian Monte Carlo [@neal1996], and its log evidence estimated by Monte "
        "Carlo. Leave-one-out scores use Pareto-smoothed importance sampling [@vehtari2017]."
        if summary["checked"]
        else "The evidences are Laplace's approximations [@mackay1992practical], and were not checked against MCMC.",
    ]
    described = []
    for model in models:
        evidence = model["log_evidence"]
        value = with_error(evidence["value"], evidence["se"]) if evidence["se"] else f"{evidence['value']:.2f}"
        doubt = ", which is **not certified**," * (summary["checked"] and not evidence["certified"])
        found = f"Its log evidence was {value} nats{doubt} and its probability {text(ranking.probability(model))}."
        described.append([f"**The {text(model['name'])}.**", *_model(model), found])
    conclusions = [text(each).split(" Run without")[0] for each in ranking.conclusions(summary)]
    return document(summary, [opening, *described, conclusions])


def bibliography(methods: str, summary: Summary) -> str:
    """The entries that `methods` cites."""
    known = files("hyperprior.reports.paper").joinpath("references.bib").read_text("utf-8").strip().split("\n\n")
    cited = set(re.findall(r"(?<!\\)@(\w+)", methods))
    entries = [entry for entry in known if entry.partition("{")[2].partition(",")[0] in cited]
    return "\n\n".join(entries).replace("VERSION", summary["versions"]["hyperprior"]) + "\n"


def document(summary: Summary, paragraphs: list[list[str]]) -> str:
    software = (
        f"The analysis used Hyperprior {summary['versions']['hyperprior']} [@hyperprior] with seed {summary['seed']}."
    )
    if "reference" in summary or summary.get("checked"):
        software += " Each ± is one Monte Carlo standard error."
    parts = ["# Methods", *(" ".join(sentences) for sentences in paragraphs if sentences), software]
    if notes := summary.get("notes"):
        parts += ["## Notes on the data and the run", "\n".join(f"- {text(note)}" for note in notes)]
    parts += ["## To repeat it", "\n".join(f"    {line}" for line in summary["command"].splitlines())]
    return "\n\n".join(parts) + "\n"


def names(given: list[str]) -> str:
    return text(assumptions.few(list(given), _MOST_NAMES))


def _data(summary: Summary) -> list[str]:
    dropped = summary["rows_dropped"]
    return [
        f"We modelled {names(summary['model']['targets'])} on {summary['rows_used']:,} rows"
        + (f", after dropping {dropped:,} with missing values." if dropped else ".")
    ]


def _model(model: Summary) -> list[str]:
    lines = {part: text(said) for part, said in assumptions.table(model)}
    priors = f"The hyperprior on α was {_hyperprior(model['alpha'])}"
    return [
        f"The model was {lines['Net']} with {model['weights']:,} weights and biases.",
        f"Its inputs were {names(model['used'])}.",
        f"The likelihood was {lines['Targets'].replace('for each', 'for each target')}"
        + (f"; {lines['Row weights']}." if "Row weights" in lines else "."),
        f"The prior was {lines['Weights and biases']}.",
        priors + (f", and that on β was {_hyperprior(model['beta'])}." if model["beta"] else "."),
        f"{'Inputs' if 'classes' in model else 'Inputs and targets'} were standardised to mean 0 and sd 1."
        if model["standardize"]
        else "The data were not standardised.",
    ]


def _hyperprior(spelling: str) -> str:
    kind, _, numbers = spelling.partition(":")
    words = {
        "gamma": "a gamma distribution of shape {} and rate {}",
        "loguniform": "log-uniform from {} to {}",
        "uniformsd": "uniform in the corresponding sd from {} to {}",
        "flat": "flat up to {}" if numbers else "flat and improper",
        "fixed": "a point mass at {}",
    }
    return words[kind].format(*numbers.split(","))


def sampling(reference: Summary, sampled: str, checked: str) -> list[str]:
    def number(key: str, form: str) -> str:
        return "undefined" if reference[key] is None else format(reference[key], form)

    sampler = _SAMPLERS.get(reference["sampler"], "Hamiltonian Monte Carlo [@neal1996]")
    sentences = [
        f"The posterior of {sampled} was sampled by {sampler}, keeping {reference['chains']} chains "
        f"of {reference['draws']:,} draws.",
        f"Over {checked}, the largest R-hat was "
        f"{number('r_hat', '.3f')}, and the smallest bulk and tail effective sample sizes were "
        f"{number('ess_bulk', ',.0f')} and {number('ess_tail', ',.0f')} [@vehtari2021].",
        f"Divergent transitions numbered {reference['divergences']:,}.",
    ]
    if reference["certified"]:
        sentences.append("This reference was certified: it met all of Hyperprior's criteria of convergence.")
    else:
        sentences.append("**This reference is not certified, so every number that rests on it may be wrong.**")
        sentences += map(text, reference["reasons"])
    if evidence := reference.get("log_evidence"):
        doubt = "" if evidence["certified"] else ", which is **not certified**"
        sentences.append(f"The log evidence was {with_error(evidence['value'], evidence['se'])} nats{doubt}.")
    return sentences


def _model_check(check: Summary) -> list[str]:
    opening = "The model was checked against its leave-one-out predictions [@vehtari2017]"
    if not check["findings"]:
        return [f"{opening}, and no fault was found."]
    return [f"{opening}, and **failed**.", *(text(finding["sentence"]) for finding in check["findings"])]


def _approximation(name: str, summary: Summary) -> list[str]:
    found, model = summary["approximations"][name], summary["model"]
    sentences = [f"We {'judged' if name == 'yours' else 'fitted'} {_METHODS[name]}."]
    if "gamma" in found:
        if "classes" in model:
            sentences.append("Its class probabilities were moderated [@mackay1992classification].")
        sentences.append(
            f"The best fit had γ = {found['gamma']:.1f} well-determined weights"
            + (
                f" and a Laplace log evidence of {found['log_evidence']['value']:.2f} nats."
                if found["log_evidence"]
                else "."
            )
        )
    if values := [
        f"{label}{f' ({text(key)})' * (len(found[part]) > 1)} = {value:.3g}"
        for part, label in (("alpha", "α"), ("beta", "β"))
        for key, value in found.get(part, {}).items()
    ]:
        sentences.append(f"It gave {assumptions.few(values, _MOST_NAMES)}.")
    if found.get("converged") is False:
        sentences.append("The procedure did not converge, and its last iterate was used.")
    if "refusal" in found:
        return [*sentences, text(found["refusal"])]
    if "verdicts" not in found:
        return [*sentences, "It was not checked against MCMC."]
    for verdict, outcome in OUTCOMES.items():
        if questions := [question for question, given in found["verdicts"].items() if given == verdict]:
            told = [_measured(question, found["measures"].get(question)) for question in questions]
            sentences.append(f"It {outcome} on {wording.serial(told, 'and')}.")
    return sentences


def _measured(question: str, measure: Summary | None) -> str:
    if not measure or measure["value"] is None:
        return _MEASURES[question]
    return f"{_MEASURES[question]} (error {wording.span(question, measure)}; limit {wording.limit(question, measure)})"


def _effects(summary: Summary) -> list[str]:
    if "reference" not in summary and all("refusal" in found for found in summary["approximations"].values()):
        return []
    source = "the reference" if "reference" in summary else "the first of these"
    source = source if "reference" in summary or len(summary["approximations"]) > 1 else "that approximation"
    return [
        "The effect of an input is the slope of the expected outcome along it, averaged over the training rows, or a "
        "category's difference from the first. Curves show partial dependence [@friedman2001]. Both come from "
        f"{source}, with central 95% posterior intervals. They describe the fit, and need not be causal."
    ]
