"""COLMAP models. Images are paired by the points that they share."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats
from matchbench.geometry.poses import inverse, relative
from matchbench.tasks.axes import axes_matrix
from matchbench.tasks.choice import Indices, Limits, angle_between, draw
from matchbench.tasks.colmap_model import Model, Registered, count_images, holds_model, read_model
from matchbench.tasks.colmap_rigs import world_to_cameras
from matchbench.tasks.formats import LIMIT_OPTIONS
from matchbench.tasks.options import Options
from matchbench.tasks.pair_set import Frame, FramePair, PairSet, PosePair, inverse_advice
from matchbench.tasks.recordings import summary
from matchbench.tasks.text import image_path

MIN_SHARED = 15  # points, as for a verified pair in COLMAP
MIN_OVERLAP = 0.05  # of the points of the image that has fewer
MIN_PARALLAX = 0.02  # the baseline over the distance to the scene: about a degree
ABOUT = {"poses_from": "Structure from motion (COLMAP): an estimate, which may favour the features it was made with."}


def read(source: Path, options: Options) -> list[PairSet]:
    folder, found = _model_folder(source)
    model = read_model(folder)
    images = sorted(model.images, key=lambda image: image.name)
    if len(images) < 2 or not len(model.points):
        raise UserError(
            f"{folder} has {len(images)} images and {len(model.points)} points, and pairs are chosen by shared points. "
            "For known poses, run COLMAP's point_triangulator first, or use `import trajectory`."
        )
    written, rig_files, stale = world_to_cameras(images, model.files[1])
    poses, others = (written, inverse(written)) if options.invert_poses else (inverse(written), written)
    poses, others = (T @ axes_matrix(options.axes).T for T in (poses, others))
    chosen, notes = _choose(model, images, poses, options)
    if not chosen:
        raise UserError(f"No pairs were found. {' '.join(notes)}")
    root = options.images or _image_folder(folder, images[0].name)

    def frame(index: int, side: int) -> Frame:
        return Frame(image_path(root, images[index].name), model.cameras[images[index].camera], options.bayer_of(side))

    def readings(i: int, j: int) -> dict[str, Floats]:
        return {inverse_advice(options): relative(others[i], others[j])}

    where = str(model.files[1])
    pairs: list[FramePair] = [
        PosePair(frame(i, 0), frame(j, 1), relative(poses[i], poses[j]), where, readings=partial(readings, i, j))
        for i, j in chosen
    ]
    return [
        PairSet(pairs, root, model.files + rig_files, [*found, *stale, *notes, summary(pairs, options)], dict(ABOUT))
    ]


def _model_folder(source: Path) -> tuple[Path, list[str]]:
    """COLMAP numbers its models in the order in which it made them, so the first need not be the largest."""
    start = source.parent if source.is_file() else source
    for parent in (start, start / "sparse"):
        if holds_model(parent):
            larger = _by_size(parent.resolve().parent)[:1] if parent.resolve().name.isdigit() else []
            return parent, [
                f"Warning: a larger model, of {count:,} images, lies beside this one in {folder}."
                for count, folder in larger
                if count > count_images(parent)
            ]
        if models := _by_size(parent):
            others = ", ".join(f"{folder.name} ({count:,} images)" for count, folder in models[1:])
            return models[0][1], [f"Took the largest model, {models[0][1]}, and left out {others}."] if others else []
    unmapped = " It has a database, so run COLMAP's mapper first." if any(start.glob("*.db")) else ""
    raise UserError(
        f"{source} holds no COLMAP model.{unmapped} Name the folder with cameras, images and points3D (.bin or .txt)."
    )


def _by_size(parent: Path) -> list[tuple[int, Path]]:
    folders = sorted(folder for folder in parent.glob("*") if folder.name.isdigit() and holds_model(folder))
    return sorted(((count_images(folder), folder) for folder in folders), key=lambda model: -model[0])


def _image_folder(model: Path, name: str) -> Path:
    """The model's folder, or the `images` of the project that it lies in."""
    near = [model, *(folder / "images" for folder in (model, *model.resolve().parents[:2]))]
    return next((folder for folder in near if image_path(folder, name).is_file()), model)


def _choose(
    model: Model, images: list[Registered], poses: Floats, options: Options
) -> tuple[list[tuple[int, int]], list[str]]:
    order = model.point_ids.argsort()
    ids, points = model.point_ids[order], model.points[order]
    seen = []
    for image in images:
        found = ids.searchsorted(image.points).clip(max=len(ids) - 1)
        seen.append(np.unique(found[ids[found] == image.points]))
    counts = np.array(list(map(len, seen)))
    sees = csr_array(
        (np.ones(counts.sum(), np.int32), np.concatenate(seen), np.append(0, counts.cumsum())), (len(images), len(ids))
    )
    seen_by = sees.T.tocsr()
    centres, axes = poses[:, :3, 3], poses[:, :3, 2]
    depths = np.array(
        [np.median(np.linalg.norm(points[s] - c, axis=1)) if len(s) else 0 for s, c in zip(seen, centres, strict=True)]
    )
    given = {name: value for name in LIMIT_OPTIONS if (value := getattr(options, name)) is not None}
    limits = Limits(**{"min_baseline": 1e-12, "max_baseline": np.inf, "max_angle": 180, **given})
    parallax = 0 if "min_baseline" in given else MIN_PARALLAX
    tallies: dict[int, list[int]] = {}

    def partners(index: int) -> tuple[Indices, Floats]:
        shared = np.bincount(seen_by[seen[index]].indices, minlength=len(images))
        shared[index] = 0
        overlap = shared / np.minimum(counts, counts[index]).clip(1)
        baselines = np.linalg.norm(centres - centres[index], axis=1)
        enough = (shared >= MIN_SHARED) & (overlap >= MIN_OVERLAP)
        long = enough & (baselines >= np.maximum(limits.min_baseline, parallax * np.minimum(depths, depths[index])))
        usable = long & (baselines <= limits.max_baseline) & (angle_between(axes, axes[index]) <= limits.max_angle)
        tallies[index] = [int(np.count_nonzero(kept)) for kept in (shared, enough, long, usable)]
        return np.flatnonzero(usable), 1 - overlap[usable]

    chosen = draw(len(images), partners, options, symmetric=True)
    totals = np.sum(list(tallies.values()), axis=0)
    few, short, outside = -np.diff(totals)
    notes = [
        f"The model has {len(images):,} images and {len(ids):,} points.",
        f"Around the {len(tallies):,} images tried, {totals[-1]:,} pairings were usable; left out were {few:,} that "
        f"share under {MIN_SHARED} points or {MIN_OVERLAP:.0%}, {short:,} with too short a baseline for a direction "
        f"(--min-baseline) and {outside:,} past --max-baseline or --max-angle.",
    ]
    return sorted((min(pair), max(pair)) for pair in chosen), notes
