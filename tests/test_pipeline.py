"""`matchbench.load` gives what a study measured."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import matchbench
from matchbench.geometry.metrics import pose_errors
from matchbench.study.results import load_results
from matchbench.study.store import Study
from studies import run

DATA = Path(__file__).parents[1] / "data"


class Corners:
    settings = {"inset": 0}

    def match(self, image0, image1):
        return [np.array([[0, 0], image.shape[1::-1]]) - 0.5 for image in (image0, image1)]


def test_it_gives_the_studys_matches_and_poses(tmp_path):
    study, task = Study.create(tmp_path), Study(DATA).task("rendered-viewpoint")
    study.put(task)
    shutil.copytree(DATA / "images", tmp_path / "images")
    run(tmp_path, "sift[features=300]", resolutions=[200], estimator="usac")
    results, pipeline = load_results(study), matchbench.load("sift[features=300]", resolution=200, estimator="usac")
    [scores] = results.scores
    for pair, stored in results.points(scores, np.argsort(scores.error)[:3].tolist()):
        images = [np.array(Image.open(study.bundled_path(view)).convert("RGB")) for view in task.views_of(pair)]
        small = task.geometry(pair, 200).camera0
        scale = np.tile((images[0].shape[1] / small.width, images[0].shape[0] / small.height), 2)
        keyframe = pipeline.extract(images[0])
        np.testing.assert_allclose(
            np.hstack(pipeline.match(keyframe, images[1])), (stored + 0.5) * scale - 0.5, atol=1e-3
        )
        cameras = [task.reference.cameras[view] for view in (task.pairs[pair].view0, task.pairs[pair].view1)]
        pose = pipeline.pose(keyframe, images[1], *cameras)
        assert max(pose_errors(pose.T_0to1, task.geometry(pair, 200).T_0to1)) == scores.error[pair] < 5


@pytest.mark.parametrize("resolution", [None, 64, 1000])
def test_points_are_in_the_pixels_of_images_of_any_size(resolution):
    class Local(Corners): ...

    images = np.zeros((313, 471, 3), np.uint8), np.zeros((339, 257), np.uint8)
    points0, points1 = matchbench.load(Local, resolution).match(*images)
    assert (points0.tolist(), points1.tolist()) == ([[-0.5, -0.5], [470.5, 312.5]], [[-0.5, -0.5], [256.5, 338.5]])


def test_wrong_input_is_named_and_a_blank_image_gives_no_pose():
    pipeline, blank = matchbench.load("orb", 128), np.zeros((90, 120, 3), np.uint8)
    assert pipeline.pose(blank, blank, [[99, 0, 60], [0, 99, 45], [0, 0, 1]]).T_0to1 is None
    with pytest.raises(matchbench.UserError, match="float64"):
        pipeline.match(blank / 255, blank)
    with pytest.raises(matchbench.UserError, match="camera is for 640 x 480"):
        pipeline.pose(blank, blank, matchbench.Camera(640, 480, 99, 99, 320, 240))
    with pytest.raises(matchbench.UserError, match="A camera is"):
        pipeline.pose(blank, blank, [99, 99, 60, 45])


def test_the_package_lists_its_functions():
    assert {"load", "run_sweep", "Sweep"} <= set(dir(matchbench))
    assert all(callable(getattr(matchbench, name)) for name in dir(matchbench))


HOST = """
import pickle, sys
import matchbench, numpy as np
count = lambda matcher: len(matchbench.load(matcher).match(*np.zeros((2, 9, 9), np.uint8))[0])
assert count("a/mine.py:Mine") == 1
import mine, state
kept, mine.Mine.more = state.Kept(), 4
assert count(mine.Mine) == 5
assert count("b/mine.py:Mine") == 2
assert sys.modules["state"] is state and pickle.dumps(kept)
"""
MINE = """
import numpy as np, utils
class Mine:
    more = 0
    def match(self, *images): return [np.ones((utils.COUNT + self.more, 2))] * 2
"""


def test_it_leaves_the_programs_modules_alone_and_runs_a_class_as_it_is(tmp_path):
    for folder, count in (("a", 1), ("b", 2)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mine.py").write_text(MINE)
        (tmp_path / folder / "utils.py").write_text(f"COUNT = {count}")
    (tmp_path / "a/state.py").write_text("class Kept: pass")
    subprocess.run([sys.executable, "-c", HOST], cwd=tmp_path, check=True)
    with pytest.raises(matchbench.UserError, match="not an instance"):
        matchbench.load(Corners())
