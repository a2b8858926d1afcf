"""How good `matchbench tune` is. Every AUC here is on the held-out pairs. Run a step again to resume it.

python tests/benchmarks/tune.py front PHOTOGRAPHS WORK [--tasks a,b] [--minutes 10]
    The time that the tuned front needs to reach each reference row's AUC. It needs an idle machine.
python tests/benchmarks/tune.py sweep PHOTOGRAPHS WORK [--tasks strecha] [--seeds 5]
    Against a full sweep of 504 configurations, in a tenth of its time. It needs an idle machine.
python tests/benchmarks/tune.py equal PHOTOGRAPHS WORK [--seeds 20]
    How often it claims a gain among made-up matchers that are all equally good. It reads no photographs.
"""

import argparse
import json
import shutil
import sys
import time
from pathlib import Path
from statistics import geometric_mean

sys.path.insert(0, str(Path(__file__).parents[1]))

import matchbench
from matchbench import Limits, Sweep
from matchbench.geometry.metrics import auc
from matchbench.meters.platform import detect_platform
from matchbench.study.costs import costs_of
from matchbench.study.results import load_results
from matchbench.study.store import Study
from matchbench.tuning.split import split_pairs
from studies import make_study, write_matcher
from tuning.made_up_matchers import EQUALLY_GOOD

PUBLISHED = Path(__file__).parents[2] / "data"
TASKS = ["strecha", "euroc_v1_01", "tum_fr3_office", "rendered-day-night"]
RELEASED = ["orb", "sift", "xfeat", "xfeat-lighterglue", "aliked-lightglue", "disk-lightglue"]
LEAST_AUC = 30
GRID = {
    "matchers": ["orb", "sift"],
    "set": {
        "features": [256, 512, 1024],
        "ratio": [0.75, 0.8, 0.85, 0.9],
        "levels": [2, 4],
        "fast_threshold": [7, 20],
        "octave_layers": [2, 3, 4],
        "border": [31],  # these two are fixed, so that the search keeps to the sweep's space
        "contrast_threshold": [0.0067],
    },
    "resolutions": [128, 160, 192, 256, 320, 384],
    "quick": True,  # on both sides; the full protocol would make the sweep take over an hour
    "device": "cpu",
}
GRID_LIMIT_MS = 20


def remembered(path, measure):
    if not path.exists():
        path.write_text(json.dumps(measure()))
    return json.loads(path.read_text())


def bare_study(photographs, work, task, name):
    """A study with that task and no results. One that is there already is left as it is."""
    imported = work / f"{task}-imported"
    if not (imported / "tasks").exists() or not Study(imported).task(task):
        if task.startswith("rendered"):
            matchbench.add_rendered_tasks(imported)
        elif task.startswith("euroc"):
            matchbench.import_task("euroc", photographs / task, imported, task, matchbench.Options())
        else:
            matchbench.import_task("pairs", photographs / task / "pairs.txt", imported, task, matchbench.Options())
    study = work / f"{task}-{name}"
    return study if study.exists() else shutil.copytree(imported, study)


def platform_here(results):
    hardware = detect_platform("cpu", None)[0].hardware
    return next((name for name, platform in results.platforms.items() if platform.hardware == hardware), None)


def rows_of(study, task):
    """Each timed row, with its AUCs on the two sides of the split."""
    results = load_results(Study(study))
    here = platform_here(results)
    split = split_pairs(results.tasks[task])
    timed = {unit.origin.slot: unit for unit in results.resources if unit.origin.platform == here}
    rows = []
    for unit in results.scores:
        ms = costs_of(timed.get(unit.origin.slot), results.tasks[task], unit.estimator.label).total_ms
        if (unit.origin.task, unit.origin.platform) == (task, here) and unit.status == "ok" and ms:
            search, held_out = (auc(unit.error[list(pairs)], 10) for pairs in split[:2])
            row = {"name": f"{unit.origin.configuration} with {unit.estimator.label}", "ms": ms, "auc": held_out}
            tuned = (task, unit.origin.configuration, unit.estimator.label) in results.tuned
            rows.append(row | {"search": search, "estimator": unit.estimator.label, "tuned": tuned})
    return rows


def released_rows(photographs, work, task):
    """Those of the published study, if it has these pairs on this hardware. Otherwise they are measured."""
    study, published = bare_study(photographs, work, task, "released"), load_results(Study(PUBLISHED))
    own = Study(study).task(task)
    same_pairs = task in published.tasks and published.tasks[task].pairs_digest == own.pairs_digest
    if same_pairs and platform_here(published):
        return rows_of(PUBLISHED, task)
    options = {"tasks": [task], "estimator": "opencv,poselib", "device": "cpu", "quick": True}
    matchbench.run_sweep(study, Sweep(matchers=RELEASED, **options))
    return rows_of(study, task)


def quickest(rows, least_auc):
    return min((row for row in rows if row["auc"] >= least_auc), key=lambda row: row["ms"], default=None)


def timed_tune(study, task, *limits, **options):
    start_s = time.monotonic()
    tuning = matchbench.tune(study, task, *limits, **options)
    return {"best": tuning.best, "tried": tuning.tried, "seconds": time.monotonic() - start_s}


def front(arguments):
    photographs, work, minutes, means = arguments.photographs, arguments.work, arguments.minutes, []
    for task in arguments.tasks or TASKS:
        released = remembered(work / f"{task}-released.json", lambda task=task: released_rows(photographs, work, task))
        study = bare_study(photographs, work, task, f"front-{minutes:g}")
        run = remembered(
            work / f"{study.name}.json", lambda s=study, t=task: timed_tune(s, t, minutes=minutes, device="cpu")
        )
        print(f"\n{task}: {run['tried']} candidates in {run['seconds']:.0f} s, of {60 * minutes:.0f}")
        references, tuned = [row for row in released if row["estimator"] == "opencv"], rows_of(study, task)
        gains = []
        for row in sorted(references, key=lambda row: row["ms"]):
            if row["auc"] > LEAST_AUC and row is quickest(references, row["auc"]):
                # Where the front does not reach it, a user stays with the first release's best, and gains no more.
                either, own = quickest(released, row["auc"]), quickest(tuned, row["auc"])
                gains.append((row["ms"] / own["ms"], either["ms"] / own["ms"]) if own else (1, 1))
                reached = f"{own['ms']:.1f} ms by {own['name']}" if own else "NOT REACHED, which counts as no gain"
                print(f"  AUC {row['auc']:.1f}, {row['name']}, {row['ms']:.0f} ms ({either['ms']:.0f}): {reached}")
        means.append([geometric_mean(each) for each in zip(*gains, strict=True)])
        print("  {:.2f} times as quick as the reference rows, and {:.2f} as either estimator".format(*means[-1]))
    overall = (geometric_mean(each) for each in zip(*means, strict=True))
    print("\nOver these tasks: {:.2f} (the aim is 4) and {:.2f} (the aim is 2)".format(*overall))


def sweep(arguments):
    photographs, work = arguments.photographs, arguments.work
    for task in arguments.tasks or TASKS[:1]:

        def swept(task=task):
            shutil.rmtree(work / f"{task}-sweep", ignore_errors=True)  # a resumed sweep would look too quick
            study, start_s = bare_study(photographs, work, task, "sweep"), time.monotonic()
            matchbench.run_sweep(study, Sweep(tasks=[task], estimator="usac", **GRID))
            return {"seconds": time.monotonic() - start_s, "rows": rows_of(study, task)}

        full = remembered(work / f"{task}-sweep.json", swept)
        choice = max((row for row in full["rows"] if row["ms"] <= GRID_LIMIT_MS), key=lambda row: row["search"])
        print(f"{task}: the sweep of {len(full['rows'])} took {full['seconds']:.0f} s.")
        print(f"  Within {GRID_LIMIT_MS} ms it picks {choice['name']}, AUC {choice['auc']:.1f}")
        close = 0
        for seed in range(arguments.seeds or 5):
            study = bare_study(photographs, work, task, f"seed-{seed}")
            # A twentieth less, so that a little overtime still keeps it within the tenth.
            options = {"minutes": 0.95 * full["seconds"] / 600, "seed": seed, "estimators": ["usac"], **GRID}
            run = remembered(
                work / f"{study.name}.json",
                lambda s=study, t=task, o=options: timed_tune(s, t, Limits(max_total_ms=GRID_LIMIT_MS), **o),
            )
            best = run["best"] or {"matcher": "nothing", "resolution": 0, "held_out_auc": 0}
            close += best["held_out_auc"] >= choice["auc"] - 2 and run["seconds"] <= full["seconds"] / 10
            print(
                f"  Seed {seed}: AUC {best['held_out_auc']:.1f} by {best['matcher']} at {best['resolution']} px, "
                f"of {run['tried']} in {run['seconds']:.0f} s"
            )
        print(f"  Within 2 points in a tenth of the time: {close} of {arguments.seeds or 5} (the aim is 4 of 5)")


def equal(arguments):
    claims, flattery = [], []
    for seed in range(arguments.seeds or 20):

        def tuned(seed=seed):
            folder = arguments.work / f"equal-{seed}"
            shutil.rmtree(folder, ignore_errors=True)
            study, matcher = make_study(folder, pairs=60, seed=seed), write_matcher(folder, EQUALLY_GOOD)
            options = {"resolutions": [128], "estimators": ["opencv"], "quick": True, "device": "cpu", "seed": seed}
            tuning = matchbench.tune(study, limits=Limits(max_total_ms=500), matchers=[matcher], minutes=1, **options)
            search = {row["tuned"]: row["search"] for row in rows_of(study, "walk")}
            found = tuning.best["held_out"]["walk"]
            return {"ahead": tuning.best["ahead"], "search": search.get(True, search[False]) - search[False], **found}

        run = remembered(arguments.work / f"equal-{seed}.json", tuned)
        claims.append(run["ahead"])
        flattery.append((run["search"], run["difference"]))
        print(
            f"Seed {seed}: {run['search']:+.1f} in the search, {run['difference']:+.1f} held out", "CLAIM" * claims[-1]
        )
    search, held_out = (sum(each) / len(each) for each in zip(*flattery, strict=True))
    print(f"A gain was claimed in {sum(claims)} of {len(claims)} runs (the aim is at most one in ten).")
    print(f"The winner's mean lead was {search:+.1f} points on the search's pairs, and {held_out:+.1f} held out.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["front", "sweep", "equal"])
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--tasks", type=lambda text: text.split(","))
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seeds", type=int)
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    sys.stdout.reconfigure(line_buffering=True)
    globals()[given.step](given)
