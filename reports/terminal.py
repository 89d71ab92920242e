"""Progress and results in a terminal or a notebook. Users' names are only ever printed as plain `Text`."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar
from rich.table import Table
from rich.text import Text

from hyperprior.inference.workers import Progress
from hyperprior.models.problem import Problem
from hyperprior.reports import wording
from hyperprior.reports.advice import advice

_STYLES = {"agrees": "bold green", "differs": "bold red", "undecided": "bold yellow"}


def understood(problem: Problem, columns: list[str], rows_dropped: int) -> str:
    network = problem.network
    shown = ", ".join(network.inputs[:12]) + (", …" if len(network.inputs) > 12 else "")
    constant = [name for name in columns if name not in network.inputs]
    return (
        f"{len(problem.y):,} rows"
        + (f" ({rows_dropped:,} more dropped for missing values)" if rows_dropped else "")
        + f"; {shown} → {', '.join(network.targets)}; a {network} net with {network.n_weights:,} weights."
        + (f" Left out as constant: {', '.join(constant)}." if constant else "")
    )


@contextmanager
def progress_display(headline: str, wanted: bool | None) -> Iterator[Progress]:
    """Show progress on standard error: a bar in a terminal, a line a stage in a log. None means terminals only."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    live = console.is_terminal or console.is_jupyter
    if not (live if wanted is None else wanted):
        yield lambda stage, fraction: None
        return
    console.print(Text(headline))
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Bar(*columns, console=console, transient=True, disable=not live) as bar:
        task, current = bar.add_task("", total=None), ""

        def update(stage: str, fraction: float | None) -> None:
            nonlocal task, current
            if stage != current:
                bar.remove_task(task)
                task, current = bar.add_task(stage, total=None if fraction is None else 1.0), stage
                if not live:
                    console.print(stage)
            if fraction is not None:
                bar.update(task, completed=fraction)

        yield update


def show(summary: dict[str, Any]) -> None:
    Console().print(_result(summary))


def as_text(summary: dict[str, Any]) -> str:
    return _recorded(summary).export_text().rstrip()


def as_html(summary: dict[str, Any]) -> str:
    return _recorded(summary).export_html(inline_styles=True, code_format="<pre>{code}</pre>")


def _recorded(summary: dict[str, Any]) -> Console:
    console = Console(file=io.StringIO(), record=True, width=100, force_jupyter=False)
    console.print(_result(summary))
    return console


def _result(summary: dict[str, Any]) -> Group:
    if summary["job"] == "calibrate":
        return _calibration(summary["calibration"])
    parts: list[RenderableType] = []
    if reference := summary.get("reference"):
        state = ("certified", _STYLES["agrees"]) if reference["certified"] else ("NOT certified", _STYLES["differs"])
        parts.append(Text.assemble("Reference ", state, ": ", wording.reference_status(reference)))
        parts += [Text(f"  - {reason}") for reason in reference["reasons"]]
        if "log_evidence" in reference:
            parts.append(Text(wording.log_evidence_status(reference["log_evidence"])))
    parts += [Text(f"Note: {note}") for note in wording.cautions(summary)]
    for method in wording.leading(summary):
        parts.append(Text(" ".join([wording.headline(method, summary), *advice(method, summary)])))
    for method, found in wording.contenders(summary).items():
        sound = [question for question, verdict in found["verdicts"].items() if verdict == "agrees"]
        parts.append(Text(f"{wording.METHOD_NAMES[method]} ({method}) agrees on: {', '.join(sound) or 'nothing'}."))
    parts.append(_verdicts(summary) if summary["job"] in ("check", "validate") else _values(summary))
    return Group(*parts)


def _calibration(calibration: dict[str, Any]) -> Group:
    lines = []
    for method, found in calibration["methods"].items():
        state = ("passes", _STYLES["agrees"]) if found["passes"] else ("fails", _STYLES["differs"])
        lines.append(Text.assemble(f"{method} ", state, ". ", wording.calibration_status(method, calibration)))
    return Group(*lines)


def _verdicts(summary: dict[str, Any]) -> Table:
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
            size = f" {wording.amount(question, measure, unit=False)}" if measure else ""
            cells.append(Text.assemble((verdict, _STYLES.get(verdict, "")), size))
            limit = wording.limit(question, measure) if measure else limit
        if any(cells):
            table.add_row(name, *cells, limit)
    return table


def _values(summary: dict[str, Any]) -> Table:
    header, *rows = wording.value_table(summary)
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, show_header=bool(rows))
    for row in rows:
        table.add_row(*map(Text, row))
    return table
