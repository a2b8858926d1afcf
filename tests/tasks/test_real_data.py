"""Real recordings, against the relative poses and scores that are listed beside them."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from matchbench.errors import UserError
from matchbench.geometry.estimators import Estimator
from matchbench.geometry.metrics import auc, pose_errors
from matchbench.matchers.catalogue import resolve
from matchbench.matchers.loaded import load
from matchbench.study.store import Study
from matchbench.tasks.calibration import read_calibration
from matchbench.tasks.images import decode, resize
from matchbench.tasks.manifest import Decoding
from matchbench.tasks.pair_set import spread
from tasks.sources import digests, imported, poses_by_names, write_rows

NATIVE = {  # with the most degrees from the listed poses: TUM's list takes the nearest pose, and we interpolate
    "tum_fr3_office": ("trajectory", "groundtruth.txt", {"intrinsics": "535.4,539.2,320.1,247.6"}, 0.2),
    "euroc_v1_01": ("euroc", "", {}, 1e-4),
    "lund_door_colmap": ("colmap", "sparse_txt", {}, 1e-3),
}


def listed_poses(folder):
    if (folder / "pairs.json").exists():
        rows = [(p["image0"], p["image1"], p["T_0to1"]) for p in json.loads((folder / "pairs.json").read_text())]
    else:
        rows = [(*row[:2], row[22:]) for row in map(str.split, (folder / "pairs.txt").read_text().splitlines())]
    poses = {(Path(a).name, Path(b).name): np.array(T, float).reshape(4, 4) for a, b, T in rows}
    return {(b, a): np.linalg.inv(T) for (a, b), T in poses.items()} | poses


def as_csv(folder, path):
    rows = []
    for pair in json.loads((folder / "pairs.json").read_text()):
        row, T = {"image0": pair["image0"], "image1": pair["image1"]}, np.array(pair["T_0to1"])
        for side in "01":
            camera = pair[f"camera{side}"]
            (fx, _, cx), (_, fy, cy), _ = camera["K"]
            terms = ("k1", "k2", "k3", "k4") if camera["model"] == "fisheye" else ("k1", "k2", "p1", "p2", "k3")
            cells = {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "lens": camera["model"]}
            row |= {
                f"{name}_{side}": value
                for name, value in (cells | dict(zip(terms, camera["dist"], strict=False))).items()
            }
        row |= {f"r{i + 1}{j + 1}": T[i, j] for i, j in np.ndindex(3, 3)}
        rows.append(row | dict(zip(("tx", "ty", "tz"), T[:3, 3], strict=True)))
    return write_rows(path, [rows[0], *(row.values() for row in rows)], ",")


def sift_errors(study, task, count=None):
    sift, paths = load(resolve("sift"), "cpu", "native").matcher, Study(study).image_paths(task)
    features = cache(lambda view: sift.extract(resize(decode(paths[view], task.views[view].decoding), 1024)))
    errors = []
    for index, pair in spread(list(enumerate(task.pairs)), count):
        points = np.hstack(sift.match_features(features(pair.view0), features(pair.view1)))
        errors.append(task.geometry(index, 1024).score(points, Estimator()).error)
    return errors


@pytest.mark.parametrize("name", NATIVE)
def test_native_files_give_the_listed_poses_and_sift_agrees(shared_data, tmp_path, name):
    format, source, options, tolerance = NATIVE[name]
    task, listed = (
        imported(format, shared_data / name / source, study=tmp_path, **options),
        listed_poses(shared_data / name),
    )
    found = {(Path(a).name, Path(b).name): T for (a, b), T in poses_by_names(task).items()}
    common = found.keys() & listed.keys()
    assert len(common) >= 20 and max(max(pose_errors(found[key], listed[key])) for key in common) < tolerance
    assert np.median(sift_errors(tmp_path, task, 7)) < 3


def test_both_forms_of_a_real_model_agree(shared_data, tmp_path):
    forms = (shared_data / "lund_door_colmap" / form for form in ("sparse_txt", "sparse_bin"))
    assert len({digests(imported("colmap", form, study=tmp_path / form.name)) for form in forms}) == 1


@pytest.mark.parametrize("name", ["hilti_fisheye", "sthereo_thermal14", "metu_vistir"])
def test_lists_with_lenses_import_through_csv(shared_data, tmp_path, name):
    task = imported(
        "csv", as_csv(shared_data / name, tmp_path / "p.csv"), study=tmp_path / "s", images=shared_data / name
    )
    listed = json.loads((shared_data / name / "pairs.json").read_text())
    np.testing.assert_allclose(task.reference.poses, [np.ravel(pair["T_0to1"])[:12] for pair in listed], atol=1e-8)
    if name == "hilti_fisheye":
        assert auc(sift_errors(tmp_path / "s", task), 10) == pytest.approx(90.5, abs=5)
    if name == "sthereo_thermal14":
        np.testing.assert_allclose(task.views[0].decoding.bounds, (270, 5166), atol=5)


def test_the_inverse_of_a_straight_drive_is_caught(shared_data, tmp_path):
    folder = shared_data / "sthereo_thermal14"
    with pytest.raises(UserError, match="leave out --invert-poses"):
        imported("csv", as_csv(folder, tmp_path / "p.csv"), images=folder, pairs=12, invert_poses=True, check=True)


def test_real_calibration_files_give_the_listed_cameras(shared_data):
    thermal = read_calibration(shared_data / "sthereo_thermal14" / "calibration" / "thermal_14bit_left.yaml").camera
    assert (thermal.width, thermal.fx, thermal.distortion[0]) == pytest.approx((640, 429.43289, -0.358088), abs=1e-5)
    chain = shared_data / "hilti_fisheye" / "calibration" / "calib_3_cam0-1-camchain-imucam.yaml"
    left, right = (read_calibration(chain, name) for name in ("cam0", "cam1"))
    listed = json.loads((shared_data / "hilti_fisheye" / "pairs.json").read_text())[0]
    assert (right.camera.lens, list(right.camera.distortion)) == ("fisheye", listed["camera1"]["dist"])
    np.testing.assert_allclose(
        right.T_body_to_camera @ np.linalg.inv(left.T_body_to_camera), listed["T_0to1"], atol=1e-9
    )


def test_real_mosaics_demosaic_to_their_references(shared_data):
    references = sorted((shared_data / "sthereo_bayer" / "reference_rgb").iterdir())
    assert references
    for reference in references:
        (mosaic,) = (shared_data / "sthereo_bayer" / "image").rglob(reference.name)
        found = np.asarray(decode(mosaic, Decoding(bayer="BGGR")))
        np.testing.assert_array_equal(found[2:-2, 2:-2], np.asarray(Image.open(reference))[2:-2, 2:-2])
