"""Buddha and Strecha, which have a camera file for each photograph."""

import re
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.poses import relative, rigid
from matchbench.tasks.datasets.fetching import Copy
from matchbench.tasks.datasets.files import BUDDHA
from matchbench.tasks.folders import files_under, image_named, read_matrix
from matchbench.tasks.lenses import make_camera
from matchbench.tasks.options import Options
from matchbench.tasks.pair_set import Frame, FramePair, PairSet, listed_pair
from matchbench.tasks.text import data_rows, is_image

BUDDHA_MAX_ANGLE = 60  # degrees between optical axes
STRECHA_MAX_STEP = 3
# By the folders of the authors' archives, and of OpenMVG's copy.
STRECHA_SCENES = {
    "fountain": re.compile("fountain(_dense|-P11)"),
    "Herz-Jesus": re.compile("herzjesu_dense|Herz-Jesus-P8"),
    "castle": re.compile("castle(_dense|-P19)"),
}


class _View(NamedTuple):
    frame: Frame
    T_camera_to_world: Floats
    file: Path


def buddha(copy: Copy, options: Options) -> PairSet:
    names = {file.name for file in BUDDHA if not is_image(file.name)}
    files = [path for path in files_under(copy.folder) if path.name in names and path.parent.name != "buddha_mini6"]
    least = np.cos(np.radians(BUDDHA_MAX_ANGLE))
    near = [
        (view0, view1)
        for view0, view1 in combinations(map(_buddha_view, files), 2)
        if view0.T_camera_to_world[:3, 2] @ view1.T_camera_to_world[:3, 2] > least
    ]
    return PairSet(_pairs(near, options), None, files)


def strecha(copy: Copy, options: Options) -> PairSet:
    everything, pairs, sources = list(files_under(copy.folder.absolute())), list[FramePair](), list[Path]()
    for scene, folder in STRECHA_SCENES.items():
        own = {path.name: path for path in everything if folder.fullmatch(path.parent.parent.name)}
        names = sorted(name for name in own if f"{name}.camera" in own)
        views = {int(name[:4]): _strecha_view(own[name], own[f"{name}.camera"]) for name in names if name[:4].isdigit()}
        near = [(views[i], views[j]) for i, j in combinations(views, 2) if j - i <= STRECHA_MAX_STEP]
        pairs += _pairs(near, options, scene)
        sources += [view.file for view in views.values()]
    return PairSet(pairs, None, sources)


def _pairs(views: Iterable[tuple[_View, _View]], options: Options, label: str = "") -> list[FramePair]:
    pairs = []
    for view0, view1 in views:
        pose = relative(view0.T_camera_to_world, view1.T_camera_to_world).ravel().tolist()
        pairs.append(listed_pair(view0.frame, view1.frame, pose, str(view0.file.parent), options, label))
    return pairs


def _buddha_view(path: Path) -> _View:
    """From P = K [R | t], world to camera."""
    import cv2

    projection = read_matrix(path, 4, "a row of a projection matrix")
    if len(projection) != 3 or not np.linalg.det(projection[:, :3]) > 0:
        raise UserError(f"{path} does not hold a camera's 3 x 4 projection matrix.")
    K, rotation, centre, *_ = cv2.decomposeProjectionMatrix(projection)
    intrinsics = (K / K[2, 2]).round(3).ravel().tolist()  # the last digits differ between libraries
    frame = Frame(image_named(path.parent, path.name.replace("_P.txt", "._c")), make_camera(intrinsics, str(path)))
    return _View(frame, rigid(rotation.T, centre[:3, 0] / centre[3]), path)


def _strecha_view(image: Path, path: Path) -> _View:
    """From K, three zeros for distortion, R from camera to world, the centre, and the image's size."""
    values = [value for row in data_rows(path) for value in row.numbers(row.cells)]
    if len(values) != 26 or any(values[9:12]):
        raise UserError(f"{path} is not one of Strecha's camera files, which hold 26 numbers and no distortion.")
    camera = make_camera(values[:9], str(path), size=values[24:])
    return _View(Frame(image, camera), rigid(np.reshape(values[12:21], (3, 3)), values[21:24]), path)
