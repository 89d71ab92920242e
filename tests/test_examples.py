import re
import runpy
import shlex
from dataclasses import fields
from pathlib import Path

import pytest

from hyperprior.cli import main
from hyperprior.options import Options, flag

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


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(path.name for path in (EXAMPLES / "models").glob("*.py")))
def test_example_model_is_certified(name, capsys):
    runpy.run_path(str(EXAMPLES / "models" / name), run_name="__main__")
    assert "Reference certified" in capsys.readouterr().out


@pytest.mark.slow
def test_the_notebook_runs():
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(EXAMPLES / "models" / "normal_groups.ipynb", as_version=4)
    assert "certified" in str(NotebookClient(notebook).execute().cells[2].outputs[-1])


PAGES = [EXAMPLES.parent / "README.md", *sorted((EXAMPLES.parent / "docs").glob("*.md"))]
BLOCKS = {
    f"{page.stem}-{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL), start=1)
}


@pytest.mark.parametrize("name", BLOCKS)
def test_code_in_the_docs_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(BLOCKS[name], {})


def test_the_tutorial_runs_from_top_to_bottom(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(BLOCKS["tutorial-1"], {})
    commands = re.findall(r"^hyperprior (.*)", (EXAMPLES.parent / "docs/tutorial.md").read_text(), re.MULTILINE)
    assert [main(shlex.split(command)) for command in commands] == [0] * 5
    printed = " ".join(capsys.readouterr().out.split())
    for quoted in re.findall(r"```text\n(.*?)```", (EXAMPLES.parent / "docs/tutorial.md").read_text(), re.DOTALL):
        assert " ".join(quoted.split())[:120] in printed
    assert "row,target,mean" in printed and Path("paper/effect_curves.svg").exists()


def test_every_link_in_the_docs_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_docs_name_every_option():
    text = " ".join(page.read_text() for page in PAGES)
    assert [flag(option) for option in fields(Options) if flag(option) not in text] == []
