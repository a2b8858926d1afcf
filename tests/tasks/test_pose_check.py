"""The check of the reference poses against SIFT."""

import re

import numpy as np
import pytest
from PIL import Image

from matchbench.errors import UserError
from matchbench.tasks.scenes import look_at
from tasks.sources import VIEW, assert_poses, imported, pair_fields, pose, tum_row, write_rows

RENDERED = f"{VIEW.fx},{VIEW.fy},{VIEW.cx},{VIEW.cy}"
OPENGL = np.diag([1.0, -1, -1, 1])
ROS = np.array([[0.0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1]])


def checked(walk, tmp_path, written, notes=None, **options):
    """Imports the walk from the poses that `written` makes of the true ones."""
    folder, truth = walk
    source = write_rows(tmp_path / "poses.txt", [tum_row(name[:-4], written(T)) for name, T in truth.items()])
    return imported("trajectory", source, notes, images=folder, intrinsics=RENDERED, check=True, pairs=6, **options)


def listed(walk, tmp_path, written, count=6):
    _, truth = walk
    pairs = list(zip(truth, list(truth)[2:], strict=False))[:count]
    rows = [pair_fields(a, b, written(np.linalg.inv(truth[b]) @ truth[a], a), VIEW, VIEW) for a, b in pairs]
    return write_rows(tmp_path / "p.txt", rows)


def test_opengl_axes_are_named_even_where_they_cost_only_a_few_degrees(town, tmp_path):
    truth = {}
    for step in range(6):
        view = look_at((1.2 * step - 3, -4, 2), (0.75 * step - 2, 15, 2))
        Image.fromarray(town.render(VIEW, view)).save(tmp_path / f"{step}.5.png")
        truth[f"{step}.5.png"] = np.linalg.inv(view)
    walk, notes = (tmp_path, truth), []
    with pytest.raises(UserError, match=r"are \d\.\d degrees.*OpenGL.*x right, y up, z back; add --axes opengl"):
        checked(walk, tmp_path, lambda T: T @ OPENGL)
    assert not list(tmp_path.glob("study*"))
    for remedy in ({"axes": "OpenGL"}, {"body_to_camera": "1,0,0,0,0,-1,0,0,0,0,-1,0"}):
        assert_poses(checked(walk, tmp_path, lambda T: T @ OPENGL, notes, **remedy), truth)
        assert notes[-1].startswith("Checked the poses")


@pytest.mark.parametrize(
    ("axes", "given", "advice"),
    [
        (ROS, None, "add --axes ros"),
        (ROS, "opengl", "add --axes ros"),
        (np.eye(4), "ned", "add --axes opencv"),
        (np.diag([1.0, -1, 1, 1]), None, "add --axes unity"),
        (np.diag([-1.0, -1, 1, 1]), None, "add --axes luf"),
    ],
)
def test_the_advice_on_axes_mends_a_list(walk, tmp_path, axes, given, advice):
    source = listed(walk, tmp_path, lambda T, _: axes.T @ T @ axes, 3)
    with pytest.raises(UserError, match=advice):
        imported("pairs", source, images=walk[0], check=True, axes=given)
    assert_poses(imported("pairs", source, images=walk[0], axes=advice.split()[2]), walk[1])


def test_a_missing_mount_stops_the_import_and_is_measured(walk, tmp_path):
    mount = pose(np.radians([2, 4, 7]), (0.08, -0.03, 0.02))
    with pytest.raises(UserError, match=r"turned by about \d+ degrees.*--body-to-camera") as stopped:
        checked(walk, tmp_path, lambda T: T @ mount)
    assert int(re.search(r"turned by about (\d+)", str(stopped.value))[1]) == pytest.approx(8.3, abs=2.5)


@pytest.mark.parametrize(("degrees", "count"), [(7, 6), (60, 1)])
def test_poses_that_would_spoil_the_scores_stop_the_import_with_no_explanation(walk, tmp_path, degrees, count):
    def disturbed(T, name):
        axis = np.random.default_rng(int(name[:10])).normal(size=3)
        return pose(np.radians(degrees) * axis / np.linalg.norm(axis), (0, 0, 0)) @ T

    source = listed(walk, tmp_path, disturbed, count)
    with pytest.raises(UserError, match=r"no usual misreading.*--no-check"):
        imported("pairs", source, images=walk[0], check=True)
    assert len(imported("pairs", source, images=walk[0], check=False).pairs) == count


def test_agreement_is_claimed_only_within_the_matches_scatter():
    from matchbench.tasks.check import verdict
    from matchbench.tasks.misreadings import CheckedPair
    from matchbench.tasks.two_view import fit_pose

    def said(noise_px, error_degrees):
        generator, pairs = np.random.default_rng(0), []
        for _ in range(5):
            true = pose(generator.normal(0, 0.1, 3), (1, *generator.normal(0, 0.3, 2)))
            points = generator.uniform((-3, -2, 5), (3, 2, 12), (300, 3))
            seen = points, points @ true[:3, :3].T + true[:3, 3]
            rays = [p[:, :2] / p[:, 2:] + generator.normal(0, noise_px / 500, (300, 2)) for p in seen]
            axis = generator.normal(size=3)
            reference = pose(np.radians(error_degrees) * axis / np.linalg.norm(axis), (0, 0, 0)) @ true
            pairs.append(CheckedPair(fit_pose(*rays, 1 / 500, reference), reference, {}))
        return verdict(pairs)

    assert said(0.1, 0).startswith("Checked the poses: 0.")
    assert re.match(r"The poses are 1\.\d degrees.*more than the matches' scatter", said(0.1, 1.5))
    assert said(0.8, 0.8).startswith("Checked the poses")


def test_many_pairs_that_are_typically_too_far_off_stop_the_import():
    from matchbench.tasks.check import verdict
    from matchbench.tasks.misreadings import CheckedPair
    from matchbench.tasks.two_view import PoseFit

    def pair(degrees, scatter):
        axis = np.random.default_rng(round(100 * degrees)).normal(size=3)
        seen = pose(np.radians(degrees) * axis / np.linalg.norm(axis), (0, 0, 0)) @ pose()
        return CheckedPair(PoseFit(seen[None], scatter), pose(), {})

    # Few pairs are surely over 3 degrees off, since those that differ most also scatter most.
    pairs = [
        pair(degrees + step / 50, scatter) for step in range(4) for degrees, scatter in ((2.5, 0.2), (5, 1), (8, 4))
    ]
    with pytest.raises(UserError, match="Scores against them would be wrong"):
        verdict(pairs)
    assert verdict(pairs[:3]).startswith("Warning")


def test_a_translation_of_the_other_sign_changes_no_score_and_passes(walk, tmp_path):
    flip, notes = np.diag([-1.0, -1, -1, 1]), []
    imported("pairs", listed(walk, tmp_path, lambda T, _: flip @ T @ flip, 3), notes, images=walk[0], check=True)
    assert notes[-1].startswith("Checked the poses") and "sign" in notes[-1]
