import numpy as np
import pytest

import hyperprior as hp
from hyperprior.inference import journal
from hyperprior.inference.sampling import walker
from hyperprior.inference.sampling.tempering import ladder

from cases import reference_case


def counted(monkeypatch, module, name, calls, limit):
    real = getattr(module, name)

    def kernel(*arguments):
        calls.append(name)
        if len(calls) > limit:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(module, name, kernel)


def run(monkeypatch, limit=np.inf, **options):
    calls = []
    with monkeypatch.context() as patch:
        counted(patch, walker, "walk", calls, limit)
        counted(patch, ladder, "scan", calls, limit)
        return hp.check(**reference_case("bump"), cores=1, explain=False, **options), len(calls)


@pytest.mark.parametrize(("stop_after", "damaged"), [(20, False), (45, False), (20, True)])
def test_a_stage_that_is_cut_short_goes_on_to_the_same_numbers(stop_after, damaged, monkeypatch, tmp_path):
    monkeypatch.setattr(journal, "SECONDS_BETWEEN_WRITES", 0)
    monkeypatch.setattr("hyperprior.reports.page.render", lambda run: "<title>Hyperprior: ")
    whole, all_calls = run(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        run(monkeypatch, stop_after, out=tmp_path)
    for path in tmp_path.rglob("*.npz") if damaged else ():
        path.write_bytes(path.read_bytes()[:-40])
    resumed, calls = run(monkeypatch, out=tmp_path)
    assert calls == (all_calls if damaged else all_calls - stop_after)
    np.testing.assert_array_equal(resumed.draws.w, whole.draws.w)
    assert resumed.summary["reference"]["log_evidence"]["value"] == whole.summary["reference"]["log_evidence"]["value"]
    assert not list(tmp_path.rglob("*.npz"))
