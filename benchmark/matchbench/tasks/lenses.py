"""Cameras from the numbers and model names that calibration tools write."""

import math
from collections.abc import Mapping, Sequence

from matchbench.errors import UserError
from matchbench.geometry.camera import Camera, Lens
from matchbench.tasks.text import header_key

LENSES: dict[str, Lens] = {
    **dict.fromkeys(("pinhole", "none", "rectified"), "pinhole"),
    **dict.fromkeys(("radtan", "radialtangential", "opencv", "plumbbob", "brownconrady"), "radtan"),
    **dict.fromkeys(("rational", "rationalpolynomial", "fullopencv", "pinholeradtan8"), "radtan"),
    **dict.fromkeys(("fisheye", "equidistant", "equi", "opencvfisheye", "kannalabrandt"), "fisheye"),
    **dict.fromkeys(("kannalabrandt4", "kannalabrandt8", "kb4"), "fisheye"),
}
TERMS = {"pinhole": 0, "radtan": 8, "fisheye": 4}
TERM_NAMES = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")


def unknown_lens(model: str, where: str) -> UserError:
    return UserError(
        f"{where}: the lens model {model!r} is not supported. matchbench knows pinhole, radtan (radial-tangential), "
        "rational and fisheye (equidistant). Calibrate with one of these, or undistort the images first."
    )


def lens_named(model: str, where: str) -> Lens:
    if lens := LENSES.get(header_key(model).removeprefix("distortion") or "radtan"):
        return lens
    raise unknown_lens(model, where)


def named_terms(named: Mapping[str, float], model: str, where: str) -> list[float]:
    """Terms that are given by name, in OpenCV's order for that model."""
    terms = [named.get(name, 0.0) for name in TERM_NAMES]
    if lens_named(model, where) == "fisheye":
        if any(terms[2:4]):
            raise UserError(f"{where}: a fisheye lens has k1 to k4, and no p1 or p2.")
        del terms[2:4]
    elif not model and terms[5]:
        raise UserError(
            f"{where}: k4 could belong to a fisheye or a rational lens. Name the model: with --lens for a calibration "
            "file, or in a column `lens` of a list."
        )
    return terms


def make_camera(
    intrinsics: Sequence[float],
    where: str,
    model: str = "",
    distortion: Sequence[float] = (),
    size: Sequence[float] = (0, 0),
) -> Camera:
    """`intrinsics` is fx fy cx cy, or the nine numbers of K. With no model named, distortion is OpenCV's."""
    if len(intrinsics) == 9:
        fx, skew, cx, zero, fy, cy, *last = intrinsics
        if zero or last != [0, 0, 1]:
            raise UserError(f"{where}: the intrinsic matrix is not fx 0 cx 0 fy cy 0 0 1, row by row.")
        if abs(skew) > 1e-3 * abs(fx):
            raise UserError(f"{where}: the intrinsic matrix has a skew of {skew:g}, and skew is not supported.")
        intrinsics = fx, fy, cx, cy
    if len(intrinsics) != 4:
        raise UserError(f"{where}: intrinsics are fx fy cx cy or a 3 x 3 matrix, not {len(intrinsics)} numbers.")
    if not all(map(math.isfinite, (*intrinsics, *distortion, *size))) or min(intrinsics[:2]) <= 0:
        raise UserError(f"{where}: a calibration needs finite numbers and positive focal lengths.")
    if len(size) != 2 or (any(size) and any(side < 1 or side % 1 for side in size)):
        raise UserError(f"{where}: an image size is two positive whole numbers, the width and the height.")
    lens = lens_named(model, where)
    terms = [float(term) + 0.0 for term in distortion]
    while terms and not terms[-1]:  # trailing zeros must not change the digest
        terms.pop()
    if len(terms) > TERMS[lens]:
        if lens == "radtan":
            raise unknown_lens("thin prism or tilted sensor", where)
        raise UserError(f"{where}: a {lens} lens has {TERMS[lens]} distortion terms, and {len(terms)} are given.")
    if lens == "radtan" and not terms:
        lens = "pinhole"
    if lens != "pinhole":
        terms += [0.0] * (next(count for count in (4, 5, 8) if count >= len(terms)) - len(terms))
    fx, fy, cx, cy = map(float, intrinsics)
    return Camera(int(size[0]), int(size[1]), fx, fy, cx, cy, lens, tuple(terms))
