"""Small studies with known answers, and matchers that behave or misbehave to order."""

import json
import subprocess
import sys
import textwrap
import time

import numpy as np
import pandas as pd
import psutil
from PIL import Image
from scipy.spatial.transform import Rotation

from matchbench import Reporter, Sweep, read_tables, run_sweep
from matchbench.geometry.camera import Camera
from matchbench.study.store import Study
from matchbench.tasks.assemble import Shot, ShotPair, assemble
from tasks.sources import project

CAMERAS = (
    Camera(640, 360, 520, 505, 322.3, 176.9, "radtan", (-0.28, 0.07, 0.001, -0.002)),
    Camera(313, 471, 400, 410, 150.2, 240.1, "fisheye", (0.03, -0.02, 0.004, -0.001)),
    Camera(500, 375, 380, 380, 249.5, 187.0),
)

# The colour of a picture says which view it is, and the answers are in the pixels of the original files.
ORACLE = """
import json, os, time
from pathlib import Path
import numpy as np

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text())

def log(*words):
    with open(HERE / "calls.log", "a") as file:
        print(*words, file=file)

class Oracle:
    name = "oracle"

    def __init__(self, device, precision):
        pass

    def exact(self, view, shape):
        (width, height), points = ANSWERS[str(view)]
        return (np.array(points) + 0.5) * (shape[1] / width, shape[0] / height) - 0.5

    def match(self, image0, image1):
        log("match", os.getpid(), max(image0.shape))
        return self.exact(image0[0, 0, 0], image0.shape), self.exact(image1[0, 0, 0], image1.shape)
"""


def make_study(folder, pairs=4, name="walk", seed=0, **about):
    """A study in `folder`/study with one task: a chain of views, each with its own size, lens and pose."""
    rng = np.random.default_rng(seed)
    world = rng.uniform((-1, -1, 5), (1, 1, 9), (80, 3))
    (folder / "images").mkdir(parents=True, exist_ok=True)
    shots, poses, answers = [], [], {}
    for view in range(pairs + 1):
        camera, pose = CAMERAS[view % len(CAMERAS)], np.eye(4)
        pose[:3, :3] = Rotation.from_rotvec(rng.uniform(-0.03, 0.03, 3)).as_matrix()
        pose[:3, 3] = (0.4 * (-1) ** view, *rng.uniform(-0.2, 0.2, 2))
        path = folder / "images" / f"{view}.png"
        Image.new("RGB", (camera.width, camera.height), (view, seed, 0)).save(path)
        answers[view] = (camera.width, camera.height), project(camera, pose, world).tolist()
        shots.append(Shot(path, camera))
        poses.append(pose)
    (folder / "answers.json").write_text(json.dumps(answers))
    chain = [ShotPair(shots[i], shots[i + 1], poses[i + 1] @ np.linalg.inv(poses[i])) for i in range(pairs)]
    study = Study.create(folder / "study")
    study.put(assemble(name, folder / "images", chain, **about))
    study.set_image_folder(name, folder / "images")
    return study.root


def write_matcher(folder, body="pass", name="mine"):
    """A subclass of the oracle with this body. Returns what follows --matchers."""
    path = folder / f"matcher_{sum(name.encode())}.py"
    body = textwrap.indent(textwrap.dedent(body), "    ")
    path.write_text(f"{ORACLE}\nclass Mine(Oracle):\n    name = {name!r}\n{body}\n", "utf-8")
    return f"{path}:Mine"


def calls(folder):
    """The lines that the matchers have logged since this was last called."""
    log = folder / "calls.log"
    lines = [line.split() for line in log.read_text().splitlines()] if log.exists() else []
    log.unlink(missing_ok=True)
    return lines


class Notes(Reporter):
    def __init__(self):
        self.text = ""

    def note(self, message):
        self.text += message + "\n"


def run(study, *matchers, notes=None, **options):
    options = {"resolutions": [64], "only": "accuracy", "device": "cpu", **options}
    return run_sweep(study, Sweep(matchers=matchers or None, **options), notes)


def table(study, name):
    return read_tables(study)[name]


def same_tables(study0, study1):
    for name in ("accuracy", "pairs"):
        written = (pd.read_csv(study / "tables" / f"{name}.csv") for study in (study0, study1))
        pd.testing.assert_frame_equal(*written, check_exact=True)
    return len(table(study0, "pairs")) > 0


def published_text(*folders):
    """All that their files hold, apart from the library that draws charts."""
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file() and "plotly" not in path.name]
    return "".join(
        pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text("latin-1") for path in files
    )


def command(*arguments):
    return [sys.executable, "-m", "matchbench", *map(str, arguments)]


def cli(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, check=False, **options)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
