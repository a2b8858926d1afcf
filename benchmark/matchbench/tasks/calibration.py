"""A camera's calibration, from OpenCV, ROS, Kalibr or EuRoC YAML, or as typed on the command line."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.geometry.poses import inverse
from matchbench.tasks.lenses import make_camera, unknown_lens
from matchbench.tasks.options import CameraOptions
from matchbench.tasks.pair_set import pose_from
from matchbench.tasks.text import header_key, loose_numbers, read_lines

MAX_BYTES = 2**22
MAX_VALUES = 16
INTRINSICS = ("cameramatrix", "intrinsics", "intrinsicmatrix", "k", "mtx")
DISTORTION = ("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "distortion", "dist", "d")


@dataclass(frozen=True)
class Calibration:
    camera: Camera
    T_body_to_camera: Floats | None = None
    time_offset_s: float = 0.0  # from the camera's clock to the body's


def given_calibration(options: CameraOptions) -> Calibration | None:
    """The calibration that the options name or spell out."""
    flag = options.flag
    if options.calibration:
        if options.intrinsics or options.distortion:
            raise UserError(f"Give either {flag('calibration')}, or {flag('intrinsics')} and {flag('distortion')}.")
        return read_calibration(options.calibration, options.camera, options.lens, flag("camera"))
    if options.camera:
        raise UserError(f"{flag('camera')} picks a camera from a Kalibr file, which {flag('calibration')} names.")
    if not options.intrinsics:
        if options.distortion or options.lens:
            raise UserError(f"A lens needs {flag('intrinsics')} as well.")
        return None
    terms = loose_numbers(options.distortion or "", flag("distortion"))
    _require_model(options.lens, terms, flag("distortion"))
    intrinsics = loose_numbers(options.intrinsics, flag("intrinsics"))
    return Calibration(make_camera(intrinsics, flag("intrinsics"), options.lens or "", terms))


def read_calibration(path: Path, camera: str | None = None, lens: str | None = None, flag: str = "") -> Calibration:
    """`camera` picks one of a Kalibr chain, through the option `flag`. `lens` is for files that name no model."""
    entry = _mapping(_load(path))
    chain = {key: _mapping(value) for key, value in entry.items() if re.fullmatch(r"cam\d+", key)}
    if not chain and not camera:
        return Calibration(_camera(entry, str(path), lens), _body_to_camera(entry, str(path)))
    name = header_key(camera) if camera else next(iter(chain))
    if name not in chain or (len(chain) > 1 and not camera):
        raise UserError(f"{path} describes {' and '.join(chain) or 'one camera'}: {flag} picks one of a Kalibr chain.")
    entry, where = chain[name], f"{path}, {name}"
    T_body_to_camera = _body_to_camera(entry, where)
    if T_body_to_camera is None and "tcncnm1" in entry:  # with no IMU, the first camera stands for the body
        T_body_to_camera = np.eye(4)
        for link in list(chain.values())[1 : list(chain).index(name) + 1]:
            T_body_to_camera = pose_from(_values(link, ("tcncnm1",), where), where) @ T_body_to_camera
    return Calibration(_camera(entry, where, lens), T_body_to_camera, sum(_values(entry, ("timeshiftcamimu",), where)))


def read_transform(path: Path) -> Floats:
    """A 3 x 4 or 4 x 4 matrix as text, with or without brackets."""
    text = "".join(line.partition("#")[0] + " " for line in read_lines(path, MAX_BYTES))
    return pose_from(loose_numbers(text, str(path)), str(path))


def _load(path: Path) -> Any:
    # OpenCV's first line is not valid YAML. The base loader builds only text, lists and mappings, whatever the tags.
    lines = ("\n" if line.startswith("%YAML") else line.expandtabs(4) for line in read_lines(path, MAX_BYTES))
    try:
        return next(yaml.load_all("".join(lines), yaml.BaseLoader), None)
    except (yaml.YAMLError, RecursionError) as error:
        where = f"{path}, line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else path
        raise UserError(f"{where}: this is not YAML ({getattr(error, 'problem', 'it cannot be parsed')}).") from error


def _mapping(node: Any) -> dict[str, Any]:
    return {header_key(key): value for key, value in node.items()} if isinstance(node, dict) else {}


def _values(entry: dict[str, Any], keys: tuple[str, ...], where: str) -> list[float]:
    """The numbers under the first of these keys: one number, a list, a list of rows or an OpenCV matrix."""
    key = next((key for key in keys if key in entry), "")
    node = entry.get(key, [])
    node = _mapping(node).get("data") if isinstance(node, dict) else node
    rows: list[Any] = node[: MAX_VALUES + 1] if isinstance(node, list) else [node]
    try:
        return [float(cell) for row in rows for cell in (row[: MAX_VALUES + 1] if isinstance(row, list) else [row])]
    except (TypeError, ValueError) as error:
        raise UserError(f"{where}: {key} must hold numbers.") from error


def _word(entry: dict[str, Any], key: str) -> str:
    return value if isinstance(value := entry.get(key), str) else ""


def _camera(entry: dict[str, Any], where: str, lens: str | None) -> Camera:
    if (projection := _word(entry, "cameramodel") or "pinhole").lower() != "pinhole":
        raise unknown_lens(projection, where)
    intrinsics, terms = _values(entry, INTRINSICS, where), _values(entry, DISTORTION, where)
    if not intrinsics:
        raise UserError(f"{where} has no camera_matrix (OpenCV, ROS) or intrinsics (Kalibr, EuRoC).")
    model = lens or _word(entry, "distortionmodel") or ("fisheye" if _word(entry, "fisheyemodel") == "1" else "")
    if entry.keys().isdisjoint(DISTORTION) and model.lower() not in ("pinhole", "none"):
        raise UserError(f"{where} has no distortion_coefficients. If the images are undistorted, add --lens pinhole.")
    _require_model(model, terms, where)
    size = _values(entry, ("resolution", "imagesize"), where) or [
        sum(_values(entry, (f"image{side}", side), where)) for side in ("width", "height")
    ]
    return make_camera(intrinsics, where, model, terms, size)


def _require_model(model: str | None, terms: list[float], where: str) -> None:
    if not model and len(terms) == 4 and any(terms):
        raise UserError(
            f"{where}: four distortion terms could be k1 k2 p1 p2 or a fisheye's k1 to k4. Add --lens radtan or "
            "--lens fisheye (--lens1 for a second camera)."
        )


def _body_to_camera(entry: dict[str, Any], where: str) -> Floats | None:
    if "tcamimu" in entry:
        return pose_from(_values(entry, ("tcamimu",), where), f"{where}, T_cam_imu")
    if "tbs" in entry:
        return inverse(pose_from(_values(entry, ("tbs",), where), f"{where}, T_BS"))
    return None
