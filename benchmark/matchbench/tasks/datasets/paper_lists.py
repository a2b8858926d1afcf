"""MegaDepth-1500 and ScanNet-1500, from lists whose hashes are checked and which hold no pickle.

Each function gives the pairs whose images the copy holds.
"""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np

from matchbench.geometry.camera import Camera
from matchbench.tasks.datasets.fetching import Copy
from matchbench.tasks.folders import files_under
from matchbench.tasks.images import stored_size
from matchbench.tasks.options import Options
from matchbench.tasks.pair_set import Frame, PairSet, listed_pair

SCANNET_SIZE, SCANNET_LISTED_SIZE = (1296, 968), (640, 480)
# As LoFTR and ScanNet's exporter name a frame, and as SuperGlue does.
SCANNET_FRAME = re.compile(r"(scene\d{4}_\d\d)(?:/color/|_frame-|/sens/frame-)(\d+)(?:\.color)?\.jpg$")


def megadepth(copy: Copy, options: Options) -> PairSet:
    listing, paths = copy.listings["megadepth_1500.json"], {path.name: path for path in files_under(copy.folder)}

    def frame(path: Path, K: list[list[float]]) -> Frame:
        """The principal point is the image's centre, with pixel centres at 0.5 as in COLMAP."""
        (fx, _, cx), (_, fy, cy), _ = K
        return Frame(path, Camera(round(2 * cx), round(2 * cy), fx, fy, cx - 0.5, cy - 0.5))

    pairs = []
    for entry in json.loads(listing.read_bytes()):
        path0, path1 = (paths.get(name.rpartition("/")[2]) for name in entry["pair_names"])
        if path0 and path1:
            frames, pose = (frame(path0, entry["K0"]), frame(path1, entry["K1"])), np.ravel(entry["T_0to1"]).tolist()
            pairs.append(listed_pair(*frames, pose, str(listing), options, f"scene {entry['scene_id'][:4]}"))
    return PairSet(pairs, None, [])


def scannet(copy: Copy, options: Options) -> PairSet:
    with np.load(copy.listings["test.npz"]) as listed, np.load(copy.listings["intrinsics.npz"]) as matrices:
        names, poses, intrinsics = listed["name"].tolist(), listed["rel_pose"].tolist(), dict(matrices)
    matches = ((SCANNET_FRAME.search(path.as_posix()), path) for path in files_under(copy.folder))
    paths = {(found[1], int(found[2])): path for found, path in matches if found}

    @cache
    def frame(scene: str, number: int) -> Frame:
        """The list has the colour camera's matrix times the plain ratio of the sizes, with no half-pixel shift."""
        scale = np.divide(SCANNET_SIZE, SCANNET_LISTED_SIZE)[:, None]
        (fx, _, cx), (_, fy, cy) = (intrinsics[scene][:2] * scale).round(6).tolist()
        camera, path = Camera(*SCANNET_SIZE, fx, fy, cx, cy), paths[scene, number]
        return Frame(path, camera.resized(*SCANNET_LISTED_SIZE) if stored_size(path) == SCANNET_LISTED_SIZE else camera)

    pairs = []
    for (space, scan, number0, number1), pose in zip(names, poses, strict=True):
        scene = f"scene{space:04}_{scan:02}"
        if (scene, number0) in paths and (scene, number1) in paths:
            pairs.append(listed_pair(frame(scene, number0), frame(scene, number1), pose, scene, options))
    return PairSet(pairs, None, [])
