import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import hyperprior as hp
from hyperprior.reports.wording import with_error


class Page(HTMLParser):
    def __init__(self, result, folder):
        super().__init__()
        self.tags, self.links, self.anchors, self.text = [], [], set(), ""
        self.feed(result.report(folder / "report.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.anchors |= {f"#{value}" for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += data


def test_the_report_is_offline_and_leads_with_the_verdicts(checked, tmp_path):
    page = Page(checked, tmp_path)
    assert all(link.startswith("data:") or link in page.anchors for link in page.links)
    assert len(page.anchors) == sum(link.startswith("#") for link in page.links) >= 8
    assert page.tags.count("img") == page.tags.count("figcaption") >= 7
    assert page.text.index("The model check") < page.text.index("can be trusted for")
    assert page.text.index("can be trusted for") < page.text.index("What to do next")
    assert page.tags.index("nav") < page.tags.index("img") < page.tags.index("details")
    assert not re.search(r"± \de-|\de-1\d", page.text)
    measure = checked.summary["approximations"]["evidence"]["measures"]["predictions"]
    for wanted in (with_error(measure["value"], measure["se"]), checked.summary["command"], "LOO-PIT", "nutpie"):
        assert wanted in page.text
    assert not re.search(r"\b(nan|None)\b", page.text)


def test_users_names_stay_text(tmp_path):
    rng = np.random.default_rng(0)
    inputs, targets = ["<script>", "[/red]", r"$\x$"], ["a/b", "row"]
    x = pd.DataFrame(rng.normal(size=(30, 3)), columns=inputs)
    y = pd.DataFrame(x.values @ rng.normal(size=(3, 2)) + rng.normal(0, 0.3, (30, 2)), columns=targets)
    hp.check(x, y, hidden=0, groups="ard", out=tmp_path / "run", progress=True)
    result = hp.load(tmp_path / "run")
    page = Page(result, tmp_path)
    assert "script" not in page.tags
    assert all(name in page.text for name in inputs + targets)
    assert result.idata.posterior["group"].values.tolist()[:3] == inputs
    fitted = hp.fit(x, y, hidden=0, groups="ard")
    assert all(name in repr(fitted) for name in inputs)
    assert "<script>" not in fitted._repr_html_()


def test_an_uncertified_report_says_so_first(tmp_path):
    page = Page(hp.check("sine", hidden=2, draws=50, max_draws=50), tmp_path)
    assert "cannot be judged" in page.text
    assert "can be trusted for" not in page.text


@pytest.mark.parametrize(
    ("value", "se", "text"),
    [
        (0.49312, 0.019, "0.493 ± 0.019"),
        (2.1449, 0.04, "2.14 ± 0.04"),
        (1234.5, 320, "1200 ± 300"),
        (0.0, 0.0, "0"),
        (-0.368, 1e-16, "-0.368"),
        (-1234.567, 0, "-1234.57"),
        (3e-12, 1e-12, "3e-12 ± 1e-12"),
    ],
)
def test_rounding_follows_the_error(value, se, text):
    assert with_error(value, se) == text


def test_a_report_is_drawn_when_every_draw_gives_a_row_the_same_likelihood(tmp_path):
    result = hp.sample("sine", hidden=0, alpha=1e60, beta=1.0, draws=200, max_draws=200)
    assert "LOO-PIT" in result.report(tmp_path / "report.html").read_text()
