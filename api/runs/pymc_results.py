"""What a job on a PyMC model returns. Its tree holds all that the report needs, so it opens without the model."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd
import xarray as xr

from hyperprior.inference.hierarchical.outcomes import KINDS, Outcomes
from hyperprior.inference.plain import Summary, plain
from hyperprior.models.errors import InputError
from hyperprior.reports.hierarchical import paper, wording
from hyperprior.runs import storage
from hyperprior.runs.derived import SAMPLE
from hyperprior.runs.export import Exportable
from hyperprior.runs.prediction import UNCERTIFIED
from hyperprior.runs.saved import Saved, SummaryOnly

if TYPE_CHECKING:
    from hyperprior.inference.hierarchical.diagnosis import Diagnosis
    from hyperprior.models.pymc.translation import Translation
    from hyperprior.reports.figures.style import Picture

_JUDGED = "judged"
_KEPT_DRAWS = 1000  # Of an approximation.


class ModelResult(Saved, Exportable):
    """A finished run of a PyMC model. Printing it shows the verdicts. `idata` is the run for ArviZ and PyMC."""

    def __init__(self, idata: xr.DataTree, model: "Translation | None" = None) -> None:
        self.idata, self._model, self._summary = idata, model, json.loads(idata.attrs["summary"])

    @property
    def summary(self) -> Summary:
        return self._summary

    @property
    def approximations(self) -> dict[str, xr.Dataset]:
        """Draws from each fitted method, under the model's own names."""
        return {name: self.idata[name].to_dataset() for name in self.summary["approximations"] if name in self.idata}

    def predict(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "A run of a PyMC model does not hold the model. Predict with `pm.set_data` and "
            "`pm.sample_posterior_predictive(result.idata)`."
        )

    def _outcomes(self) -> dict[str, Outcomes]:
        def restored(node: Any) -> Outcomes:
            kinds = [node[kind].data_vars.values() if kind in node else () for kind in KINDS]
            return Outcomes(*({each.attrs["name"]: each.values for each in kind} for kind in kinds))

        return {name: restored(node) for name, node in self.idata[_JUDGED].children.items()}

    def _write_numbers(self, folder: Path) -> None:
        storage.write_run(folder, self.idata, self.summary)

    def _render(self) -> str:
        from hyperprior.reports.hierarchical.page import render

        return render(self.summary, self._outcomes())

    @property
    def _doubt(self) -> str | None:
        return None if self.summary.get("reference", {}).get("certified", True) else UNCERTIFIED

    def _draw(self) -> "list[Picture]":
        from hyperprior.reports.hierarchical.page import draw

        return [picture for pictures in draw(self._outcomes()).values() for picture in pictures]

    def _tabulate(self) -> dict[str, pd.DataFrame]:
        return paper.run_tables(self.summary)

    def _texts(self) -> dict[str, str]:
        return {"methods.md": paper.run_methods(self.summary)}

    def _method_name(self, method: str) -> str:
        return wording.METHOD_NAMES[method]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": None}


class ModelComparison(SummaryOnly, Exportable):
    """Several PyMC models of the same data, ranked. `results` holds each one's own run, in the order given."""

    def __init__(self, summary: Summary, results: list[ModelResult]) -> None:
        super().__init__(summary)
        self.results = results

    def _write_numbers(self, folder: Path) -> None:
        for number, result in enumerate(self.results, start=1):
            result._write_numbers(storage.model_folder(folder, number))
        super()._write_numbers(folder)

    def _render(self) -> str:
        from hyperprior.reports.hierarchical.page import render_comparison

        return render_comparison(self.summary)

    @property
    def _doubt(self) -> str | None:
        sure = not self.summary["checked"] or all(each["log_evidence"]["certified"] for each in self.summary["models"])
        return None if sure else "Some evidences are not certified, so the ranking may be wrong."

    def _draw(self) -> "list[Picture]":
        return []

    def _tabulate(self) -> dict[str, pd.DataFrame]:
        return paper.comparison_tables(self.summary)

    def _texts(self) -> dict[str, str]:
        return {"methods.md": paper.comparison_methods(self.summary)}


def judged_groups(method: str, outcomes: Outcomes) -> dict[str, xr.Dataset]:
    """Arrays go by number, since a user's names need not suit netCDF."""
    kept = outcomes if method == "reference" else outcomes.each(lambda values: values[:, :_KEPT_DRAWS])
    return {f"{_JUDGED}/{method}": xr.Dataset()} | {
        f"{_JUDGED}/{method}/{kind}": xr.Dataset(
            {
                f"values_{number}": ((*SAMPLE, f"entry_{number}"), values, {"name": name})
                for number, (name, values) in enumerate(arrays.items())
            }
        )
        for kind in KINDS
        if (arrays := getattr(kept, kind))
    }


def with_summary(groups: dict[str, xr.Dataset], summary: Summary) -> xr.DataTree:
    return xr.DataTree.from_dict(groups | {"/": xr.Dataset(attrs={"summary": json.dumps(summary)})})


def tree_of(found: "Diagnosis") -> xr.DataTree:
    model, groups = found.model, {_JUDGED: xr.Dataset()}
    for name, values in found.variables.items():
        most = None if name == "reference" else _KEPT_DRAWS
        arrays = {key: each[:, :most] for key, each in values.variables.items()}
        groups["posterior" if name == "reference" else name] = _labelled(arrays, SAMPLE, model.model)
        groups |= judged_groups(name, found.outcomes[name])
    if found.draws and found.record.reference:
        groups["sample_stats"] = _labelled(found.draws.statistics, SAMPLE, None)
        if not found.record.reference.certified:
            groups["posterior"].attrs["warning"] = UNCERTIFIED
    for name, arrays in (("observed_data", model.observed), ("constant_data", model.constants)):
        if arrays:
            groups[name] = _labelled(arrays, (), model.model)
    return with_summary(groups, plain(found.record))


def _labelled(arrays: dict[str, Any], leading: tuple[str, ...], model: Any) -> xr.Dataset:
    """With the model's own dims and coords, and ArviZ's names for axes that have none."""
    variables, coords = {}, {}
    for name, values in arrays.items():
        given = list(model.named_vars_to_dims.get(name, ())) if model else []
        own = [
            _name(dim or f"{name}_dim_{i}")
            for i, dim in enumerate((given + [None] * values.ndim)[: values.ndim - len(leading)])
        ]
        variables[_name(name)] = (*leading, *own), values
        for dim, original, length in zip(
            (*leading, *own), (*[None] * len(leading), *given, *[None] * len(own)), values.shape, strict=False
        ):
            labels = model.coords.get(original) if original else None
            coords[dim] = _storable(labels) if labels is not None and len(labels) == length else np.arange(length)
    return xr.Dataset(variables, coords)


def _name(name: str) -> str:
    return name.replace("/", "\N{DIVISION SLASH}")


def _storable(labels: tuple[Any, ...]) -> Any:
    index = pd.Index(list(labels), tupleize_cols=False)
    plain_kind = isinstance(index.dtype, np.dtype) and index.dtype.kind in "biufM"
    return index.to_numpy() if plain_kind else np.array([str(label) for label in labels])
