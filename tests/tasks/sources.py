"""Builds the files that the importers read, and measures what comes of them."""

import cv2
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from matchbench.geometry.camera import Camera
from matchbench.geometry.estimators import estimate_pose
from matchbench.geometry.metrics import pose_errors
from matchbench.study.importing import import_task
from matchbench.study.store import Study
from matchbench.tasks.images import decode
from matchbench.tasks.options import Options

SMALL = Camera(64, 48, 60.5, 61.25, 31.5, 23.5)
VIEW = Camera(400, 300, 330, 335, 201.5, 148)
TYPED = "60.5,61.25,31.5,23.5"
START = 1_700_000_000


def imported(format, source, notes=None, study=None, **options):
    """The one task that a source gives, in a new study beside it."""
    study = study or source.parent / f"study{len(list(source.parent.glob('study*')))}"
    notify = (lambda note: None) if notes is None else notes.append
    ((task, _),) = import_task(format, source, study, "t", Options(**{"check": False, **options}), notify=notify)
    return task


def noise(path, size=(64, 48), seed=0, **saving):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), np.uint8)).save(path, **saving)
    return path


def pose(rotvec=(0.02, -0.1, 0.03), translation=(1, 0.1, 0.2)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(rotvec).as_matrix(), translation
    return matrix


MOUNT = pose((1.2, -1.2, 1.2), (0.1, -0.2, 0.05))  # body to camera


def K(camera):
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])


def words(*arrays):
    return [repr(float(value)) for array in arrays for value in np.ravel(array)]


def pair_fields(name0, name1, T_0to1=None, camera0=SMALL, camera1=SMALL, turns=(0, 0)):
    return [name0, name1, *map(str, turns), *words(K(camera0), K(camera1), pose() if T_0to1 is None else T_0to1)]


def write_rows(path, rows, delimiter=" "):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows), "utf-8")
    return path


def tum_row(time, T_body_to_world, scalar_first=False):
    quaternion = Rotation.from_matrix(T_body_to_world[:3, :3]).as_quat(scalar_first=scalar_first)
    return [time, *words(T_body_to_world[:3, 3], quaternion)]


def motion(seconds):
    """Camera to world. Interpolation is exact, since the speed and the rate of turn are constant."""
    return pose((0, 0.05 * seconds, 0), (0.4 * seconds, 0, 0.1 * seconds))


def frames(folder, name=lambda seconds: f"{START + seconds:.3f}.png", times=None):
    truth = {name(seconds): motion(seconds) for seconds in (np.arange(0.125, 8, 0.5) if times is None else times)}
    for seed, file in enumerate(truth):
        noise(folder / file, seed=seed)
    return truth


def pose_file(path, times=None, mount=None):
    times, mount = np.arange(0, 8.01, 0.05) if times is None else times, np.eye(4) if mount is None else mount
    return write_rows(path, [tum_row(f"{START + seconds:.3f}", motion(seconds) @ mount) for seconds in times])


def project(camera, T_world_to_camera, points):
    """By OpenCV, so that the product's own lens code is not its own witness."""
    inside = (points @ T_world_to_camera[:3, :3].T + T_world_to_camera[:3, 3])[:, None]
    function = cv2.fisheye.projectPoints if camera.lens == "fisheye" else cv2.projectPoints
    return function(inside, np.zeros(3), np.zeros(3), K(camera), np.array(camera.distortion or (0,) * 4, float))[0][
        :, 0
    ]


def exact_pixels(camera0, camera1, T_0to1, depth=(4, 12)):
    generator = np.random.default_rng(0)
    points = np.column_stack([generator.uniform(-0.3, 0.3, (200, 2)), np.ones(200)]) * generator.uniform(
        *depth, (200, 1)
    )
    pixels = project(camera0, np.eye(4), points), project(camera1, T_0to1, points)
    seen = np.all(
        [((p >= 0) & (p < (c.width, c.height))).all(1) for p, c in zip(pixels, (camera0, camera1), strict=True)], 0
    )
    return pixels[0][seen], pixels[1][seen]


def error_of(task, pair, pixels0, pixels1, resolution=128):
    """The pose error in degrees, at a tight threshold, of correspondences in the full-size pictures."""
    geometry, rays = task.geometry(pair, resolution), []
    for view, camera, pixels in zip(
        task.views_of(pair), (geometry.camera0, geometry.camera1), (pixels0, pixels1), strict=True
    ):
        rays.append(
            camera.to_normalised((pixels + 0.5) * (camera.width / view.width, camera.height / view.height) - 0.5)
        )
    return max(pose_errors(estimate_pose(*rays, 1e-6).T_0to1, geometry.T_0to1))


def poses_by_names(task):
    return {
        tuple(view.name for view in task.views_of(index)): np.reshape(values, (3, 4))
        for index, values in enumerate(task.reference.poses)
    }


def assert_poses(task, T_camera_to_world, atol=1e-6):
    """Each pair's pose follows from the true pose of each image, which is looked up by name."""
    for (name0, name1), found in poses_by_names(task).items():
        expected = np.linalg.inv(T_camera_to_world[name1]) @ T_camera_to_world[name0]
        np.testing.assert_allclose(found, expected[:3], atol=atol)


def digests(task):
    return task.pairs_digest, task.reference.digest


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def pictures_of(study, task):
    """As matchers get them, by name."""
    paths = Study(study).image_paths(task)
    return {view.name: np.asarray(decode(path, view.decoding)) for view, path in zip(task.views, paths, strict=True)}
