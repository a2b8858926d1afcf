"""Times whole matchbench processes on a 38-column list of pairs.

python tests/benchmarks/sweep.py speed PAIRS.txt [--matchers orb,sift] [--set ...] [--no-reuse] ...
python tests/benchmarks/sweep.py commands PAIRS.txt     every command, once
python tests/benchmarks/sweep.py scaling PAIRS.txt      the list, and ten times as many pairs
python tests/benchmarks/sweep.py kills PAIRS.txt        twenty kills at random moments
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

MATCHBENCH = [sys.executable, "-m", "matchbench"]


def timed(*command, watch_memory=False):
    """Seconds, and the peak MiB of the process and its children together."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        while watch_memory and process.poll() is None:
            with suppress(psutil.Error):
                top = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_info().rss for each in (top, *top.children(recursive=True))))
            time.sleep(0.1)
        if process.wait():
            output.seek(0)
            sys.exit(output.read())
    return time.perf_counter() - start, peak / 2**20


def copied_list(source, folder, copies=1, reuse=True):
    """The list with its images under new names: once for each copy, or without `reuse` once for each pair."""
    folder.mkdir()
    lines = []
    for copy in range(copies):
        for pair, line in enumerate(source.read_text().splitlines()):
            *names, rest = line.split(maxsplit=2)
            for side, name in enumerate(names):
                names[side] = f"{copy}-{'' if reuse else pair}-{name.replace('/', '-')}"
                # A tail that decoders ignore gives each file a hash of its own.
                (folder / names[side]).write_bytes((source.parent / name).read_bytes() + names[side].encode())
            lines.append(" ".join([*names, rest]))
    (folder / "pairs.txt").write_text("\n".join(lines))
    return folder / "pairs.txt"


def imported(source, study):
    return timed(*MATCHBENCH, "import", "pairs", source, "--study", study, "--task", "timed")[0]


def accuracy(study, options):
    choice = "--matchers", options.matchers, "--resolutions", options.resolutions, "--device", "cpu"
    choice += "--estimator", options.estimator, *(f"--set={values}" for values in options.set)
    return [*MATCHBENCH, "run", str(study), *choice, "--only", "accuracy"]


def speed(options, folder):
    source = copied_list(options.source, folder / "images", reuse=not options.no_reuse)
    imported(source, folder / "study")
    ours_s, _ = timed(*accuracy(folder / "study", options))
    loop = Path(__file__).with_name("plain_loop.py")
    ours = pd.read_csv(folder / "study/tables/pairs.csv")
    arguments = source, options.resolutions, options.estimator, folder / "plain.csv", *ours.matcher.unique()
    plain_s, _ = timed(sys.executable, "-P", loop, *arguments)
    both = ours.merge(pd.read_csv(folder / "plain.csv"), on=["matcher", "resolution", "pair"], suffixes=("", "_plain"))
    raised = both.pose_error_plain.isna()
    same = (both.matches == both.matches_plain) & np.isclose(both.error, both.pose_error_plain, atol=1e-3)
    print(f"matchbench {ours_s:.1f} s, plain loop {plain_s:.1f} s: {plain_s / ours_s:.2f} times as fast")
    print(f"{same.sum()} of {len(both)} pair results are the same; the plain loop's RANSAC raised on {raised.sum()}")
    if not (same | raised).all():
        print(both[~same & ~raised].filter(regex="^(matcher|resolution|pair|matches|pose_error)").to_string())


def commands(options, folder):
    study, run = folder / "study", accuracy(folder / "study", options)
    print(f"{imported(options.source, study):6.2f} s  import")
    for label, command in {
        "--help": [*MATCHBENCH, "--help"],
        "matchers": [*MATCHBENCH, "matchers"],
        "doctor": [*MATCHBENCH, "doctor"],
        "run --dry-run": [*run, "--dry-run"],
        "run --only accuracy": run,
        "run --only resources --quick": [*run[:-1], "resources", "--quick"],
        "run, nothing to do": [*run[:-2], "--quick"],
        "run --estimator poselib": [*run, "--estimator", "poselib"],
        "site": [*MATCHBENCH, "site", study, "-o", folder / "site"],
        "export": [*MATCHBENCH, "export", study, "-o", folder / "export"],
        "merge": [*MATCHBENCH, "merge", study, folder / "export", "-o", folder / "merged"],
        "verify": [*MATCHBENCH, "verify", study],
        "demo": [*MATCHBENCH, "demo", "-o", folder / "demo"],
    }.items():
        print(f"{timed(*command)[0]:6.2f} s  {label}", flush=True)


def scaling(options, folder):
    figures = []
    for copies in (1, 10):
        imported(copied_list(options.source, folder / f"images{copies}", copies), folder / f"study{copies}")
        figures.append(timed(*accuracy(folder / f"study{copies}", options), watch_memory=True))
        print(f"{copies:2} x the pairs: {figures[-1][0]:.1f} s, {figures[-1][1]:.0f} MiB", flush=True)
    print("ratios: {:.2f} in time, {:.2f} in memory".format(*np.divide(figures[1], figures[0])))


def kills(options, folder):
    calm, killed, moments = folder / "calm", folder / "killed", random.Random(0)
    imported(options.source, calm)
    empty = shutil.copytree(calm, folder / "empty")
    whole_s, _ = timed(*accuracy(calm, options))
    count = studies = 0
    while count < 20:
        shutil.rmtree(killed, ignore_errors=True)
        shutil.copytree(empty, killed)
        status = None
        while status != 0:
            process = subprocess.Popen(accuracy(killed, options), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            with suppress(subprocess.TimeoutExpired):
                process.wait(moments.uniform(0, whole_s / 2) if count < 20 else None)
            process.kill()
            if (status := process.wait()) > 0:
                sys.exit(f"The run after kill {count} ended with status {status}.")
            count += status < 0
        for name in ("accuracy.csv", "pairs.csv"):
            if (calm / "tables" / name).read_bytes() != (killed / "tables" / name).read_bytes():
                sys.exit(f"{name} differs after {count} kills.")
        timed(*MATCHBENCH, "verify", killed)
        studies += 1
    print(f"{count} kills over {studies} studies: every one ended in the tables of the undisturbed run")


if __name__ == "__main__":
    modes = {mode.__name__: mode for mode in (speed, commands, scaling, kills)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("source", type=Path)
    parser.add_argument("--matchers", default="orb,sift")
    parser.add_argument("--resolutions", default="128,256,512,1024")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--estimator", choices=["opencv", "usac"], default="opencv")
    parser.add_argument("--no-reuse", action="store_true", help="give every pair two image files of its own")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        modes[arguments.mode](arguments, Path(scratch))
