"""Checks at the sizes that the docs promise. Each takes minutes."""

import subprocess
import sys
from pathlib import Path

import pytest

import hyperprior as hp

pytestmark = pytest.mark.slow
PROJECT = Path(__file__).parents[1]

# Memory follows the number of draws kept, so a short chain, repeated up to the most that are kept, stands in.
LARGE_RUN = """
import resource, sys
import numpy as np
import hyperprior as hp
from hyperprior.inference.sampling import policy, reference, walker

def short(self, count, *settings, draw=walker.Walker.draw):
    stretch = draw(self, 50, *settings)
    statistics = {name: np.resize(values, count) for name, values in stretch.statistics.items()}
    return walker.Stretch(np.resize(stretch.positions, (count, stretch.positions.shape[1])), statistics)

walker.Walker.draw = short
reference.next_step = lambda _, looks: (policy.Stop if looks else policy.Begin)(policy.Sampler.CHAINS)
rng = np.random.default_rng(0)
x = rng.normal(size=(10_000, 8))
y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + rng.normal(0, 0.3, 10_000)
result = hp.check(x, y, hidden=16, restarts=2, draws=2000, max_draws=2000, log_evidence=False, out=sys.argv[1])
assert result.idata.log_likelihood["y"].shape == (4, 2000, 10_000, 1)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory in Linux's units")
def test_10000_rows_with_16_units_stay_under_2_gib(tmp_path):
    kibibytes = int(subprocess.run([sys.executable, "-c", LARGE_RUN, tmp_path], check=True, capture_output=True).stdout)
    print(f"{kibibytes / 2**20:.2f} GiB")
    assert kibibytes < 2 * 2**20


def test_the_robot_arm_ends_certified():
    reference = hp.check("robot-arm").summary["reference"]
    assert reference["certified"]
    assert reference["log_evidence"]["certified"]


def test_an_installed_wheel_runs_the_main_job_outside_the_checkout(tmp_path):
    subprocess.run(["git", "clone", "--quiet", PROJECT, tmp_path / "source"], check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    tools = tmp_path / "env" / "bin"
    subprocess.run([tools / "pip", "wheel", "--quiet", "--no-deps", "./source"], cwd=tmp_path, check=True)
    subprocess.run([tools / "pip", "install", "--quiet", *tmp_path.glob("*.whl")], check=True)
    subprocess.run([tools / "hyperprior", "check", "sine", "--out", "run"], cwd=tmp_path, check=True)
    assert "can be trusted for" in (tmp_path / "run" / "report.html").read_text()
