import ast
import inspect
import json
import pydoc
from pathlib import Path

import pytest

import hyperprior as hp
from hyperprior.inference.plain import plain
from hyperprior.inference.records.run import RunRecord, read_record
from hyperprior.options import options_of

PROJECT = Path(__file__).parents[1]
# Each may import those before it.
LAYERS = (
    "models",
    "inference.posterior",
    "inference.approximations",
    "inference.effects",
    "inference.sampling",
    "inference.diagnosis",
    "inference.model_check",
    "inference.records",
    "inference.methods",
    "inference.selection",
    "inference.hierarchical",
    "reports",
    "tables",
    "runs",
    "jobs",
    "studies",
)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    folder = PROJECT / ("api" if layer in ("tables", "runs", "jobs") else "") / layer.replace(".", "/")
    imported = {
        f"{node.module}.{name.name}"
        for path in folder.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom)
        for name in node.names
    }
    later = tuple(f"hyperprior.{other}." for other in LAYERS[LAYERS.index(layer) + 1 :])
    assert imported and not [name for name in imported if name.startswith(later)]


@pytest.mark.parametrize("job", ["check", "sample", "fit", "compare", "calibrate", "validate", "study"])
def test_help_shows_every_keyword_with_its_type_and_meaning(job):
    function = getattr(hp, job)
    parameters, text = inspect.signature(function).parameters, pydoc.render_doc(function)
    assert "force" in parameters and all(each.kind is not each.VAR_KEYWORD for each in parameters.values())
    for option in options_of(job):
        assert parameters[option.name].annotation == option.type
        assert option.metadata["help"] in text
    assert job == "calibrate" or all(parameters[each.name].default == each.default for each in options_of(job))


def test_a_summary_read_into_records_is_written_back_the_same(checked):
    older = [json.loads(path.read_bytes()) for path in (PROJECT / "tests" / "format-1").rglob("summary.json")]
    for summary in [checked.summary, *(each for each in older if "model" in each)]:
        assert plain(read_record(summary, RunRecord)) == summary
