import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchbench.geometry.camera import Camera
from matchbench.geometry.poses import QUARTER_TURN, inverse, relative, rounded
from tasks.sources import pose, project

LENSES = {
    "wide": Camera(752, 480, 458.6, 457.3, 367.2, 248.4, "radtan", (-0.2834, 0.07396, 0.00019, 0.00002)),
    "thermal": Camera(640, 512, 429.4, 429.5, 311.1, 266.1, "radtan", (-0.358, 0.0994, 0, 0)),
    "pincushion": Camera(640, 480, 517.3, 516.5, 318.6, 255.3, "radtan", (0.262, -0.953, -0.0054, 0.0026, 1.163)),
    "rational": Camera(1280, 720, 605, 605, 638, 366, "radtan", (0.52, -2.6, 7e-4, -3e-4, 1.5, 0.4, -2.43, 1.43)),
    "fisheye": Camera(720, 540, 351.3, 351.5, 367.9, 253.8, "fisheye", (-0.037, -0.0089, 0.0089, -0.0038)),
    "178 degrees": Camera(800, 600, 322, 322, 399.5, 299.5, "fisheye", (0, 0, 0, 0)),
}
vectors = st.tuples(*[st.floats(-2, 2)] * 3)


def grid(camera):
    sides = (np.linspace(-0.5, side - 0.5, 81) for side in (camera.width, camera.height))
    return np.stack(np.meshgrid(*sides), -1).reshape(-1, 2)


def reprojected(camera, rays):
    return project(camera, np.eye(4), np.column_stack([rays, np.ones(len(rays))]))


@pytest.mark.parametrize("camera", LENSES.values(), ids=LENSES)
def test_undistortion_is_exact_over_the_whole_image(camera):
    pixels = grid(camera)
    assert np.abs(reprojected(camera, camera.to_normalised(pixels)) - pixels).max() < 1e-4


@given(st.floats(-0.6, 0.4), st.floats(-0.3, 0.3), st.sampled_from(["radtan", "fisheye"]))
def test_a_pixel_has_its_innermost_ray_or_none(k1, k2, lens):
    camera = Camera(800, 600, 300, 300, 399.5, 299.5, lens, (k1, k2, 0, 0))
    folds = [
        root.real for root in np.roots([5 * round(k2, 9), 3 * round(k1, 9), 1]) if abs(root.imag) < 1e-9 < root.real
    ]
    fold = min([np.sqrt(min(folds, default=400)), *([np.pi / 2] if lens == "fisheye" else [])])
    reach = 300 * fold * (1 + k1 * fold**2 + k2 * fold**4)
    pixels = grid(camera)
    rays = camera.to_normalised(pixels)
    found, distance = np.isfinite(rays).all(1), np.hypot(*(pixels - (399.5, 299.5)).T)
    assert found[distance < reach - 1].all() and not found[distance > reach + 1e-6].any()
    radius = np.hypot(*rays[found].T)
    assert (np.arctan(radius) if lens == "fisheye" else radius).max() <= fold * 1.002
    assert np.abs(reprojected(camera, rays[found]) - pixels[found]).max() < 1e-4


def test_no_pixels_and_missing_pixels():
    assert LENSES["wide"].to_normalised(np.zeros((0, 2))).shape == (0, 2)
    assert np.isnan(LENSES["wide"].to_normalised(np.array([[np.nan, 1], [np.inf, 1]]))).all()


@pytest.mark.parametrize("camera", LENSES.values(), ids=LENSES)
def test_a_turned_camera_sees_the_turned_picture(camera):
    points = np.random.default_rng(0).uniform((-1, -1, 3), (1, 1, 5), (20, 3))
    x, y = project(camera, np.eye(4), points).T
    np.testing.assert_allclose(project(camera.turned(1), QUARTER_TURN, points).T, [y, camera.width - 1 - x], atol=1e-9)


@given(vectors, vectors, vectors)
def test_relative_poses_keep_their_precision_at_map_coordinates(turn0, turn1, step):
    near0, near1 = pose(turn0, (0, 0, 0)), pose(turn1, step)
    far = pose((0, 0, 0), (346770.61, 4023687.48, 108.82))
    np.testing.assert_allclose(relative(far @ near0, far @ near1), np.linalg.inv(near1) @ near0, atol=2e-9)
    np.testing.assert_allclose(inverse(near1) @ near1, np.eye(4), atol=1e-12)


def test_rounding_hides_last_bits_at_any_scale():
    for scale in (1e-6, 1, 1e6):
        exact = pose(translation=np.array([0.3, 0, -1.7]) * scale)
        assert rounded(exact).tobytes() == rounded(np.nextafter(exact, -np.inf)).tobytes()
        np.testing.assert_allclose(rounded(exact)[:3, 3] / scale, (0.3, 0, -1.7), atol=1e-8)
