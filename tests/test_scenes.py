from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from matchbench.files import sha256_file
from matchbench.geometry.camera import Camera
from matchbench.tasks.scenes import Scene, build_scene, look_at, render_tasks
from matchbench.tasks.scenes.demo_tasks import take_picture
from matchbench.tasks.scenes.surfaces import Builder, Texture
from matchbench.tasks.scenes.views import VIEWPOINTS

pytestmark = pytest.mark.slow
CAMERA = Camera(241, 160, fx=190, fy=205, cx=113.3, cy=84.6)  # odd, off-centre and with oblong pixels
BLACK, WHITE = (Texture(np.full((8, 8, 3), level, np.uint8)) for level in (0, 255))


@pytest.fixture(scope="module")
def town():
    return build_scene(0)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder, calls = tmp_path_factory.mktemp("scenes"), []
    return folder, render_tasks(folder, progress=lambda *call: calls.append(call)), calls


def rolled(pose, degrees):
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    return turn @ pose


def project(camera, pose, point):
    x, y, z = pose[:3] @ [*point, 1]
    return np.array([camera.fx * x / z + camera.cx, camera.fy * y / z + camera.cy])


def centroid(picture):
    weights = picture[..., 1].astype(float)
    y, x = np.indices(weights.shape)
    return np.array([(x * weights).sum(), (y * weights).sum()]) / weights.sum()


def wall_scene(texture):
    """A wall 8 m square in the plane y = 0, about the point (0, 0, 4)."""
    world = Builder()
    world.wall(8, 8, texture)
    return world


def transfer(camera0, depth0, camera1, depth1, T_0to1):
    """Where each pixel of view 0 falls in view 1, whether it is seen there, and whether it is hidden there."""
    y, x = np.indices(depth0.shape)
    rays = np.dstack([(x - camera0.cx) / camera0.fx, (y - camera0.cy) / camera0.fy, np.ones(x.shape)])
    points = rays * np.minimum(depth0, 1e6)[..., None] @ T_0to1[:3, :3].T + T_0to1[:3, 3]
    z = points[..., 2]
    pixels = (points[..., :2] / z[..., None] * (camera1.fx, camera1.fy) + (camera1.cx, camera1.cy)).astype(np.float32)
    there = 1 / np.maximum(cv2.remap((1 / depth1).astype(np.float32), pixels, None, cv2.INTER_LINEAR), 1e-9)
    inside = np.isfinite(depth0) & (z > 0)
    return pixels, inside & (np.abs(there - z) < 0.02 * z), inside & (there < 0.8 * z)


def misalignment(picture0, picture1, pixels, seen):
    """The shift in pixels that would best align picture 1, once warped, with picture 0."""
    warped = cv2.remap(picture1, pixels, None, cv2.INTER_LINEAR)
    grey0, grey1 = (cv2.GaussianBlur(p.astype(np.float32).mean(2), (0, 0), 1) for p in (picture0, warped))
    clear = cv2.erode(seen.astype(np.uint8), np.ones((5, 5))) > 0
    dy, dx = np.gradient((grey0 + grey1) / 2)
    model = np.column_stack([dx[clear], dy[clear], grey0[clear], np.ones(clear.sum())])
    shift = np.linalg.lstsq(model, grey1[clear], rcond=None)[0][:2]
    return np.linalg.norm(shift), np.corrcoef(grey0[clear], grey1[clear])[0, 1]


@pytest.mark.parametrize("texels", [128, 512, 2048])  # from magnified to three mipmap levels down
def test_a_painted_spot_is_drawn_where_the_camera_projects_it(texels):
    across = ((np.arange(texels) + 0.5) / texels - 0.5) * 8
    spot = 255 * np.exp(-((across - 1) ** 2 + (across[:, None] + 0.5) ** 2) / (2 * 0.1**2))
    scene = Scene(wall_scene(Texture(np.dstack([spot.round().astype(np.uint8)] * 3))))
    for eye, roll in (((0, -9, 4), 0), ((4, -9, 2), 30), ((-5, -8, 6), 180)):
        pose = rolled(look_at(eye, (0, 0, 4)), roll)
        assert centroid(scene.render(CAMERA, pose)) == pytest.approx(project(CAMERA, pose, (1, 0, 4.5)), abs=0.04)


def test_an_outline_is_smooth_and_lies_where_the_camera_projects_it():
    world = wall_scene(BLACK)
    world.at(0, -0.01, 3.5).wall(1, 1, WHITE)
    pose = rolled(look_at((0, -9, 4), (0.3, 0, 4.2)), 20)
    picture = Scene(world).render(CAMERA, pose)
    assert centroid(picture) == pytest.approx(project(CAMERA, pose, (0, -0.01, 4)), abs=0.08)
    assert ((picture[..., 1] > 30) & (picture[..., 1] < 200)).sum() > 40  # of an outline about 80 long


@pytest.mark.parametrize("eye", [(0, -9, 4), (9, -3, 4)])
def test_a_pattern_too_fine_to_see_is_an_even_grey(eye):
    checks = (np.indices((1536, 1536)) // 2).sum(0) % 2 * 200
    picture = Scene(wall_scene(Texture(np.dstack([checks.astype(np.uint8)] * 3)))).render(
        CAMERA, look_at(eye, (0, 0, 4))
    )
    middle = picture[65:105, 100:126, 1]
    assert middle.mean() > 60
    assert middle.std() < 2


def test_depth_is_exact_at_pixel_centres_for_a_wall_that_passes_behind_the_camera():
    pose = rolled(look_at((2, -1, 4), (-4, 0, 4)), 10)
    depth = Scene(wall_scene(WHITE)).depth(CAMERA, pose)
    y, x = np.indices(depth.shape)
    rays = np.dstack([(x - CAMERA.cx) / CAMERA.fx, (y - CAMERA.cy) / CAMERA.fy, np.ones(x.shape)]) @ pose[:3, :3]
    expected = 1 / rays[..., 1]
    reach = np.abs((2, -1, 0) + rays * expected[..., None]).max(2)
    hits, misses = (expected > 0) & (reach < 3.99), (expected < 0) | (reach > 4.01)
    assert min(hits.mean(), misses.mean()) > 0.3
    np.testing.assert_allclose(depth[hits], expected[hits], rtol=1e-9)
    assert np.isinf(depth[misses]).all()


@pytest.mark.parametrize("night", [False, True])
@pytest.mark.parametrize(("eye", "limit_px"), [((0, -8, 2), 0.04), ((3, -7, 2.5), 0.07)])  # parallax mixes edges
def test_depth_and_poses_carry_one_picture_of_the_town_on_to_another(town, night, eye, limit_px):
    # One camera is upside down, so that a half-pixel slip doubles where it would otherwise cancel.
    pose0, pose1 = look_at((0, -8, 2), (0, 15, 5)), rolled(look_at(eye, (0, 15, 5)), 180)
    pictures = town.render(CAMERA, pose0, night), town.render(CAMERA, pose1, night)

    def error(camera):
        depth0, depth1 = town.depth(CAMERA, pose0), town.depth(CAMERA, pose1)
        pixels, seen, _ = transfer(CAMERA, depth0, camera, depth1, pose1 @ np.linalg.inv(pose0))
        return misalignment(*pictures, pixels, seen)

    shift, correlation = error(CAMERA)
    assert shift < limit_px
    assert correlation > 0.99
    assert error(replace(CAMERA, cx=CAMERA.cx + 0.5))[0] > 0.4


def test_a_lens_with_distortion_is_refused(town):
    with pytest.raises(ValueError, match="distortion"):
        town.depth(replace(CAMERA, lens="radtan", distortion=(0.1, 0, 0, 0)), np.eye(4))


def test_the_tasks_describe_their_files(demo):
    folder, tasks, calls = demo
    assert [(t.name, t.rendered, t.day_night) for t in tasks] == [
        ("rendered-viewpoint", True, False),
        ("rendered-day-night", True, True),
    ]
    assert calls == [(done, len(VIEWPOINTS)) for done in range(len(VIEWPOINTS) + 1)]
    assert sum(path.stat().st_size for path in folder.glob("*/*")) < 7e6
    for task in tasks:
        assert len(set(task.pairs)) >= 30
        assert all((task.title, task.description, task.credit, task.poses_from))
        for view in task.views:
            assert sha256_file(folder / task.name / view.name) == view.sha256
            with Image.open(folder / task.name / view.name) as image:
                assert (image.format, image.size) == ("JPEG", (1024, view.height))
    for pair in range(len(tasks[1].pairs)):
        day, night = (cv2.imread(str(folder / tasks[1].name / view.name)).mean() for view in tasks[1].views_of(pair))
        assert night < 0.85 * day


def test_every_pair_has_a_baseline_overlap_occlusion_and_relief(town, demo):
    folder, tasks, _ = demo
    depths = {name: town.depth(view.camera.at_resolution(256), view.pose) for name, view in VIEWPOINTS.items()}
    for task in tasks:
        for pair in range(len(task.pairs)):
            geometry, names = task.geometry(pair, 256), [view.name for view in task.views_of(pair)]
            depth0, depth1 = (depths[name] for name in names)
            pixels, seen, hidden = transfer(geometry.camera0, depth0, geometry.camera1, depth1, geometry.T_0to1)
            assert np.linalg.norm(geometry.T_0to1[:3, 3]) > 0.1 * np.median(depth0[seen]), names
            assert seen.mean() > 0.05, names
            assert hidden.mean() > 0.005, names
            points0 = np.argwhere(seen)[::20, ::-1].astype(np.float32)
            _, on_plane = cv2.findHomography(points0, pixels[seen][::20], cv2.RANSAC, 1.0)
            assert on_plane.mean() < 0.8, names
            if not task.day_night:
                pictures = (Image.open(folder / task.name / name).resize((256, 160), Image.BILINEAR) for name in names)
                shift, correlation = misalignment(*map(np.asarray, pictures), pixels, seen)
                assert shift < 0.3, names
                assert correlation > 0.85, names


def test_the_seed_decides_every_byte(town, demo):
    folder, (_, task), _ = demo
    for view in task.views_of(0):
        assert take_picture(town, view.name, 0) == (folder / task.name / view.name).read_bytes()
    pose = look_at((0, -8, 2), (0, 15, 5))
    assert (build_scene(1).depth(CAMERA, pose) != town.depth(CAMERA, pose)).mean() > 0.2
