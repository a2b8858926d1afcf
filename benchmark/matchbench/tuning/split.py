"""Divides a task's pairs between the search and the judging of its winner."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from matchbench.errors import UserError
from matchbench.tasks.manifest import Task

MIN_SIDE = 10  # pairs
LARGE_GROUP = 0.15  # of all pairs
KEPT_BY_A_CUT = 0.6  # of a group's pairs

Indices = NDArray[np.intp]


class Split(NamedTuple):
    """A pair that links an image of each side is on neither."""

    search: tuple[int, ...]
    held_out: tuple[int, ...]
    shares_images: bool


def split_pairs(task: Task) -> Split:
    """It depends on the task alone, so that no search, with whatever seed or limits, ever sees a held-out pair."""
    _, images = np.unique([view.sha256 for view in task.views], return_inverse=True)
    ends = np.sort(images[[(pair.view0, pair.view1) for pair in task.pairs]], axis=1)
    pairs = np.sort(np.unique(ends, axis=0, return_index=True)[1])  # a repeated pair is no further evidence
    if len(pairs) < 2 * MIN_SIDE:
        raise UserError(
            f"Tuning needs at least {2 * MIN_SIDE} different pairs, half of them to judge the winner, and "
            f"{task.name!r} has {len(pairs)}. Import more: 100 give a far surer answer."
        )
    random = np.random.default_rng(int(task.pairs_digest[:16], 16))
    for kept in (KEPT_BY_A_CUT, 0):
        search, held_out = _apart(ends[pairs], kept, random)
        if min(len(search), len(held_out)) >= MIN_SIDE:
            break
    else:
        search, held_out = np.array_split(random.permutation(len(pairs)), 2)
    shares_images = bool(np.intersect1d(ends[pairs[search]], ends[pairs[held_out]]).size)
    return Split(tuple(sorted(pairs[search].tolist())), tuple(sorted(pairs[held_out].tolist())), shares_images)


def _apart(ends: Indices, kept: float, random: np.random.Generator) -> tuple[Indices, Indices]:
    """Each group of linked images goes to the smaller side. A large one is cut in two, so that both sides know it."""
    count = int(ends.max()) + 1
    links = coo_array((np.ones(len(ends)), ends.T.astype(np.int32)), shape=(count, count)).tocsr()
    group_of = connected_components(links, directed=False)[1][ends[:, 0]]
    place = np.argsort(reverse_cuthill_mckee(links))  # linked images come close together
    by_group = np.argsort(group_of, kind="stable")
    groups = np.split(by_group, np.flatnonzero(np.diff(group_of[by_group])) + 1)
    sides: list[list[int]] = [[], []]
    for group in sorted((groups[index] for index in random.permutation(len(groups))), key=len, reverse=True):
        parts = [group]
        if len(group) > LARGE_GROUP * len(ends):
            halves = [group[half] for half in _cut(place[ends[group]])]
            parts = halves if sum(map(len, halves)) >= kept * len(group) else parts
        for part in sorted(parts, key=len, reverse=True):
            min(sides, key=len).extend(part.tolist())
    return np.array(sides[0], np.intp), np.array(sides[1], np.intp)


def _cut(places: Indices) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The pairs before and after that point in the order of images at which the fewer of them are the most."""
    first, last, points = places.min(1), places.max(1), np.unique(places)
    before, after = np.searchsorted(np.sort(last), points), len(places) - np.searchsorted(np.sort(first), points)
    point = points[np.minimum(before, after).argmax()]
    return last < point, first >= point
