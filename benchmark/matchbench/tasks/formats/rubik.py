"""RUBIK's list of pairs, over the images of nuScenes."""

import json
import random
import re
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from matchbench.errors import UserError
from matchbench.tasks.lenses import make_camera
from matchbench.tasks.options import DEFAULT_PAIRS, Options
from matchbench.tasks.pair_set import Frame, FramePair, PairSet, listed_pair
from matchbench.tasks.text import require_file

MAX_BYTES = 2**28
NAME = r"""['"]([^'"/\\]+?__(\w+?)__[^'"/\\]+)['"]"""  # log__CAMERA__time.jpg
KEY = re.compile(rf"\(\s*{NAME},\s*{NAME}\s*\)")
ABOUT = {
    "title": "RUBIK",
    "private": True,  # the images are not ours to republish
    "public_labels": True,
    "credit": "RUBIK: Loiseau and Bourmaud, 2025. Images: nuScenes, Caesar et al., 2020.",
    "poses_from": "RUBIK's own: structure from motion, aligned to the metric poses of nuScenes.",
}


class Entry(NamedTuple):
    box: str
    key: str
    fields: Any


def read(source: Path, options: Options) -> list[PairSet]:
    boxes = _boxes(source)
    generator = random.Random(options.seed)
    for box in boxes:
        box.sort(key=lambda _: generator.random())  # `shuffle` may change between versions of Python
    dealt = chain.from_iterable(zip_longest(*sorted(boxes, key=lambda _: generator.random())))
    chosen = sorted(islice(filter(None, dealt), options.pairs or DEFAULT_PAIRS), key=lambda entry: entry[:2])
    if not chosen:
        raise UserError(f"{source} lists no pairs.")
    folder = options.images or source.parent
    note = (
        f"Drew {len(chosen):,} of {sum(map(len, boxes)):,} pairs, evenly from "
        f"{len({entry.box for entry in chosen})} of {len(boxes)} difficulty boxes."
    )
    return [PairSet([_pair(entry, source, folder, options) for entry in chosen], folder, [source], [note], dict(ABOUT))]


def _boxes(source: Path) -> list[list[Entry]]:
    try:
        content = json.loads(require_file(source, MAX_BYTES).read_bytes())
        return [
            [Entry(box, key, fields) for scene in scenes.values() for key, fields in scene.items()]
            for box, scenes in content.items()
        ]
    except (ValueError, RecursionError) as error:
        raise UserError(f"{source} is not JSON: {error}.") from error
    except AttributeError as error:
        raise UserError(f"{source} is not RUBIK's list, which nests boxes, then scenes, then pairs.") from error


def _pair(entry: Entry, source: Path, folder: Path, options: Options) -> FramePair:
    where = f"{source}, box {entry.box}"
    names = KEY.fullmatch(entry.key)
    if names is None:
        raise UserError(f"{where}: {entry.key[:200]!r} is not a pair of nuScenes image names.")
    try:
        K0, K1, pose = (np.asarray(entry.fields[key], float).ravel().tolist() for key in ("K1", "K2", "rel_pose"))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise UserError(f"{where}: the pair {entry.key} needs the matrices K1, K2 and rel_pose.") from error
    frame0, frame1 = (
        Frame(_find(folder, *names.group(1 + 2 * side, 2 + 2 * side)), make_camera(K, where), options.bayer_of(side))
        for side, K in enumerate((K0, K1))
    )
    return listed_pair(frame0, frame1, pose, where, options, entry.box)


def _find(nuscenes: Path, name: str, camera: str) -> Path:
    sweep, sample = (nuscenes / part / camera / name for part in ("sweeps", "samples"))
    return sample if sample.is_file() and not sweep.is_file() else sweep
