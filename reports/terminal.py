"""Progress and results in a terminal or a notebook. Users' names are only ever printed as plain `Text`."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group, RenderableType
from rich.progress import BarColumn, Progress as Bar, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from hyperprior.inference.plain import Summary
from hyperprior.inference.workers import Progress
from hyperprior.reports import assumptions, criticism, ranking, wording
from hyperprior.reports.advice import advice
from hyperprior.reports.effects import coefficient_table
from hyperprior.reports.live import notebook_bar

STYLES = {"agrees": "bold green", "differs": "bold red", "undecided": "bold yellow"}


def understood(summary: Summary, net: bool = True) -> str:
    model, dropped = summary["model"], summary["rows_dropped"]
    inputs = [
        f"{name} ({'/'.join(model['categories'][name])})" if name in model["categories"] else name
        for name in model["used"]
    ]
    lines = [
        f"Rows: {summary['rows_used']:,}" + (f" ({dropped:,} more dropped for missing values)" if dropped else ""),
        *([f"Other lines: {wording.other_lines(summary)}"] if set(summary.get("lines", ())) - {"header"} else []),
        f"Inputs: {assumptions.few(inputs, 30)}",
        f"Targets: {assumptions.predicted(model) if net else ', '.join(model['targets'])}",
        *([f"Left out: {wording.left_out(model)}"] if model["left_out"] else []),
        *([f"Weights: {model['weights']:,} in a {assumptions.shape(model)} {assumptions.kind(model)}"] if net else []),
    ]
    return "\n".join(lines)


@contextmanager
def progress_display(headline: str, wanted: bool | None) -> Iterator[Progress]:
    """Show progress on standard error: a bar in a terminal, a line a stage in a log. None spares logs."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    live = console.is_terminal and not console.is_jupyter
    if not (live or console.is_jupyter if wanted is None else wanted):
        yield lambda stage, fraction: None
        return
    if console.is_jupyter:
        with notebook_bar(headline) as show:
            yield show
        return
    if headline:
        console.print(Text(headline))
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Bar(*columns, console=console, transient=True, disable=not live) as bar:
        task, current = bar.add_task("", total=None), ""
        lock = threading.Lock()  # Every worker reports.

        def update(stage: str, fraction: float | None) -> None:
            with lock:
                advance(stage, fraction)

        def advance(stage: str, fraction: float | None) -> None:
            nonlocal task, current
            if stage != current:
                if not live and stage.split(":")[0] != current.split(":")[0]:
                    console.print(stage.split(":")[0])
                bar.remove_task(task)
                task, current = bar.add_task(stage, total=None if fraction is None else 1.0), stage
            if fraction is not None:
                bar.update(task, completed=fraction)

        yield update


def show(summary: Summary) -> None:
    Console().print(_result(summary))


def as_text(summary: Summary) -> str:
    return _recorded(summary).export_text().rstrip()


def as_html(summary: Summary) -> str:
    return _recorded(summary).export_html(inline_styles=True, code_format="<pre>{code}</pre>")


def _recorded(summary: Summary) -> Console:
    console = Console(file=io.StringIO(), record=True, width=100, force_jupyter=False)
    console.print(_result(summary))
    return console


def _result(summary: Summary) -> Group:
    return Group(*(Text(f"Note: {note}") for note in summary.get("notes", ())), _findings(summary))


def _findings(summary: Summary) -> Group:
    if summary.get("kind") == "pymc":
        from hyperprior.reports.hierarchical.terminal import findings  # It imports this file.

        return findings(summary)
    if summary["job"] == "calibrate":
        return _calibration(summary["calibration"])
    if summary["job"] == "study":
        return _study(summary)
    if summary["job"] == "compare":
        return Group(Text(" ".join(ranking.conclusions(summary))), plain_table(ranking.table(summary)))
    parts = _model_check(summary) if "model_check" in summary else []
    if reference := summary.get("reference"):
        state = ("certified", STYLES["agrees"]) if reference["certified"] else ("NOT certified", STYLES["differs"])
        parts.append(Text.assemble("Reference ", state, ": ", wording.reference_status(reference)))
        parts += [Text(f"  - {reason}") for reason in reference["reasons"]]
        if "log_evidence" in reference:
            parts.append(Text(wording.log_evidence_status(reference["log_evidence"])))
    if summary.get("search", {}).get("rugged"):
        parts.append(Text(wording.search_status(summary)))
    parts += [Text(f"Note: {note}") for note in wording.cautions(summary)]
    for method in wording.leading(summary):
        more = [*criticism.better_than_reference(summary), *advice(method, summary)]
        parts.append(Text(" ".join([wording.headline(method, summary), *more])))
        if not reference and (hints := wording.outlook(summary["approximations"][method])):
            parts += [Text(wording.OUTLOOK), *(Text(f"  - {hint}") for hint in hints)]
    for method, found in wording.contenders(summary).items() if reference and reference["certified"] else ():
        sound = [question for question, verdict in found["verdicts"].items() if verdict == "agrees"]
        name = wording.method_name(method, summary["model"])
        parts.append(Text(f"{name} ({method}) agrees on: {', '.join(sound) or 'nothing'}."))
    if "coefficients" in summary and summary["job"] != "validate":
        parts.append(plain_table(coefficient_table(summary)))
    parts.append(
        _verdicts(summary) if summary["job"] in ("check", "validate") else plain_table(wording.value_table(summary))
    )
    return Group(*parts)


def _model_check(summary: Summary) -> list[RenderableType]:
    state = ("FAILS", STYLES["differs"]) if criticism.failed(summary) else ("passes", STYLES["agrees"])
    first = Text.assemble("Model check ", state, ": ", criticism.headline(summary))
    findings = [Text(f"  - {criticism.told(finding)}") for finding in summary["model_check"]["findings"]]
    caveats = " ".join(criticism.caveats(summary))
    if not findings:
        return [first + Text(f" {caveats}".rstrip())]
    return [first, *findings, *[Text(caveats)] * bool(caveats)]


def _study(summary: Summary) -> Group:
    claims = [
        Text.assemble(
            (found["verdict"].capitalize(), STYLES[wording.CLAIM_STYLES[found["verdict"]]]),
            f": {found['claim']}\n{found['result']}\n",
        )
        for found in summary["claims"]
    ]
    return Group(Text(summary["title"] + "\n", "bold"), *claims, Text(summary["conclusion"]))


def _calibration(calibration: Summary) -> Group:
    lines = []
    for method, found in calibration["methods"].items():
        state = ("passes", STYLES["agrees"]) if found["passes"] else ("fails", STYLES["differs"])
        lines.append(Text.assemble(f"{method} ", state, ". ", wording.calibration_status(method, calibration)))
    return Group(*lines)


def _verdicts(summary: Summary) -> Table:
    methods = wording.leading(summary)
    table = Table(
        "",
        *methods,
        "Limit",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )
    for question, name in wording.QUESTION_NAMES.items():
        cells, limit = [], ""
        for found in methods.values():
            verdict, measure = found["verdicts"].get(question, ""), found["measures"].get(question)
            size = f" {wording.span(question, measure)}" if measure else ""
            cells.append(Text.assemble((verdict, STYLES.get(verdict, "")), size))
            limit = wording.limit(question, measure) if measure else limit
        if any(cells):
            table.add_row(name, *cells, limit)
    return table


def plain_table(lines: list[list[str]]) -> Table:
    header, *rows = lines
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, show_header=bool(rows))
    for row in rows:
        table.add_row(*map(Text, row))
    return table
