"""Copy the figures of finished studies into docs/, and the validity map's earned signs into the package.

./run python benchmarks/study_figures.py RUN [RUN ...]
"""

import base64
import json
import sys
from pathlib import Path

import hyperprior as hp
from hyperprior.reports.figures.studies import figure
from hyperprior.reports.figures.style import house_style

PROJECT = Path(__file__).parents[1]

if __name__ == "__main__":
    for run in sys.argv[1:]:
        summary = hp.load(run).summary
        with house_style():
            (PROJECT / "docs/studies" / f"{summary['study']}.png").write_bytes(base64.b64decode(figure(summary).png))
        if summary["study"] == "validity-map":
            earned = [json.dumps(record) for record in summary["numbers"]["signs"] if record["earned"]]
            (PROJECT / "inference/diagnosis/earned_signs.json").write_text("[\n" + ",\n".join(earned) + "\n]\n")
