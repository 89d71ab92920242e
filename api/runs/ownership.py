"""Which files Hyperprior wrote. Each is known by its content, since a user may have one of the same name."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5netcdf

from hyperprior.runs.storage import MODELS, POSTERIOR, REPORT, SUMMARY, SUMMARY_ONLY, model_folder

NAMES = (REPORT, POSTERIOR, SUMMARY)  # The summary vouches for the others, so it is the last to go.
_REPORT_MARK = b"<title>Hyperprior: "


def is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _REPORT_MARK in file.read(2000)


def is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def model_folders(folder: Path) -> list[Path]:
    """Those of the comparison that a folder holds, if it holds one."""
    summary = _summary(folder / SUMMARY)
    count = len(summary["models"]) if summary.get("job") == "compare" else 0
    return [model_folder(folder, number) for number in range(1, count + 1)]


def is_model_of_a_comparison(folder: Path) -> bool:
    folder = folder.resolve()
    return folder.parent.name == MODELS and folder in model_folders(folder.parent.parent)


def run_files(folder: Path) -> list[Path]:
    """The files of the run that a folder holds, in an order in which they can be removed."""
    models = [model for model in model_folders(folder) if is_real_folder(model) and is_real_folder(model.parent)]
    return [each / name for each in (*models, folder) for name in NAMES if _is_ours(each / name)]


def obstacles(folder: Path, models: int) -> Iterator[Path]:
    """What stands where a new run with so many models would go, and is no part of the run that is there."""
    ours, inner = run_files(folder), [model_folder(folder, number) for number in range(1, models + 1)]
    for each in inner:
        yield from (path for path in (each.parent, each) if _taken(path) and not is_real_folder(path))
    for each in (folder, *inner):
        yield from (each / name for name in NAMES if _taken(each / name) and each / name not in ours)


def _taken(path: Path) -> bool:
    return path.exists(follow_symlinks=False)


def _is_ours(path: Path) -> bool:
    if path.name == REPORT:
        return is_report(path)
    if path.name == SUMMARY:
        return bool(_summary(path))
    try:
        with h5netcdf.File(path) as file:
            return bool(_parsed(file.attrs.get("summary")))
    except (OSError, KeyError, ValueError, RuntimeError):  # Damaged: ours if the summary says that we wrote one.
        summary = _summary(path.with_name(SUMMARY))
        return path.is_file() and bool(summary) and summary["job"] not in SUMMARY_ONLY


def _summary(path: Path) -> dict[str, Any]:
    return _parsed(path.read_bytes()) if path.is_file() else {}


def _parsed(text: Any) -> dict[str, Any]:
    """Empty unless the text is a summary of ours."""
    try:
        summary = json.loads(text)
        return summary if "hyperprior" in summary["versions"] and {"format", "job"} <= set(summary) else {}
    except (KeyError, TypeError, ValueError):
        return {}
