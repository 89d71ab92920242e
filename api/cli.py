"""The `hyperprior` command. Heavy imports wait until a job runs."""

import argparse
import gc
import json
import logging
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from hyperprior.inference.names import CONTENDERS, METHODS, QUESTIONS
from hyperprior.models.errors import HyperpriorWarning, InputError
from hyperprior.options import FIGURE_FORMATS, JOB_DEFAULTS, STUDIES, VARIED, flag, options_of
from hyperprior.streams import Forgiving

UNMET, CANNOT, BUG, INTERRUPTED = 1, 2, 3, 130  # UNMET is for --require alone.

_JOBS = {
    "check": "sample the true posterior, fit both approximations, and report how they differ",
    "sample": "sample the true posterior alone",
    "fit": "fit one approximation alone, without MCMC",
    "calibrate": "test every method on targets simulated from the prior, at the inputs of DATA (default: sine)",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status is 0 if the job ran, or one of those above."""
    gc.set_threshold(100_000)  # Imports make a million lasting objects, which the collector would scan over and over.
    # A reader such as `head` may leave early. The job goes on, and its status stands.
    with redirect_stdout(Forgiving(sys.stdout, BrokenPipeError)), redirect_stderr(Forgiving(sys.stderr, OSError)):
        try:
            return _run(arguments)
        except KeyboardInterrupt:
            _say("interrupted. The same command resumes from the last finished stage.")
            return INTERRUPTED
        except (InputError, OSError) as error:
            _say(error)
        except (MemoryError, BrokenExecutor):
            _say("memory ran out, or a worker was killed. Try fewer --cores or --draws, or a smaller net.")
        except Exception as error:
            if sys.flags.dev_mode:
                sys.excepthook(type(error), error, error.__traceback__)
            _say(f"unexpected {error!r}. This is a bug; PYTHONDEVMODE=1 shows where.")
            return BUG
        return CANNOT


def _run(arguments: Sequence[str] | None) -> int:
    try:
        given = vars(_parser().parse_args(arguments))
        logging.disable()  # Dask and Matplotlib log pages about troubles that we name in a line, or that they mend.
        with warnings.catch_warnings():
            warnings.simplefilter("default", HyperpriorWarning)
            warnings.showwarning = lambda message, *_, **__: _say(message)
            return int(given.pop("handler")(**given))
    finally:
        logging.disable(logging.NOTSET)
        sys.stdout.flush()  # While a full disk can still be reported.


def _say(message: object) -> None:
    print("hyperprior:", *str(message).splitlines(), file=sys.stderr)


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
        job.add_argument(
            "data",
            metavar="DATA",
            **optional,
            help="a table (CSV, TSV, text, Excel, Parquet), a PyMC model (model.py or model.py:name), "
            "or a built-in problem: sine, robot-arm",
        )
        _add_options(job, name)

    compare = command("compare", "rank several nets by their evidence; repeat an option to vary it", _compare)
    compare.add_argument(
        "data", nargs="+", metavar="DATA", help="a table or built-in problem; or several run folders or PyMC models"
    )
    _add_options(compare, "compare")

    validate = command("validate", "judge your own approximation against a saved reference", _validate)
    validate.add_argument("run", metavar="RUN", help="a run folder that has a reference")
    validate.add_argument(
        "--predictions",
        required=True,
        metavar="FILE",
        help="a table of mean and sd, predictive draws (.npy), a Gaussian over the weights (.npz) or a DataTree (.nc)",
    )
    _add_options(validate, "validate")

    study = command("study", "rerun a claim from the literature, or map where the approximations hold", _study)
    which = study.add_mutually_exclusive_group(required=True)
    which.add_argument("name", nargs="?", default=None, metavar="NAME", help=", ".join(STUDIES))
    which.add_argument("--list", action="store_true", dest="listing", help="print the names, one a line")
    _add_options(study, "study")

    predict = command("predict", "predict new rows from a saved run, as CSV on standard output", _predict)
    predict.add_argument("run", metavar="RUN", help="a run folder")
    predict.add_argument("rows", metavar="NEW.csv", help="the rows to predict")
    predict.add_argument(
        "--method",
        choices=("reference", *METHODS, *CONTENDERS, "yours"),
        help="(default: the reference, if the run has one)",
    )
    predict.add_argument("--level", type=float, help="the probability inside the interval (default: 0.95)")
    predict.add_argument("--function", action="store_true", help="add the sd and interval of f, without the noise")
    _add_options(predict, "predict")

    report = command("report", "draw the report again from a saved run", _report)
    report.add_argument("run", metavar="RUN", help="a run folder")
    report.add_argument("--out", metavar="FILE", help="where to write it (default: report.html in RUN)")

    export = command("export", "write a saved run's figures, tables, methods section and references", _export)
    export.add_argument("run", metavar="RUN", help="a run folder")
    export.add_argument("--out", metavar="DIR", help="where to write them (default: export in RUN)")
    export.add_argument("--format", choices=FIGURE_FORMATS, help="of the figures (default: pdf)")
    export.add_argument("--force", action="store_true", help="replace the export of another run, but no file of yours")
    return parser


def _add_options(parser: argparse.ArgumentParser, job: str) -> None:
    for option in options_of(job):
        argument = {key: value for key, value in option.metadata.items() if key != "least"}
        if "least" in option.metadata:
            argument |= {"type": int, "metavar": "N"}
        if isinstance(option.default, bool):
            argument["action"] = "store_false" if option.default else "store_true"
        elif (default := JOB_DEFAULTS.get(job, {}).get(option.name, option.default)) is not None:
            argument["help"] = f"{argument['help'].split(' (default:')[0]} (default: {default})"
        if job == "compare" and option.name in VARIED:
            argument["action"] = "append"
        parser.add_argument(flag(option), dest=option.name, **argument)
    if job == "predict":  # It writes no run.
        return
    parser.add_argument("--out", metavar="DIR", help="the run folder (default: a new one under runs/)")
    parser.add_argument("--force", action="store_true", help="replace a run that --out already holds")
    parser.add_argument("--json", action="store_true", dest="as_json", help="print the summary as JSON, and no more")
    if job in ("check", "validate", "sample"):
        methods = {"check": [f"{name}." for name in (*METHODS, *CONTENDERS, "map")], "validate": ["", "yours."]}.get(
            job, []
        )
        verdict = f"this verdict, such as {methods[0]}predictions, is agrees, or " if methods else ""
        parser.add_argument(
            "--require",
            action="append",
            choices=["model", *(method + question for method in methods for question in (*QUESTIONS, "variables"))],
            metavar="VERDICT",
            help=f"exit with 1 unless {verdict}for `model`, the model check passes; repeatable",
        )


def _job(job: str, data: str, as_json: bool = False, require: Sequence[str] = (), **options: Any) -> int:
    from hyperprior.jobs import public as jobs
    from hyperprior.runs.claims import NewFolder

    options.setdefault("out", NewFolder(Path(data).stem))
    return _conclude(getattr(jobs, job)(data, progress=True, **options), as_json, require)


def _compare(data: list[str], as_json: bool = False, **options: Any) -> int:
    from hyperprior.jobs import public as jobs
    from hyperprior.models.datasets import BUILT_IN
    from hyperprior.runs.claims import NewFolder

    options.setdefault("out", NewFolder(f"compare-{Path(data[0]).stem}"))
    given = data if len(data) > 1 or (Path(data[0]).is_dir() and data[0] not in BUILT_IN) else data[0]
    return _conclude(jobs.compare(given, progress=True, **options), as_json, ())


def _validate(run: str, predictions: str, as_json: bool = False, require: Sequence[str] = (), **options: Any) -> int:
    from hyperprior.jobs import public as jobs
    from hyperprior.runs.claims import NewFolder

    options.setdefault("out", NewFolder(Path(predictions).stem))
    return _conclude(jobs.validate(run, predictions, **options), as_json, require)


def _study(name: str, listing: bool = False, as_json: bool = False, **options: Any) -> int:
    if listing:
        print(*STUDIES, sep="\n")
        return 0
    from hyperprior.jobs import public as jobs
    from hyperprior.runs.claims import NewFolder

    options.setdefault("out", NewFolder(name))
    return _conclude(jobs.study(name, progress=True, **options), as_json, ())


def _conclude(result: Any, as_json: bool, require: Sequence[str]) -> int:
    from hyperprior.reports import terminal
    from hyperprior.runs.storage import REPORT

    print(f"Report: {result.folder / REPORT}", file=sys.stderr if as_json else sys.stdout)
    if as_json:
        print(json.dumps(result.summary, indent=2))
    else:
        terminal.show(result.summary)
    status = 0
    if "model" in require and "model_check" not in result.summary:
        raise InputError("This run has no model check to require: that is for nets.")
    if "model" in require and not result.summary["model_check"]["passed"]:
        _say("the model check is required to pass, and it fails.")
        status = UNMET
    for requirement in (each for each in require if each != "model"):
        name, _, question = requirement.rpartition(".")
        found = result.summary["approximations"].get(name or "yours", {})
        verdict = found.get("verdicts", {}).get(question, "not asked")
        if verdict != "agrees":
            _say(f"{requirement} is required to agree; the verdict is: {verdict}.")
            status = UNMET
    return status


def _predict(run: str, rows: str, **options: Any) -> int:
    from hyperprior.jobs.public import load
    from hyperprior.reports.paper.markup import defused

    result = load(run)
    if not hasattr(result, "predict"):
        raise InputError(
            f"{run} was made by `{result.summary['job']}`, which fits no data of yours and cannot predict."
        )
    defused(result.predict(rows, **options)).to_csv(sys.stdout, index=False)
    return 0


def _export(run: str, out: str | None = None, **options: Any) -> int:
    from hyperprior.jobs.public import load

    result = load(run)
    if not hasattr(result, "export"):
        raise InputError(f"{run} is no fit or comparison, and has nothing to export. See its report.")
    print(f"Exported to {result.export(out or Path(run, 'export'), **options)}")
    return 0


def _report(run: str, out: str | None = None) -> int:
    from hyperprior.jobs.public import report

    print(f"Report: {report(run, out)}")
    return 0
