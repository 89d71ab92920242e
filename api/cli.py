"""The `hyperprior` command. Heavy imports wait until a job runs."""

import argparse
import json
import sys
from collections.abc import Sequence
from typing import Any

from hyperprior.models.errors import InputError
from hyperprior.options import JOB_DEFAULTS, METHODS, QUESTIONS, flag, options_of

_JOBS = {
    "check": "sample the true posterior, fit both approximations, and report how they differ",
    "sample": "sample the true posterior alone",
    "fit": "fit one approximation alone, without MCMC",
    "calibrate": "test every method on targets simulated from the prior, at the inputs of DATA (default: sine)",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit with 0 if the job ran, 1 if a required verdict is not `agrees`, and 2 for bad input."""
    given = vars(_parser().parse_args(arguments))
    try:
        return int(given.pop("handler")(**given))
    except InputError as error:
        print(f"hyperprior: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("hyperprior: interrupted.", file=sys.stderr)
        return 130


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"hyperprior {version('hyperprior')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hyperprior",
        description="Can MacKay's evidence approximation be trusted for your data and your small neural net?",
        epilog="Try: hyperprior check sine",
    )
    parser.add_argument("--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show the version")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, purpose: str, handler: Any) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose, argument_default=argparse.SUPPRESS)
        added.set_defaults(handler=handler)
        return added

    for name, purpose in _JOBS.items():
        job = command(name, purpose, _job)
        job.set_defaults(job=name)
        optional: Any = {"nargs": "?", "default": "sine"} if name == "calibrate" else {}
        job.add_argument("data", metavar="DATA", **optional, help="a CSV file, or a built-in problem: sine, robot-arm")
        if name == "fit":
            job.add_argument("--method", choices=METHODS, default=METHODS[0], help="(default: %(default)s)")
        _add_options(job, name)
        job.add_argument("--out", metavar="DIR", help="the run folder (default: a new one under runs/)")
        job.add_argument("--force", action="store_true", help="replace a run that --out already holds")
        job.add_argument(
            "--json", action="store_true", dest="as_json", help="print the summary as JSON, and nothing else"
        )
        if name == "check":
            job.add_argument(
                "--require",
                action="append",
                choices=[f"{method}.{question}" for method in METHODS for question in QUESTIONS],
                metavar="METHOD.QUESTION",
                help="exit with 1 unless this verdict, such as evidence.predictions, is agrees; repeatable",
            )

    predict = command("predict", "predict new rows from a saved run, as CSV on standard output", _predict)
    predict.add_argument("run", metavar="RUN", help="a run folder")
    predict.add_argument("rows", metavar="NEW.csv", help="the rows to predict")
    predict.add_argument(
        "--method", choices=("reference", *METHODS), help="(default: the reference, if the run has one)"
    )
    predict.add_argument("--level", type=float, help="the probability inside the interval (default: 0.95)")

    report = command("report", "draw the report again from a saved run", _report)
    report.add_argument("run", metavar="RUN", help="a run folder")
    report.add_argument("--out", metavar="FILE", help="where to write it (default: report.html in RUN)")
    return parser


def _add_options(parser: argparse.ArgumentParser, job: str) -> None:
    for option in options_of(job):
        argument = {key: value for key, value in option.metadata.items() if key not in ("part", "least")}
        if "least" in option.metadata:
            argument |= {"type": int, "metavar": "N"}
        if option.default is True:
            argument["action"] = "store_false"
        elif option.default is not None:
            argument["help"] += f" (default: {JOB_DEFAULTS.get(job, {}).get(option.name, option.default)})"
        parser.add_argument(flag(option), dest=option.name, **argument)


def _job(
    job: str, data: str, method: str = "", as_json: bool = False, require: Sequence[str] = (), **options: Any
) -> int:
    from hyperprior.jobs import perform
    from hyperprior.reports import terminal
    from hyperprior.storage import REPORT

    methods = {"check": METHODS, "fit": (method,)}.get(job, ())
    result, folder = perform(job, methods, data, None, progress=True, always_save=True, **options)
    assert folder is not None
    print(f"Report: {folder / REPORT}", file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps(result.summary, indent=2))
    else:
        terminal.show(result.summary)
    status = 0
    for requirement in require:
        name, question = requirement.split(".")
        verdict = result.summary["approximations"][name]["verdicts"].get(question, "not asked")
        if verdict != "agrees":
            print(f"hyperprior: {requirement} is required to agree; the verdict is: {verdict}.", file=sys.stderr)
            status = 1
    return status


def _predict(run: str, rows: str, **options: Any) -> int:
    from hyperprior.jobs import load

    result = load(run)
    if not hasattr(result, "predict"):
        raise InputError(f"{run} is a calibration, which fits no data of yours and so cannot predict.")
    table = result.predict(rows, **options)
    # A spreadsheet would run a name that begins like a formula.
    table["target"] = table["target"].str.replace(r"^(?=[-=+@\t\r])", "'", regex=True)
    table.to_csv(sys.stdout, index=False)
    return 0


def _report(run: str, out: str | None = None) -> int:
    from hyperprior.jobs import report

    print(f"Report: {report(run, out)}")
    return 0
