"""Checks a GPU, measures as much on it as fits in the time, and merges that into the study. Run it again to go on.

docs/published-study.md has the details.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import matchbench
from matchbench.cli.terminal import TerminalReporter

ROOT = Path(__file__).parents[2]


def check(folder: Path) -> None:
    """The meters against known loads, then every adapter in every precision. Once they have passed, it skips them."""
    if not (passed := folder / "passed").exists():
        subprocess.run([sys.executable, "-m", "matchbench", "check-gpu", "-o", folder], check=True)
        on_gpu = os.environ | {"MATCHBENCH_TEST_DEVICE": "cuda", "OMP_NUM_THREADS": "2"}
        contract = ROOT / "tests/matchers/test_contract.py"
        subprocess.run([sys.executable, "-m", "pytest", "-q", "-n", "4", contract], env=on_gpu, check=True)
        passed.touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", type=Path, default=ROOT / "data", help="holds the tasks' images and poses")
    parser.add_argument("-o", "--out", type=Path, default=Path("matchbench-contribution"), help="keeps the work")
    parser.add_argument("--platform")
    parser.add_argument("--minutes", type=float, default=25, help="the checks included")
    parser.add_argument("--tasks", nargs="+", default=["rendered-viewpoint"])
    parser.add_argument("--matchers", nargs="+", help="default: those that are ready, in every back end")
    parser.add_argument("--resolutions", nargs="+", type=int)
    parser.add_argument("--precisions", nargs="+", default=["fp32", "fp16", "mp", "bf16"])
    options, start_s = vars(parser.parse_args()), time.monotonic()
    check(options["out"] / "gpu-check")
    options["minutes"] -= (time.monotonic() - start_s) / 60
    if options["minutes"] <= 0:
        sys.exit("The checks passed, and took all the time. The same command goes on from here.")
    with TerminalReporter() as reporter:
        made = matchbench.contribute(device="cuda", reporter=reporter, **options)
    matchbench.merge([made.file], options["study"])
    for failure in made.failures:
        print(f"{failure.slot} failed: {failure.reason}")
    print(f"{options['study']} has gained the rows of {made.file}. Configurations left: {len(made.left)}.")


if __name__ == "__main__":
    try:
        main()
    except (matchbench.UserError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
