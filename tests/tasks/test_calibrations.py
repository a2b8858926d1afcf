"""Calibrations as their tools write them."""

import json
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from matchbench.errors import UserError
from matchbench.geometry.camera import Camera
from matchbench.tasks.calibration import read_calibration
from tasks.sources import MOUNT, SMALL, K, assert_poses, frames, imported, pose, pose_file, words

RADTAN = Camera(640, 480, 500.1, 510, 320, 240, "radtan", (-0.2, 0.05, 0.001, 0))
PINHOLE = replace(RADTAN, lens="pinhole", distortion=())
UNSIZED = replace(PINHOLE, width=0, height=0)
FISHEYE = replace(RADTAN, lens="fisheye", distortion=(0.1, 0.02, 0.003, 0.004))
MATRIX = "[500.1, 0, 3.2e2, 0., 510, 240, 0, 0, 1]"
ROWS = "500.1 0 320\n0 510 240\n0 0 1\n"
P = "500.1 0 320 {} 0 510 240 0 0 0 1 0"
NAMED = {"fx": 500.1, "fy": 510, "cx": 320, "cy": 240}
TERMS = {"k1": -0.2, "k2": 0.05, "p1": 0.001, "p2": 0}
FISHEYE_TERMS = {"k1": 0.1, "k2": 0.02, "k3": 0.003, "k4": 0.004}


def matrix(name, values, kind="d"):
    rows = np.atleast_2d(values)
    fields = {"rows": len(rows), "cols": rows.shape[1], "dt": kind, "data": f"[{', '.join(words(rows))}]"}
    return f"{name}: !!opencv-matrix\n" + "".join(f"   {key}: {value}\n" for key, value in fields.items())


def dotted(prefix, values):
    return "".join(f"{prefix}.{name}: {value}\n" for name, value in values.items())


def storage(suffix, **entries):
    file = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    entries = entries or {"camera_matrix": K(RADTAN), "distortion_coefficients": np.array([[-0.2, 0.05, 0.001, 0, 0]])}
    for name, value in ({"image_width": 640, "image_height": 480} | entries).items():
        file.write(name, value)
        file.writeComment("flags: none")
    return file.releaseAndGetString()


OPENCV = "%YAML:1.0\n---\nimage_width: 640\nimage_height: 480\n"
OPENCV += matrix("camera_matrix", K(RADTAN), "f") + matrix("distortion_coefficients", [-0.2, 0.05, 0.001, 0, 0])
ROS = f"""image_width: 640
image_height: 480
camera_matrix: {{rows: 3, cols: 3, data: {MATRIX}}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: [-0.2, 0.05, 0.001, 0, 0]}}
projection_matrix: {{rows: 3, cols: 4, data: [400, 0, 300, 0, 0, 400, 200, 0, 0, 0, 1, 0]}}
"""
ECHO = f"height: 480\nwidth: 640\ndistortion_model: plumb_bob\nD: [-0.2, 0.05, 0.001, 0, 0]\nK: {MATRIX}\n"
KALIBR = """cam0:
  camera_model: pinhole
  intrinsics: [500.1, 510, 320, 240]
  distortion_model: radtan
  distortion_coeffs: [-0.2, 0.05, 0.001, 0]
  resolution: [640, 480]
"""
OST = f"""# oST version 5.0 parameters\n\n[image]\n\nwidth\n640\n\nheight\n480\n\n[narrow_stereo/left]\n
camera matrix\n{ROWS}\ndistortion\n-0.2 0.05 0.001 0.0 0.0\n\nprojection\n400 0 300 0\n0 400 200 0\n0 0 1 0\n"""
SIZE = {"image_width": 640, "image_height": 480}
VINS = {"model_type": "PINHOLE", **SIZE, "distortion_parameters": TERMS, "projection_parameters": NAMED}
CAMODOCAL = {"k2": 0.1, "k3": 0.02, "k4": 0.003, "k5": 0.004, "mu": 500.1, "mv": 510, "u0": 320, "v0": 240}
REALSENSE = {"width": 640, "height": 480, "fx": 500.1, "fy": 510, "ppx": 320, "ppy": 240}
ORB3 = "%YAML:1.0\nCamera.width: 640\nCamera.height: 480\n"
FILES = {
    "OpenCV YAML": (storage(".yaml"), RADTAN),
    "OpenCV XML": (storage(".xml"), RADTAN),
    "OpenCV JSON": (storage(".json"), RADTAN),
    "OpenCV by hand": (OPENCV, RADTAN),
    "OpenCV from Windows": ("\ufeff" + OPENCV.replace("\n", "\r\n").replace("   ", "\t"), RADTAN),
    "OpenCV with other settings": (OPENCV + "alpha: 0.5\ns: 0\nfx: 4.2\nharris:\n   k: 0.04\n", RADTAN),
    "ROS": (ROS, RADTAN),
    "CameraInfo": (ECHO + "---\n" + ECHO, RADTAN),
    "ost.txt": (OST, RADTAN),
    "Kalibr": (KALIBR, RADTAN),
    "Autoware": (
        f"%YAML:1.0\n{matrix('CameraExtrinsicMat', MOUNT)}{matrix('CameraMat', K(RADTAN))}"
        f"{matrix('DistCoeff', RADTAN.distortion)}ImageSize: [640, 480]\nDistModel: plumb_bob\n",
        RADTAN,
    ),
    "ORB-SLAM2": (ORB3 + dotted("Camera", NAMED | TERMS) + "Viewer.PointSize:2\nViewer.Width: 3\n", RADTAN),
    "ORB-SLAM3": (ORB3 + 'Camera.type: "KannalaBrandt8"\n' + dotted("Camera1", NAMED | FISHEYE_TERMS), FISHEYE),
    "ORB-SLAM3, rectified": (ORB3 + 'Camera.type: "Rectified"\n' + dotted("Camera1", NAMED), PINHOLE),
    "VINS": ("%YAML:1.0\n" + yaml.dump(VINS).replace("PINHOLE", "PINHOLE  # or MEI"), RADTAN),
    "VINS, fisheye": (yaml.dump({"model_type": "KANNALA_BRANDT", **SIZE, "projection_parameters": CAMODOCAL}), FISHEYE),
    "stella": (yaml.dump({"Camera": {"model": "perspective", "cols": 640, "rows": 480, **NAMED, **TERMS}}), RADTAN),
    "stella, fisheye": (
        yaml.dump({"Camera": {"model": "fisheye", "cols": 640, "rows": 480} | NAMED | FISHEYE_TERMS}),
        FISHEYE,
    ),
    "RealSense": (
        json.dumps(REALSENSE | {"model": "distortion.brown_conrady", "coeffs": [-0.2, 0.05, 0.001, 0, 0]}),
        RADTAN,
    ),
    "RealSense, inverse": (json.dumps(REALSENSE | {"model": "inverse_brown_conrady", "coeffs": [0] * 5}), PINHOLE),
    "Open3D": (json.dumps({"width": 640, "height": 480, "intrinsic_matrix": K(RADTAN).T.ravel().tolist()}), PINHOLE),
    "Basalt": (
        json.dumps(
            {
                "value0": {
                    "intrinsics": [{"camera_type": "kb4", "intrinsics": NAMED | FISHEYE_TERMS}],
                    "resolution": [[640, 480]],
                }
            }
        ),
        FISHEYE,
    ),
    "nerfstudio": (
        json.dumps({"fl_x": 500.1, "fl_y": 510, "cx": 320.5, "cy": 240.5, "w": 640, "h": 480, **TERMS}),
        RADTAN,
    ),
    "KITTI odometry": (f"P0: {P.format(0)}\nP1: {P.format(-270)}\nTr: {' '.join(words(MOUNT[:3]))}\n", UNSIZED),
    "KITTI raw": (
        f"calib_time: 09-Jan-2012 13:57:47\nS_00: 1392 512\nK_00: 900 0 690 0 900 240 0 0 1\n"
        f"D_00: -0.3 0.1 0 0 0.01\nS_rect_00: 6.4e+02 4.8e+02\nP_rect_00: {P.format(0)}\n",
        PINHOLE,
    ),
    "a bare matrix": (ROWS, UNSIZED),
    "as NumPy prints it": (str(K(RADTAN)), UNSIZED),
    "inside 4 x 4": ("500.1 0 320 0\n0 510 240 0\n0 0 1 0\n0 0 0 1\n", UNSIZED),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibration") / "c.txt"

    def read(text, *options):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_calibration(path, *options)

    return read


@pytest.mark.parametrize("tool", FILES)
def test_every_tools_file_gives_its_camera(read, tool):
    text, camera = FILES[tool]
    assert read(text).camera == camera and read(text).T_body_to_camera is None


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        (
            "roi: {x_offset: 0, y_offset: 0, width: 0, height: 0}\nbinning_x: 0\nbinning_y: 0",
            (640, 480, 500.1, 510, 320, 240),
        ),
        ("roi: {x_offset: 120, y_offset: 80, width: 320, height: 240}", (320, 240, 500.1, 510, 200, 160)),
        ("binning_x: 2\nbinning_y: 2", (320, 240, 250.05, 255, 160, 120)),
        (
            "roi: {x_offset: 120, y_offset: 80, width: 400, height: 300}\nbinning_x: 2",
            (200, 300, 250.05, 510, 100, 160),
        ),
    ],
)
def test_camera_info_is_cut_to_its_region_and_binned(read, more, expected):
    assert read(ECHO + more).camera == Camera(*expected, "radtan", RADTAN.distortion)


@pytest.mark.parametrize(
    ("key", "section"), [("T_imu_cam", "cam0"), ("T_BS", ""), ("Tbc", ""), ("IMU.T_b_c1", ""), ("VINS", "")]
)
def test_a_mount_is_asked_about_and_read_in_its_own_direction(tmp_path, key, section):
    truth, source, placed = frames(tmp_path), pose_file(tmp_path / "poses.txt", mount=MOUNT), np.linalg.inv(MOUNT)
    mount = {key: placed.tolist()}
    if key == "VINS":
        mount = {"extrinsicRotation": placed[:3, :3].tolist(), "extrinsicTranslation": placed[:3, 3].tolist()}
    entry = {"intrinsics": [SMALL.fx, SMALL.fy, SMALL.cx, SMALL.cy], "distortion_coeffs": [0] * 4, **mount}
    (tmp_path / "c.yaml").write_text(yaml.dump({section: entry} if section else entry))
    with pytest.raises(UserError, match="--body-to-camera calibration"):
        imported("trajectory", source, calibration=tmp_path / "c.yaml")
    assert_poses(
        imported("trajectory", source, calibration=tmp_path / "c.yaml", body_to_camera="calibration"), truth, 1e-5
    )


def test_each_camera_of_a_stereo_file_has_its_own_lens_and_place(read):
    right = read(FILES["KITTI odometry"][0], "P1")
    np.testing.assert_allclose(right.T_body_to_camera, pose((0, 0, 0), (-270 / 500.1, 0, 0)))
    assert read(FILES["KITTI raw"][0], "00").camera == Camera(
        1392, 512, 900, 900, 690, 240, "radtan", (-0.3, 0.1, 0, 0, 0.01)
    )
    lenses = {"M1": np.eye(3), "D1": np.ones((1, 5)), "M2": K(RADTAN), "D2": np.array([[-0.2, 0.05, 0.001, 0, 0]])}
    assert read(storage(".xml", **lenses, P1=np.eye(4)[:3]), "2").camera == RADTAN
    step = pose((0, 0.01, 0), (0.1, 0, 0))
    text = ORB3 + dotted("Camera1", NAMED | {"k1": 0.3}) + dotted("Camera2", NAMED | TERMS)
    second = read(text + matrix("Stereo.T_c1_c2", step) + matrix("IMU.T_b_c1", np.linalg.inv(MOUNT)), "Camera2")
    assert second.camera == RADTAN
    np.testing.assert_allclose(second.T_body_to_camera, np.linalg.inv(step) @ MOUNT, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (KALIBR.replace("pinhole", "omni"), "'omni' is not supported"),
        (KALIBR.replace("radtan", "fov"), "'fov' is not supported"),
        (FILES["Basalt"][0].replace("kb4", "ds"), "'ds' is not supported"),
        ("model_type: MEI\nprojection_parameters: {gamma1: 5, gamma2: 5, u0: 3, v0: 2}", "'MEI' is not supported"),
        ("Camera: {model: equirectangular, cols: 1920, rows: 960}", "'equirectangular' is not supported"),
        (FILES["RealSense"][0].replace("distortion.", "inverse_"), "'inverse_brown_conrady' is not supported"),
        (OPENCV + "xi: 1.2\n", "unified"),
        (ROS.replace("0.001, 0, 0", "0, 0, 0, 0, 0, 0, 0.1, 0, 0, 0"), "thin prism"),
        (OPENCV.replace("0.001, 0.0, 0.0", "0.01, 0.002"), "--lens fisheye"),
        (yaml.dump(NAMED | FISHEYE_TERMS), "fisheye or a rational"),
        (OPENCV.replace("distortion_coefficients", "kc"), "no distortion_coefficients"),
        (KALIBR + KALIBR.replace("cam0", "cam1"), "cam0 and cam1"),
        (OST + OST.replace("left", "right"), "narrow_stereo/left and narrow_stereo/right"),
        (KALIBR.replace("500", "-500"), "positive focal"),
        (KALIBR.replace("500.1", ".nan"), "must hold numbers"),
        (FILES["stella"][0].replace("500.1", "500,1"), "fx must be one number"),
        (KALIBR.replace("]", "", 1), "line 4"),
        (storage(".xml")[:-60], "not XML"),
        (ROWS[:-6], "6 numbers.*--intrinsics"),
        ("fx: 500\ncx: 320", "no fy or cy.*--intrinsics"),
        ("", "no camera_matrix.*--intrinsics"),
        pytest.param("%YAML:1.0\na: " + "[" * 100_000, "not YAML", id="deep lists"),
        pytest.param("%YAML:1.0\n" + "a: " * 100_000, "not YAML", id="deep mappings"),
        pytest.param(
            "<?xml version='1.0'?><opencv_storage>" + "<a>" * 100_000, "no camera_matrix|not XML", id="deep XML"
        ),
    ],
)
def test_a_calibration_that_cannot_be_used_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text)


@settings(max_examples=300)
@given(
    st.sampled_from(list(FILES)), st.integers(0, 900), st.integers(0, 20), st.text('[]{}<>/:,.-"\n 0e#&*!', max_size=3)
)
def test_a_damaged_calibration_is_read_or_refused_and_never_crashes(read, tool, at, cut, inserted):
    text = FILES[tool][0]
    at %= len(text)
    with suppress(UserError):
        assert read(text[:at] + inserted + text[at + cut :]).camera.fx > 0
