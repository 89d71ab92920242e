"""Effects and coefficients in words, for the report, the terminal and a notebook."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from hyperprior.inference.plain import Summary
from hyperprior.reports.assumptions import on_its_scale

MOST_INPUTS = 48  # With more, the report leaves the effects to `export`.
_MOST_LINES = 40


def table(lines: Sequence[Mapping[str, Any]], heading: str) -> list[list[str]]:
    """Lines of `input`, `target`, perhaps `class`, and the statistics, under a header row."""
    label = "class" if "class" in lines[0] else "target"
    labels = list(dict.fromkeys(line[label] for line in lines))
    if label == "class" and len(labels) == 2:  # The one's probability gains what the other's loses.
        lines = [line for line in lines if line[label] == labels[1]]
    named = [label] * (label == "class" or len(labels) > 1)
    rows = [[line["input"], *(line[key] for key in named), *_numbers(line)] for line in lines]
    return [["Input", *map(str.capitalize, named), heading, "sd", "95% interval"], *rows]


def coefficient_table(summary: Summary) -> list[list[str]]:
    model, lines = summary["model"], summary["coefficients"]
    scale = "logit" if "classes" in model else on_its_scale(model, "scale") if "transform" in model else ""
    if len(model.get("classes", ())) == 2:
        scale += f" of {model['classes'][1]}"
    rows = table(lines[:_MOST_LINES], f"Coefficient ({scale})" if scale else "Coefficient")
    if len(lines) > _MOST_LINES:
        rows.append([f"and {len(lines) - _MOST_LINES:,} more in the summary", *[""] * (len(rows[0]) - 1)])
    return rows


def _numbers(line: Mapping[str, Any]) -> list[str]:
    """Each to the second digit of the sd, and to six digits at most."""
    values = [line[key] for key in ("mean", "sd", "lower", "upper")]
    if not all(value is not None and math.isfinite(value) for value in values):
        return ["unknown", "", ""]
    step = max(line["sd"], 1e-4 * abs(line["mean"]))
    places = 1 - math.floor(math.log10(step)) if step else 0
    mean, sd, lower, upper = (
        f"{round(value, places):z.{max(places, 0)}f}" if abs(places) < 8 else f"{value:.4g}" for value in values
    )
    return [mean, sd if float(sd) else f"{line['sd']:.1g}", f"{lower} to {upper}"]
