"""The `study` job and its result. The studies themselves are in `hyperprior.studies`."""

from importlib import import_module

from threadpoolctl import threadpool_limits

from hyperprior.inference.plain import plain
from hyperprior.inference.records.run import Header
from hyperprior.inference.workers import Workers
from hyperprior.runs.checkpoints import Checkpoints
from hyperprior.runs.saved import SummaryOnly


class Study(SummaryOnly):
    """A finished study. Its summary holds the claims, the numbers, and the points of the figure."""

    def _render(self) -> str:
        from hyperprior.reports.page import render_study

        return render_study(self.summary)


def run_study(name: str, header: Header, workers: Workers, kept: Checkpoints) -> Study:
    module = import_module(f"hyperprior.studies.{name.replace('-', '_')}")
    workers.progress(f"Running {name}", None)
    with threadpool_limits(1):
        findings = module.run(workers, kept)
    return Study(plain(header) | {"study": name, "title": module.__doc__} | plain(findings))
