"""Measures the study that is published in data/, in stages, the most valuable first. Run it again to resume.

docs/published-study.md has the details.
"""

import argparse
import csv
import json
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import matchbench
from matchbench.cli.terminal import TerminalReporter
from matchbench.records.configuration import Configuration
from matchbench.study.contribution import drop_sources
from matchbench.study.results import Results, load_sound_results
from matchbench.study.schema import Resources
from matchbench.study.store import Study

DATA = Path(__file__).parents[2] / "data"
PLATFORM, ONE_CORE = "Cloud VM, 2 AMD EPYC cores", "Cloud VM, 1 AMD EPYC core"  # change them to describe your machine
ESTIMATORS = "opencv,usac,magsac,poselib"
MAX_BYTES = 25e6

DATASETS = {"wxbs": None, "roadscene": 60, "buddha": None}  # pairs, where not all
TITLES = {"wxbs": "WxBS: night and seasons", "roadscene": "RoadScene: visible to thermal"}
FIRST_TASKS = ["strecha", "euroc_v1_01", "sthereo_thermal14", "metu_vistir", "rendered-viewpoint", "rendered-day-night"]
# The reference rows of up to half a second. Costlier ones keep what data/ has for them.
REFERENCE = {
    "orb,sift,xfeat": [128, 256, 512, 1024],
    "xfeat-lighterglue,aliked-lightglue": [128, 256, 512],
    "disk-lightglue": [128, 256],
}
MORE_MATCHERS, MORE_TASKS = "aliked,disk,xfeat-star,sift-colmap", ["strecha", "wxbs", "buddha"]
LEARNED = "xfeat,xfeat-lighterglue,aliked-lightglue,disk-lightglue"
BACKENDS = {"onnxruntime": ["fp32"], "openvino": ["fp32", "bf16"]}
BACKEND_TASKS = ["strecha", "rendered-viewpoint"]  # a contributed platform joins the accuracy of the second
TUNED_TASKS, TUNE_MINUTES = ["euroc_v1_01", "strecha", "buddha", "sthereo_thermal14"], 5
ONE_CORE_TASKS, ONE_CORE_MS = ["strecha", "euroc_v1_01"], 200
ABOUT = {
    "strecha": {
        "title": "Strecha: buildings",
        "description": "A fountain, a church front and a castle courtyard, from viewpoints some steps apart.",
        "credit": "Strecha, von Hansen, Van Gool, Fua and Thoennessen, CVPR 2008.",
        "poses_from": "Ground truth from laser scans.",
        "origin": "github.com/openMVG/SfM_quality_evaluation at 348a981, images halved",
    },
    "euroc_v1_01": {
        "title": "EuRoC V1_01: drone indoors",
        "description": "A drone's wide-angle grey camera in a room, up to 1.4 m and 45 degrees apart.",
        "credit": "Burri et al., IJRR 2016 (ETH ASL). Trajectory recomputed by the OpenVINS authors.",
        "poses_from": "Ground truth from Vicon motion capture and the IMU.",
        "origin": "github.com/pablopalafox/photometricBA at 8cbd86b (frames), github.com/rpng/open_vins at 6948812",
    },
    "sthereo_thermal14": {
        "title": "Thermal driving",
        "description": "Raw 14-bit thermal frames from a moving car, most likely STheReO's left thermal camera.",
        "credit": "Gil, Jeon and Kim, Fieldscale, RA-L 2024.",
        "poses_from": "An estimate, not ground truth: our own structure from motion with SIFT, which may favour SIFT.",
        "origin": "github.com/HyeonJaeGil/fieldscale at 61188a5, assets/video",
    },
    "metu_vistir": {
        "title": "METU-VisTIR: visible to thermal",
        "description": "A visible image against a thermal one from another viewpoint, outdoors and indoors.",
        "credit": "Tuzcuoglu, Koksal, Sofu, Kalkan and Alatan, CVPRW 2024 (CC BY-NC-SA 4.0).",
        "poses_from": "An estimate, not the authors' ground truth: our own fit, good to a degree or two. "
        "Read AUC@10 and AUC@20.",
        "origin": "github.com/OnderT/XoFTR at e9635d8, assets/METU_VisTIR_samples",
    },
}


def write_csv(listing: Path, out: Path) -> Path:
    """From a list of {image0, image1, camera0, camera1, T_0to1}, each camera being {K, dist}."""
    rows = []
    for pair in json.loads(listing.read_bytes()):
        row = {"image0": pair["image0"], "image1": pair["image1"]}
        for side in "01":
            (fx, _, cx), (_, fy, cy), _ = pair[f"camera{side}"]["K"]
            row |= {f"fx{side}": fx, f"fy{side}": fy, f"cx{side}": cx, f"cy{side}": cy, f"lens{side}": "radtan"}
            terms = zip(("k1", "k2", "p1", "p2", "k3"), pair[f"camera{side}"]["dist"], strict=False)
            row |= {f"{term}_{side}": value for term, value in terms}
        for i, (axis, values) in enumerate(zip("xyz", pair["T_0to1"], strict=False), 1):
            row |= dict(zip((f"r{i}1", f"r{i}2", f"r{i}3", f"t{axis}"), values, strict=True))
        rows.append(row)
    with out.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return out


def import_tasks(photographs: Path, datasets: Path | None, study: Path) -> None:
    """A new study starts from data/, whose rendered tasks and costly rows it keeps."""
    if not study.exists():
        matchbench.merge([DATA], study)
    with tempfile.TemporaryDirectory() as scratch:
        for name, about in ABOUT.items():
            folder, options = photographs / name, matchbench.Options()
            if name == "strecha":
                form, source = "pairs", folder / "pairs.txt"
            elif name == "euroc_v1_01":
                form, source = "euroc", folder
            else:
                form, source = "csv", write_csv(folder / "pairs.json", Path(scratch) / f"{name}.csv")
                options = matchbench.Options(images=folder)
            matchbench.import_task(form, source, study, name, options, private=True, notify=print, **about)
    for name, pairs in DATASETS.items():
        options = matchbench.Options(images=datasets and datasets / name, pairs=pairs)
        matchbench.import_task("dataset", name, study, name, options, title=TITLES.get(name), notify=print)


def sweep(tasks: Iterable[str], matchers: str, resolutions: list[int], **options: object) -> matchbench.Sweep:
    options = {"estimator": ESTIMATORS, "device": "cpu", "platform": PLATFORM} | options
    return matchbench.Sweep(tasks=[*tasks], matchers=matchers.split(","), resolutions=resolutions, **options)


def resource_sweeps(rows: Iterable[Resources], **options: object) -> Iterator[matchbench.Sweep]:
    """One for each configuration of these rows."""
    tasks: dict[Configuration, list[str]] = defaultdict(list)
    for row in rows:
        tasks[row.origin.configuration].append(row.origin.task)
    for (matcher, resolution, precision), names in tasks.items():
        yield sweep(names, matcher, [resolution], precisions=[precision], only="resources", **options)


def timed_rows(results: Results) -> list[Resources]:
    """Those of the main platform, without tuned ones, the quickest first."""
    tuned = {(task, configuration) for task, configuration, _ in results.tuned if "[" in configuration.matcher}
    rows = [row for row in results.resources if row.origin.platform == PLATFORM and row.status == "ok"]
    return sorted((row for row in rows if (row.origin.task, row.origin.configuration) not in tuned), key=runtime_ms)


def runtime_ms(row: Resources) -> float:
    return row.measurement.figures.runtime_ms or 0


def new_tasks(results: Results) -> Iterator[matchbench.Sweep]:
    yield from (sweep(DATASETS, *rows) for rows in REFERENCE.items())
    yield sweep(DATASETS, "disk-lightglue", [512])


def estimators(results: Results) -> Iterator[matchbench.Sweep]:
    """data/ has few correspondences, so the pairs are matched again."""
    return (sweep(FIRST_TASKS, *rows, only="accuracy") for rows in REFERENCE.items())


def costs(results: Results) -> Iterator[matchbench.Sweep]:
    """Times again the rows that lack frame_ms and p95_ms, or were disturbed."""
    wanted = {(name, px) for names, pixels in REFERENCE.items() for name in names.split(",") for px in pixels}
    rows = [row for row in timed_rows(results) if (row.origin.matcher, row.origin.resolution) in wanted]
    return resource_sweeps((row for row in rows if not row.measurement.tail or row.disturbed), redo=True)


def backends(results: Results) -> Iterator[matchbench.Sweep]:
    for backend, precisions in BACKENDS.items():
        yield sweep(BACKEND_TASKS, LEARNED, [512], set={"backend": [backend]}, precisions=precisions)


def more_matchers(results: Results) -> Iterator[matchbench.Sweep]:
    return (sweep(MORE_TASKS, MORE_MATCHERS, [resolution]) for resolution in (512, 256))


def one_core(results: Results) -> Iterator[matchbench.Sweep]:
    rows = (row for row in timed_rows(results) if row.origin.task in ONE_CORE_TASKS and runtime_ms(row) < ONE_CORE_MS)
    return resource_sweeps(rows, cores=1, platform=ONE_CORE)


def measure(sweeps: Callable[[Results], Iterator[matchbench.Sweep]], study: Path, dry_run: bool) -> float:
    """Returns the estimate in seconds, as `matchbench run --dry-run` makes it."""
    total_s = 0.0
    for each in sweeps(load_sound_results(Study(study))):
        if dry_run:
            plan = matchbench.plan_sweep(study, each)
        else:
            with TerminalReporter() as reporter:
                outcome = matchbench.run_sweep(study, each, reporter)
            for failure in outcome.failures:
                print(f"{failure.slot} failed: {failure.reason}")
            plan = outcome.plan
        total_s += sum(work.expected_s for work in plan.accuracy) / each.parallel
        total_s += sum(work.expected_s for work in (*plan.resources, *plan.poses))
    return total_s


def tune(study: Path, dry_run: bool) -> float:
    """A search would spend its minutes again, so a finished one leaves a mark."""
    left = {task: mark for task in TUNED_TASKS if not (mark := study / "work" / f"tuned-{task}").exists()}
    for task, mark in () if dry_run else left.items():
        with TerminalReporter() as reporter:
            matchbench.tune(study, task, minutes=TUNE_MINUTES, device="cpu", platform=PLATFORM, reporter=reporter)
        mark.parent.mkdir(exist_ok=True)
        mark.touch()
    return 60 * TUNE_MINUTES * len(left)


def export(study: Path, out: Path) -> None:
    """Of a data set, it keeps only our correspondences. `build.py --download` fetches the rest."""
    results = matchbench.export(study, out)
    drop_sources(results.study, [task for task in results.tasks.values() if task.dataset and not task.private])
    _, faults = matchbench.verify(out)
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    print(
        f"{out} has {len(results.scores)} accuracy and {len(results.resources)} resource rows in {size / 1e6:.1f} MB."
    )
    if faults or size > MAX_BYTES:
        sys.exit("\n".join(faults) or f"That is more than {MAX_BYTES / 1e6:.0f} MB.")


MEASURING: dict[str, Callable[[Path, bool], float]] = {
    "new-tasks": partial(measure, new_tasks),
    "backends": partial(measure, backends),
    "estimators": partial(measure, estimators),
    "costs": partial(measure, costs),
    "tuned": tune,
    "matchers": partial(measure, more_matchers),
    "one-core": partial(measure, one_core),
}
STAGES = ["import", *MEASURING, "export"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path, help=f"has a folder for each of {', '.join(ABOUT)}")
    parser.add_argument("study", type=Path, help="the working study")
    parser.add_argument("out", type=Path, help="a new export, or one to update")
    parser.add_argument(
        "--datasets", type=Path, help=f"has copies of {', '.join(DATASETS)}; otherwise they are fetched"
    )
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--dry-run", action="store_true", help="import, and estimate what is left of each stage")
    options = parser.parse_args()
    if "import" in options.stages:
        import_tasks(options.photographs, options.datasets, options.study)
    total_s = 0.0
    for stage in (stage for stage in options.stages if stage in MEASURING):
        start_s = time.monotonic()
        total_s += (expected_s := MEASURING[stage](options.study, options.dry_run))
        took = "" if options.dry_run else f", took {(time.monotonic() - start_s) / 60:.1f} min"
        print(f"{stage}: estimated at {expected_s / 60:.1f} min{took}", flush=True)
    if options.dry_run:
        print(f"In all: {total_s / 60:.0f} min. one-core grows with the rows that the stages before it add.")
    elif "export" in options.stages:
        export(options.study, options.out)


if __name__ == "__main__":
    try:
        main()
    except matchbench.UserError as error:
        sys.exit(str(error))
