"""A PyMC model's result in a terminal or a notebook."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from hyperprior.inference.plain import Summary
from hyperprior.reports.hierarchical import wording
from hyperprior.reports.terminal import STYLES, bare_table, plain_table
from hyperprior.reports.wording import log_evidence_status, reference_status


def findings(summary: Summary) -> Group:
    if summary["job"] == "compare":
        return Group(Text(" ".join(wording.conclusions(summary))), plain_table(wording.ranking_table(summary)))
    parts: list[RenderableType] = [Text(line) for line in wording.understood(summary)]
    if reference := summary.get("reference"):
        state = ("certified", STYLES["agrees"]) if reference["certified"] else ("NOT certified", STYLES["differs"])
        parts.append(Text.assemble("Reference ", state, ": ", reference_status(reference)))
        parts += [Text(f"  - {reason}") for reason in reference["reasons"]]
        if "log_evidence" in reference:
            parts.append(Text(log_evidence_status(reference["log_evidence"])))
    parts += [Text(f"Note: {note}") for note in wording.cautions(summary)]
    for method, found in wording.leading(summary).items():
        parts.append(Text(" ".join([wording.headline(method, summary), *wording.advice(method, summary)])))
        if found.get("hyperparameters"):
            parts.append(Text(f"It takes {wording.values(found['hyperparameters'])}."))
    parts.append(Text())
    parts.append(_verdicts(summary) if wording.questions(summary) else plain_table(wording.value_table(summary)))
    return Group(*parts)


def _verdicts(summary: Summary) -> Table:
    questions, limits = wording.questions(summary), dict[str, str]()
    table = bare_table(["", *wording.question_names(questions)])
    for method, found in summary["approximations"].items():
        cells = []
        for question in questions:
            verdict, measure = found["verdicts"].get(question, ""), found["measures"].get(question)
            size = f"\n{wording.amount(question, measure, unit=False)}" if measure else "\nno answer" * bool(verdict)
            cells.append(Text.assemble((verdict, STYLES.get(verdict, "")), size))
            limits |= {question: wording.limit(question, measure)} if measure else {}
        table.add_row(wording.METHOD_NAMES[method], *cells)
    table.add_row("Limit", *(limits.get(question, "") for question in questions))
    return table
