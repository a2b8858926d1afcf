"""Pinhole cameras with lens distortion. (0, 0) is the centre of the top-left pixel."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, Self

import numpy as np

from matchbench.geometry.arrays import Floats

Lens = Literal["pinhole", "radtan", "fisheye"]
Sizing = Literal["longest", "shortest", "original"]
NEWTON_STEPS = 30
PROFILE_SAMPLES = 4096
TOLERANCE = 1e-11  # in normalised coordinates


def resized_size(width: int, height: int, resolution: int, sizing: Sizing = "longest") -> tuple[int, int]:
    """The width and height that put `resolution` pixels on that side. An original only shrinks, to fit within it."""
    longest = max(width, height)
    side = {"longest": longest, "shortest": min(width, height), "original": max(longest, resolution)}[sizing]
    scale = resolution / side
    return max(1, round(width * scale)), max(1, round(height * scale))


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    lens: Lens = "pinhole"
    distortion: tuple[float, ...] = ()  # radtan: k1 k2 p1 p2 [k3 [k4 k5 k6]]; fisheye: k1 k2 k3 k4

    @classmethod
    def uncalibrated(cls, width: int, height: int) -> Self:
        """Its normalised coordinates are the pixels of an image of this size, and stay so when it is resized."""
        return cls(width, height, 1.0, 1.0, 0.0, 0.0)

    def at_resolution(self, resolution: int, sizing: Sizing = "longest") -> Self:
        return self.resized(*resized_size(self.width, self.height, resolution, sizing))

    def resized(self, width: int, height: int) -> Self:
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return replace(self, width=width, height=height, fx=self.fx * sx, fy=self.fy * sy, cx=cx, cy=cy)

    def turned(self, turns: int) -> Self:
        """The camera of the picture after quarter turns anticlockwise."""
        camera = self
        for _ in range(turns):
            terms = camera.distortion
            if camera.lens == "radtan":
                terms = (*terms[:2], 0.0 - terms[3], terms[2], *terms[4:])
            size, focal = (camera.height, camera.width), (camera.fy, camera.fx)
            camera = type(self)(*size, *focal, camera.cy, camera.width - 1 - camera.cx, camera.lens, terms)
        return camera

    def to_pixels(self, normalised: Floats) -> Floats:
        """Where N x 2 undistorted normalised coordinates (x / z, y / z) fall in the image."""
        pixels: Floats = self._distort(normalised) * (self.fx, self.fy) + (self.cx, self.cy)
        return pixels

    def to_normalised(self, pixels: Floats) -> Floats:
        """The inverse of `to_pixels`, with NaN for a pixel that no ray reaches before the lens model folds over."""
        target: Floats = (np.asarray(pixels, np.float64) - (self.cx, self.cy)) / (self.fx, self.fy)
        if self.lens == "pinhole":
            return target
        radii, bent = _radial_profile(self.lens, self.distortion)
        solved = np.full_like(target, np.nan)
        with np.errstate(all="ignore"):
            length = np.hypot(*target.T).clip(1e-12)
            points = target * (np.interp(length, bent, radii).clip(max=0.95 * radii[-1]) / length)[:, None]
            rows = np.arange(len(target))
            # Newton's method, from the radial solution: OpenCV's fixed-point iteration leaves most of a pixel.
            for _ in range(NEWTON_STEPS):
                radius, reached = np.hypot(*points.T), self._distort(points)
                ex, ey = (reached - target[rows]).T
                step = 1e-7 * (1 + radius[:, None])
                a, c = ((self._distort(points + step * (1, 0)) - reached) / step).T
                b, d = ((self._distort(points + step * (0, 1)) - reached) / step).T
                determinant, error = a * d - b * c, np.hypot(ex, ey)
                found = (error < TOLERANCE) & (radius <= radii[-1]) & (determinant > 0)
                solved[rows[found]] = points[found]
                going = error >= TOLERANCE
                if not going.any():
                    break
                points = (points - np.column_stack([d * ex - b * ey, a * ey - c * ex]) / determinant[:, None])[going]
                rows = rows[going]
        return solved

    def _distort(self, points: Floats) -> Floats:
        if self.lens == "pinhole":
            return points
        x, y = points.T
        r2 = x * x + y * y
        if self.lens == "fisheye":
            radius = np.maximum(np.sqrt(r2), 1e-12)
            theta = np.arctan(radius)
            bent = theta * np.polyval([*self.distortion[::-1], 1], theta * theta)
            scaled: Floats = points * (bent / radius)[:, None]
            return scaled
        k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, 0, 0, 0, 0)[:8]
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        return np.column_stack(
            [x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y]
        )


@lru_cache(maxsize=256)
def _radial_profile(lens: Lens, distortion: tuple[float, ...]) -> tuple[Floats, Floats]:
    """Undistorted radii and where the lens bends them to, as far out as the one grows with the other."""
    radial = (*distortion[:2], 0, 0, *distortion[4:]) if lens == "radtan" else distortion
    radii = np.tan(np.linspace(0, np.pi / 2, PROFILE_SAMPLES, endpoint=False))
    with np.errstate(all="ignore"):
        bent = Camera(1, 1, 1, 1, 0, 0, lens, radial).to_pixels(radii[:, None] * (1, 0))[:, 0]
        end = 1 + int(np.argmin(np.append(np.diff(bent) > 0, False)))
    return radii[:end], bent[:end]
