"""Checks a GPU, and measures as much on it as fits in the time. Run it again to go on.

docs/published-study.md has the details.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import matchbench

CONTRACT = Path(__file__).parents[2] / "tests/matchers/test_contract.py"
# Energy windows make every row cost about the same, so the resolutions that most people use come first.
RESOLUTIONS = "512,1024,256,128"
MATCHERS = "orb,sift,xfeat,aliked-lightglue,xfeat-lighterglue,disk-lightglue"


def check(study: Path) -> None:
    """The meters against known loads, then every adapter in every precision. A study that has passed skips this."""
    passed = study / "work/gpu-check/passed"
    if not passed.exists():
        subprocess.run([sys.executable, "-m", "matchbench", "check-gpu", "-o", passed.parent], check=True)
        on_gpu = os.environ | {"MATCHBENCH_TEST_DEVICE": "cuda", "OMP_NUM_THREADS": "2"}
        subprocess.run([sys.executable, "-m", "pytest", "-q", "-n", "4", CONTRACT], env=on_gpu, check=True)
        passed.touch()


def sweeps(options: argparse.Namespace) -> Iterator[matchbench.Sweep]:
    common = {"tasks": options.tasks.split(","), "device": "cuda", "platform": options.platform}
    common["estimator"] = options.estimator
    matchers, resolutions = options.matchers.split(","), [int(pixels) for pixels in options.resolutions.split(",")]
    precisions = options.precisions.split(",")
    yield matchbench.Sweep(matchers=matchers, resolutions=resolutions, precisions=precisions, only="accuracy", **common)
    for resolution, precision, matcher in product(resolutions, precisions, matchers):
        yield matchbench.Sweep(
            matchers=[matcher], resolutions=[resolution], precisions=[precision], only="resources", **common
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, help="holds the tasks with their images and poses")
    parser.add_argument("--tasks", default="rendered-viewpoint")
    parser.add_argument("--matchers", default=MATCHERS)
    parser.add_argument("--resolutions", default=RESOLUTIONS)
    parser.add_argument("--precisions", default="fp32,fp16,mp")
    parser.add_argument("--estimator", default="opencv,poselib")
    parser.add_argument("--platform")
    parser.add_argument("--minutes", type=float, default=25, help="no row is started after this")
    options = parser.parse_args()
    end_s = time.monotonic() + 60 * options.minutes
    check(options.study)
    for sweep in sweeps(options):
        if time.monotonic() > end_s:
            print("The time is up. The same command goes on from here.")
            break
        failures = matchbench.run_sweep(options.study, sweep).failures
        print(
            time.strftime("%X"), sweep.only, sweep.matchers, sweep.resolutions, sweep.precisions, *failures, flush=True
        )


if __name__ == "__main__":
    main()
