"""Progress and results in a terminal or a notebook. Users' names are only ever printed as plain `Text`."""

import io
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group, RenderableType
from rich.progress import BarColumn, Progress as Bar, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from hyperprior.inference.plain import Summary
from hyperprior.inference.workers import Progress
from hyperprior.reports import assumptions, criticism, hints, ranking, wording
from hyperprior.reports.advice import next_steps
from hyperprior.reports.effects import coefficient_table
from hyperprior.reports.live import notebook_bar
from hyperprior.reports.model_names import labelled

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
        return _comparison(labelled(summary))
    parts = _model_check(summary) if "model_check" in summary else []
    if reference := summary.get("reference"):
        state = ("certified", STYLES["agrees"]) if reference["certified"] else ("NOT certified", STYLES["differs"])
        parts.append(Text.assemble("Reference ", state, ": ", wording.reference_in_brief(reference)))
        if reference["certified"] and not reference.get("log_evidence", {"certified": True})["certified"]:
            parts.append(Text(wording.log_evidence_status(reference["log_evidence"])))
    elif (search := summary.get("search", {})).get("rugged") and not search["settled"]:
        parts.append(Text(wording.search_status(summary)))
    parts += [Text(f"Note: {note}") for note in wording.cautions(summary)]
    methods = wording.leading(summary)
    for method in [*methods][:1]:  # The table has the others.
        said = [wording.headline(method, summary), *criticism.better_than_reference(summary)]
        parts += [*[Text()] * bool(parts), Text(" ".join(said))]
        if not reference and (hint := hints.in_brief(methods[method])):
            parts.append(Text(hint))
    parts += [Text(), Text("What to do next", "bold"), _bullets(next_steps(summary)), Text()]
    if "coefficients" in summary and summary["job"] != "validate":
        parts += [plain_table(coefficient_table(summary)), Text()]
    parts.append(
        _verdicts(methods) if summary["job"] in ("check", "validate") else plain_table(wording.value_table(summary))
    )
    return Group(*parts)


def _bullets(sentences: Iterable[str]) -> Table:
    grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"))
    for sentence in sentences:
        grid.add_row("  - ", Text(sentence))
    return grid


def _comparison(summary: Summary) -> Group:
    first, *rest = ranking.conclusions(summary)
    return Group(Text(first, "bold"), _bullets(rest), Text(), plain_table(ranking.table(summary)))


def _model_check(summary: Summary) -> list[RenderableType]:
    state = ("FAILS", STYLES["differs"]) if criticism.failed(summary) else ("passes", STYLES["agrees"])
    first = Text.assemble("Model check ", state, ": ", criticism.headline(summary))
    findings, caveats = summary["model_check"]["findings"], " ".join(criticism.caveats(summary))
    if not findings:
        return [first + Text(f" {caveats}".rstrip())]
    return [first, _bullets(map(criticism.told, findings)), *[Text(caveats)] * bool(caveats)]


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
        name, status = wording.METHOD_NAMES[method], wording.calibration_status(method, calibration)
        lines.append(Text.assemble(f"{name} ", state, ". ", status))
    return Group(*lines)


def _verdicts(methods: Summary) -> Table:
    table = bare_table(["", *(wording.METHOD_NAMES[method] for method in methods), "Limit"])
    table.columns[0].no_wrap = table.columns[-1].no_wrap = True
    for name, cells, limit in wording.verdict_rows(methods):
        told = (Text.assemble((verdict, STYLES.get(verdict, "")), " " * bool(verdict), size) for verdict, size in cells)
        table.add_row(name, *told, limit)
    return table


def plain_table(lines: list[list[str]]) -> Table:
    header, *rows = lines
    table = bare_table(header)
    table.show_header = bool(rows)
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def bare_table(header: list[str]) -> Table:
    """A long name is folded, since one that is cut short may look like another."""
    columns = (Column(Text(name), overflow="fold") for name in header)
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
