"""The held-out pairs."""

from types import SimpleNamespace

import numpy as np
import pytest

from matchbench import UserError
from matchbench.tuning.split import MIN_SIDE, split_pairs


def task_of(pairs, same_image=lambda view: view):
    return SimpleNamespace(
        name="walk",
        views=[SimpleNamespace(sha256=f"{same_image(view):064x}") for view in range(1 + np.max(pairs))],
        pairs=[SimpleNamespace(view0=a, view1=b) for a, b in pairs],
        pairs_digest=f"{len(pairs):016x}",
    )


def images(task, pairs):
    return {task.views[view].sha256 for pair in pairs for view in (task.pairs[pair].view0, task.pairs[pair].view1)}


@pytest.mark.parametrize("seed", range(30))
def test_the_sides_share_no_pair_and_say_whether_they_share_an_image(seed):
    random = np.random.default_rng(seed)
    views, reach = random.integers(30, 200), random.integers(1, 30)
    firsts = random.integers(0, views, random.integers(40, 150))
    task = task_of([(a, a + random.integers(1, reach + 1)) for a in firsts])
    search, held_out, shares_images = split = split_pairs(task)
    assert split == split_pairs(task) and not {*search} & {*held_out}
    assert min(len(search), len(held_out)) >= MIN_SIDE
    assert shares_images == bool(images(task, search) & images(task, held_out))
    assert reach > 5 or not shares_images


def test_a_shuffled_sequence_loses_only_the_pairs_across_one_cut():
    names = np.random.default_rng(0).permutation(103)
    task = task_of([(names[a], names[a + gap]) for a in range(100) for gap in (1, 2, 3)])
    search, held_out, shares_images = split_pairs(task)
    assert not shares_images and min(len(search), len(held_out)) >= 144


def test_one_image_under_many_names_counts_as_one():
    task = task_of([(2 * pair, 2 * pair + 1) for pair in range(30)], lambda view: view * (view % 2))
    assert split_pairs(task).shares_images


def test_too_few_pairs_get_the_number_that_is_needed():
    with pytest.raises(UserError, match=r"at least 20 different pairs.*has 19"):
        split_pairs(task_of([(a, a + 1) for a in range(19)] + [(a + 1, a) for a in range(19)]))
