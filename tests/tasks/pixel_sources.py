"""Folders in the layouts of homography and marked-point tasks, with known answers."""

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from matchbench.geometry.projective import transfer

SIZES = (640, 427), (333, 500)


def homography(seed, sizes=SIZES):
    rng, scale = np.random.default_rng(seed), np.divide(sizes[1], sizes[0])
    near_identity = np.eye(3) + rng.uniform(-1, 1, (3, 3)) * [[0.1, 0.1, 20], [0.1, 0.1, 20], [2e-4, 2e-4, 0]]
    return np.diag([*scale, 1]) @ near_identity


def on_plane(seed, sizes=SIZES, count=200):
    points = np.random.default_rng(seed).uniform(0.25, 0.75, (count, 2)) * sizes[0]
    return np.hstack([points, transfer(homography(seed, sizes), points)])


def in_space(seed, sizes=SIZES, count=200):
    """Any count gives points of the same two views."""
    rng = np.random.default_rng(seed)
    rotation, shift = Rotation.from_rotvec(rng.uniform(-0.03, 0.03, 3)), (0.5, *rng.uniform(-0.2, 0.2, 2))
    world = np.random.default_rng([seed, count]).uniform((-1, -1, 5), (1, 1, 9), (count, 3))
    seen = zip((world, rotation.apply(world) + shift), sizes, strict=True)
    return np.hstack([points[:, :2] / points[:, 2:] * min(size) + np.divide(size, 2) for points, size in seen])


def resized(points, geometry, sizes=SIZES):
    seen = [side for camera in (geometry.camera0, geometry.camera1) for side in (camera.width, camera.height)]
    return (points + 0.5) * seen / np.ravel(sizes) - 0.5


def write_sequences(folder, names=("i_dome", "v_wall")):
    """Pair n has the seed n, and its pictures have the colours 2n and 2n + 1."""
    for seed, name in enumerate(names):
        _write_pair(folder / name, seed, "1.ppm", "2.ppm")
        np.savetxt(folder / name / "H_1_2", homography(seed))
    return folder


def write_marked(folder, names=("day/dome", "night/wall")):
    for seed, name in enumerate(names):
        _write_pair(folder / name, seed, "01.png", "02.png")
        np.savetxt(folder / name / "corrs.txt", in_space(seed, count=20))
    return folder


def _write_pair(folder, seed, *names):
    folder.mkdir(parents=True)
    for side, name in enumerate(names):
        Image.new("RGB", SIZES[side], (2 * seed + side, 0, 0)).save(folder / name)
