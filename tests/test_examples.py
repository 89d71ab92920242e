import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
PRINTS = {
    "check_a_net.py": "Reference certified",
    "extend_the_model.py": "weight_decay",
    "mode_against_mass.py": "log density",
    "validate_advi.py": "Your approximation",
    "sample_and_summarise.py": "elpd",
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_example_runs(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert PRINTS[name] in capsys.readouterr().out
