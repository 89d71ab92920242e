"""What a `fit`'s signs, which need no MCMC, suggest."""

from hyperprior.inference.plain import Summary
from hyperprior.reports.vocabulary import QUESTION_NAMES, USES, serial

_USUALLY = 2 / 3
_SIGNS = {
    "gamma_per_weight": "The share of the weights that the data determine (γ/N)",
    "gamma_per_row": "Well-determined weights for each row (γ/m)",
    "restart_gap": "How far the restarts disagree",
    "hessian_gap": "How far the net is from linear (the Hessian's gap)",
    "hessian_sign_test": "How much fixing α and β changes the curvature (Wolpert's sign test)",
}


def in_brief(found: Summary) -> str:
    """A record is "usual" only if every sign for that question points the same way."""
    shares: dict[str, list[float]] = {}
    for line in found.get("outlook", []):
        shares.setdefault(line["question"], []).append(line["agreed"] / line["among"])
    records: dict[str, list[str]] = {"usually right": [], "hit or miss": [], "usually wrong": []}
    for question, each in shares.items():
        right, wrong = min(each) >= _USUALLY, max(each) <= 1 - _USUALLY
        records["usually right" if right else "usually wrong" if wrong else "hit or miss"].append(USES[question])
    clauses = [f"{record} for {serial(uses, 'and')}" for record, uses in records.items() if uses]
    return f"Hints, not verdicts: on small test nets with fits like this one, it was {'; '.join(clauses)}." * bool(
        shares
    )


def table(found: Summary) -> list[list[str]]:
    rows = [
        [
            QUESTION_NAMES[line["question"]],
            _SIGNS[line["sign"]],
            f"{line['value']:.2g}",
            f"{line['side'].capitalize()} {line['cut']:.2g}, it agreed on {line['agreed']} of {line['among']}",
        ]
        for line in found["outlook"]
    ]
    return [["Question", "Sign", "Here", "On the test nets"], *rows]
