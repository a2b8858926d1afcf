"""A camera's calibration, from a tool's file, a CameraInfo message or the command line."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.camera import Camera
from matchbench.geometry.poses import inverse, rigid, rotations_of
from matchbench.tasks.calibration_keys import NAMES, Entry, cameras_in
from matchbench.tasks.key_values import MAX_BYTES, read_tree
from matchbench.tasks.lenses import LENSES, TERM_NAMES, lens_named, make_camera, named_terms, unknown_lens
from matchbench.tasks.options import CameraOptions
from matchbench.tasks.pair_set import pose_from, require_unit
from matchbench.tasks.text import header_key, loose_numbers, read_lines

PERSPECTIVE = ("pinhole", "perspective")  # as a projection's name, these say nothing of the distortion
KITTI_DEFAULTS = ("P0", "P_rect_00")  # the camera that KITTI's poses describe
TYPE_IT = "Or type the calibration: --intrinsics FX,FY,CX,CY, with --distortion and --lens."


@dataclass(frozen=True)
class Calibration:
    camera: Camera
    T_body_to_camera: Floats | None = None
    time_offset_s: float = 0.0  # from the camera's clock to the body's
    notes: tuple[str, ...] = ()
    first_of_rig: bool = False


def given_calibration(options: CameraOptions, preferred: str = "") -> Calibration | None:
    """The calibration that the options name or spell out."""
    flag = options.flag
    if options.calibration:
        if options.intrinsics or options.distortion:
            raise UserError(f"Give either {flag('calibration')}, or {flag('intrinsics')} and {flag('distortion')}.")
        return read_calibration(options.calibration, options.camera, options.lens, flag("camera"), preferred)
    if options.camera:
        raise UserError(f"{flag('camera')} picks a camera from the file that {flag('calibration')} names.")
    if not options.intrinsics:
        if options.distortion or options.lens:
            raise UserError(f"A lens needs {flag('intrinsics')} as well.")
        return None
    terms = loose_numbers(options.distortion or "", flag("distortion"))
    _require_model(options.lens, terms, flag("distortion"))
    intrinsics = loose_numbers(options.intrinsics, flag("intrinsics"))
    return Calibration(make_camera(intrinsics, flag("intrinsics"), options.lens or "", terms))


def read_calibration(
    path: Path, camera: str | None = None, lens: str | None = None, flag: str = "", preferred: str = ""
) -> Calibration:
    """`camera` picks one of several, through the option `flag`. `lens` is for files that name no model.

    With no `camera`, the one that is called `preferred` is taken.
    """
    entries = cameras_in(read_tree(path), str(path))
    if not entries:
        raise UserError(
            f"{path} has no camera_matrix, K, intrinsics or fx, so it is not a calibration that matchbench reads. "
            f"Name the camera's own file. {TYPE_IT}"
        )
    names, notes = list(entries), []
    if camera:
        chosen = [name for name in names if header_key(camera) in map(header_key, (name, name.rpartition("/")[2]))]
    elif preferred in names:
        chosen = [preferred]
    elif chosen := [name for name in names if name in KITTI_DEFAULTS and len(names) > 1]:
        notes.append(f"Took {chosen[0]} from {path}, which describes {', '.join(names)}. {flag} picks another.")
    else:
        chosen = names
    if len(chosen) != 1:
        held = " and ".join(names) if len(names) > 1 or names != ["Camera"] else "one camera"
        raise UserError(f"{path} describes {held}: {flag or '--camera'} picks one of several.")
    entry, position = entries[chosen[0]], names.index(chosen[0])
    made, mount = camera_of(entry, lens), _body_to_camera(entry, chosen[0])
    if mount is None and entry.has("tcncnm1"):  # with no IMU, the first camera stands for the body
        mount = np.eye(4)
        for link in list(entries.values())[1 : position + 1]:
            mount = pose_from(link.numbers("tcncnm1"), link.where) @ mount
    return Calibration(made, mount, entry.number("time_offset"), tuple(notes), position == 0)


def read_matrix(path: Path) -> list[float]:
    """Numbers as text, with or without brackets."""
    return loose_numbers("".join(line.partition("#")[0] + " " for line in read_lines(path, MAX_BYTES)), str(path))


def read_transform(path: Path) -> Floats:
    return pose_from(read_matrix(path), str(path))


def camera_of(entry: Entry, lens: str | None = None) -> Camera:
    where, model = entry.where, _lens_model(entry, lens)
    size = entry.numbers("size") or [entry.number("width"), entry.number("height")]
    camera = make_camera(_intrinsics(entry), where, model, _terms(entry, model), size)
    return _cropped_and_binned(camera, entry)


def _lens_model(entry: Entry, given: str | None) -> str:
    projection, model = entry.word("projection"), entry.word("model")
    if header_key(projection) in PERSPECTIVE:
        projection = ""
    elif projection:
        lens_named(projection, entry.where)
    if entry.key("model") == "model" and header_key(model) in PERSPECTIVE:
        model = ""
    if header_key(model).endswith("brownconrady") and not any(entry.numbers("distortion")):
        model = "none"  # RealSense names its inverse and modified models even where all terms are 0
    if not model and (entry.number("xi") or (entry.has("alpha") and entry.has("beta"))):
        raise unknown_lens("unified (xi, or alpha and beta)", entry.where)
    model = given or model or projection or ("fisheye" if entry.word("fisheyemodel") in ("1", "1.0") else "")
    try:
        lens_named(model, entry.where)
    except UserError as error:
        if given or entry.key("model") != "model":
            raise
        raise UserError(f"{error} If `model` here is not the lens, name that with --lens.") from error
    return model


def _intrinsics(entry: Entry) -> list[float]:
    if entry.has("fx") and not entry.has_matrix:
        if missing := [name for name in ("fy", "cx", "cy") if not entry.has(name)]:
            raise UserError(f"{entry.where} has a focal length, but no {' or '.join(missing)}. {TYPE_IT}")
        fx, fy, cx, cy = map(entry.number, ("fx", "fy", "cx", "cy"))
        shift = 0.5 if entry.key("fx") == "flx" else 0  # nerfstudio's pixel centres lie at 0.5
        return [fx, fy, cx - shift, cy - shift]
    values = entry.numbers("matrix") or entry.numbers("p")
    if len(values) in (12, 16):  # a projection, or K inside a 4 x 4 matrix
        values = np.reshape(values, (-1, 4))[:3, :3].ravel().tolist()
    elif len(values) == 9 and not (values[2] or values[5]):  # column by column, as Open3D writes it
        values = np.reshape(values, (3, 3)).T.ravel().tolist()
    if len(values) != 9 and (entry.key("matrix") == "" or not values):
        raise UserError(f"{entry.where} has {len(values)} numbers where a 3 x 3 matrix has 9. {TYPE_IT}")
    return values


def _terms(entry: Entry, model: str) -> list[float]:
    """In OpenCV's order."""
    if entry.has("distortion"):
        _require_model(model, terms := entry.numbers("distortion"), entry.where)
        return terms
    if entry.key("fx") == "mu":  # camodocal numbers a fisheye's terms from k2
        return [entry.number(f"k{order}") for order in (2, 3, 4, 5)]
    if named := {name: entry.number(name) for name in TERM_NAMES if entry.has(name)}:
        return named_terms(named, model or ("radtan" if "p1" in named and "k6" in named else ""), entry.where)
    known = {key for row in ("matrix", "fx", "fy", "cx", "cy", "size", "width", "height") for key in NAMES[row]}
    if LENSES.get(header_key(model)) != "pinhole" and entry.fields.keys() - known - {"p"}:  # one may be the distortion
        raise UserError(
            f"{entry.where} has no distortion_coefficients. If the images are undistorted, add --lens pinhole. "
            + TYPE_IT
        )
    return []


def _cropped_and_binned(camera: Camera, entry: Entry) -> Camera:
    """CameraInfo calibrates the whole sensor. Its images are cut to `roi` and then binned, as in image_geometry."""
    left, top, width, height = (entry.number(f"roi{name}") for name in ("xoffset", "yoffset", "width", "height"))
    across, down = entry.number("binningx") or 1, entry.number("binningy") or 1
    if not all(0 <= value < 2**32 and not value % 1 for value in (left, top, width, height, across, down)):
        raise UserError(f"{entry.where}: roi and binning must be whole numbers that are not negative.")
    return replace(
        camera,
        width=int((width or camera.width) // across),
        height=int((height or camera.height) // down),
        fx=camera.fx / across,
        fy=camera.fy / down,
        cx=(camera.cx - left) / across,
        cy=(camera.cy - top) / down,
    )


def _require_model(model: str | None, terms: list[float], where: str) -> None:
    if not model and len(terms) == 4 and any(terms):
        raise UserError(
            f"{where}: four distortion terms could be k1 k2 p1 p2 or a fisheye's k1 to k4. Add --lens radtan or "
            "--lens fisheye (--lens1 for a second camera)."
        )


def _body_to_camera(entry: Entry, name: str) -> Floats | None:
    def pose(row: str) -> Floats:
        where = f"{entry.where}, {entry.key(row)}"
        if isinstance(parts := entry.fields[entry.key(row) or ""], dict) and "qw" in parts:  # as Basalt writes it
            *quaternion, x, y, z = map(Entry(parts, where).number, ("qx", "qy", "qz", "qw", "px", "py", "pz"))
            return rigid(rotations_of(require_unit(quaternion, where)), (x, y, z))
        return pose_from(entry.numbers(row), where)

    if entry.has("body_to_camera"):
        return pose("body_to_camera")
    mount = inverse(pose("camera_to_body")) if entry.has("camera_to_body") else None
    if name == "Camera2":  # ORB-SLAM3 places the second camera relative to the first
        return (
            inverse(pose("second_to_first")) @ (np.eye(4) if mount is None else mount)
            if entry.has("second_to_first")
            else None
        )
    if entry.has("extrinsicrotation") and entry.has("extrinsictranslation"):  # VINS-Mono
        rotation, translation = entry.numbers("extrinsicrotation"), entry.numbers("extrinsictranslation")
        rows = [value for axis in range(3) for value in (*rotation[3 * axis : 3 * axis + 3], *translation[axis:][:1])]
        return inverse(pose_from(rows, f"{entry.where}, extrinsicRotation"))
    if not entry.has("matrix") and len(values := entry.numbers("p")) == 12 and any(values[3::4]):
        projection = np.reshape(values, (3, 4))  # KITTI's: from the first camera's rectified frame
        return rigid(np.eye(3), np.linalg.solve(projection[:, :3], projection[:, 3]))
    return mount
