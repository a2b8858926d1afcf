"""Each back end and precision against torch in FP32: time, agreement, accuracy and memory.

python tests/benchmarks/backends.py STUDY time|accuracy|memory [--tasks a,b] [--resolutions 512] [--pairs 6]

STUDY holds the tasks with their images. `time` gives each variant a process, and the processes take turns on pairs that
they have not seen. `accuracy` and `memory` add rows to STUDY, and resume.
"""

import argparse
import time
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import matchbench
from matchbench.matchers.catalogue import resolve
from matchbench.matchers.loaded import load
from matchbench.meters.runtime import timed
from matchbench.runner.resources.supervisor import worker_environment
from matchbench.study.results import load_results
from matchbench.study.store import Study
from matchbench.tasks.images import resize
from matchbench.workers.process import Worker

FAMILIES = "xfeat,xfeat-lighterglue,aliked-lightglue,disk-lightglue"
MODES = "torch:fp32,torch:bf16,onnxruntime:fp32,onnxruntime:int8,openvino:fp32,openvino:bf16,openvino:int8"
_loaded = []


def variant(family, backend):
    return family if backend == "torch" else f"{family}[backend={backend}]"


def start(spec, precision):
    _loaded.append(load(resolve(spec), "cpu", precision))
    yield


def call(pairs):
    """The first pair warms up."""
    results = []
    for images in pairs:
        _loaded[0].prepare(*(image.shape for image in images))
        found, ms = timed(_loaded[0].match_in_place, lambda: None, *images)
        results.append((found.points, ms))
    yield from results[1:]


def agreement(found, expected):
    """Of the larger of the two sets, how many matches have one within 0.1 px in the other."""
    from scipy.spatial import KDTree

    same = (KDTree(found).query(expected, p=np.inf)[0] < 0.1).sum() if len(found) and len(expected) else 0
    return same, max(len(found), len(expected))


def pairs_of(options, name, resolution):
    results = load_results(Study(options.study))
    task = results.tasks[name]
    files = results.study.image_paths(task)
    for index in np.linspace(0, len(task.pairs) - 1, options.pairs + 1).astype(int):
        pair = task.pairs[index]
        yield [resize(Image.open(files[view]).convert("RGB"), resolution) for view in (pair.view0, pair.view1)]


def time_all(options):
    here = import_module(Path(__file__).stem)  # as the workers know it
    for family in options.families:
        with ExitStack() as stack:
            workers = {mode: stack.enter_context(Worker(worker_environment("cpu"))) for mode in options.modes}
            for (backend, precision), worker in workers.items():
                list(worker.stream(here.start, variant(family, backend), precision))
            for resolution in options.resolutions:
                rows = []
                for task in options.tasks:
                    pairs, calls = list(pairs_of(options, task, resolution)), {}
                    for mode, worker in workers.items():
                        time.sleep(0.3)  # for the last library's threads to stop spinning
                        calls[mode] = list(worker.stream(here.call, pairs))
                        for (points, ms), (expected, torch_ms) in zip(
                            calls[mode], calls[options.modes[0]], strict=True
                        ):
                            rows.append((" ".join(mode), ms, torch_ms / ms, *agreement(points, expected)))
                table = pd.DataFrame(rows, columns=["mode", "ms", "speed-up", "same", "of"]).groupby("mode", sort=False)
                shown = table[["ms", "speed-up"]].median().assign(agree=100 * table.same.sum() / table.of.sum())
                print(f"\n{family} at {resolution} px\n{shown.round(2)}", flush=True)


def run(options, only, families):
    for backend, precision in options.modes:
        sweep = matchbench.Sweep(
            tasks=options.tasks,
            matchers=[variant(family, backend) for family in families],
            resolutions=options.resolutions,
            precisions=[precision],
            estimator="poselib",
            only=only,
            device="cpu",
            platform=options.platform,
        )
        matchbench.run_sweep(options.study, sweep)
    rows = matchbench.read_tables(options.study)[only]
    return rows[rows.task.isin(options.tasks) & rows.resolution.isin(options.resolutions) & rows.family.isin(families)]


def accuracy(options):
    rows = run(options, "accuracy", options.families).query("estimator == 'poselib'")
    index = ["family", "resolution", "matcher", "precision"]
    print(rows.pivot_table(["auc_5", "auc_10", "auc_20"], index, "task").round(1).to_string())


def memory(options):
    print(run(options, "resources", ["xfeat"])[["task", "matcher", "precision", "memory_gib", "runtime_ms"]].round(3))


def main():
    steps = {"time": time_all, "accuracy": accuracy, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("step", choices=steps)
    parser.add_argument("--tasks", default="strecha,euroc_v1_01", type=lambda text: text.split(","))
    parser.add_argument("--families", default=FAMILIES, type=lambda text: text.split(","))
    parser.add_argument("--modes", default=MODES, type=lambda text: [(*m.split(":"),) for m in text.split(",")])
    parser.add_argument("--resolutions", default="512", type=lambda text: [*map(int, text.split(","))])
    parser.add_argument("--pairs", default=6, type=int, help="of each task, for `time`")
    parser.add_argument("--platform")
    options = parser.parse_args()
    steps[options.step](options)


if __name__ == "__main__":
    main()
