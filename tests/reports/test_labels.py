from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import hyperprior as hp


@pytest.mark.parametrize("name", ["cjk.csv", "long_names.csv"])
def test_figures_draw_short_labels_and_captions_give_the_names(name, tmp_path, monkeypatch):
    path = Path(__file__).parents[1] / "awkward" / name
    columns, drawn = list(pd.read_csv(path)), []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.extend(figure.findobj(Text)))
    page = hp.fit(path, target=columns[-1], hidden=0).report(tmp_path / "report.html").read_text()
    lines = [line for text in drawn for line in text.get_text().splitlines()]
    assert 0 < max(map(len, lines)) < 60
    assert all(ord(letter) < 0x3000 for line in lines for letter in line)
    assert all(f"is “{column}”" in page for column in columns)
