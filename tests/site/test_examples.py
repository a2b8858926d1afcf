import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from made_up import Maker
from matchbench.study.examples import example_pairs, preview_pair


@given(st.lists(st.floats(0, 40) | st.sampled_from([np.inf, 5, 10, 20]), max_size=80))
def test_examples_are_five_of_each_kind_spread_over_the_errors(errors):
    errors = np.array(errors)
    for angle, pairs in example_pairs(errors, (5, 10, 20)).items():
        assert len(set(pairs)) == len(pairs)
        for kind in (errors <= angle, errors > angle):
            shown, group = [errors[pair] for pair in pairs if kind[pair]], np.sort(errors[kind])
            assert len(shown) == min(5, len(group))
            for error, fifth in zip(shown, np.array_split(group, 5), strict=False):
                assert fifth[0] <= error <= fifth[-1]


def test_the_three_angles_share_most_examples():
    random = np.random.default_rng(0)
    kept = [set().union(*example_pairs(random.lognormal(2, 1.5, 100), (5, 10, 20)).values()) for _ in range(30)]
    assert np.mean([len(pairs) for pairs in kept]) < 17  # of 30


@pytest.mark.parametrize(("day_night", "expected"), [(False, 5), (True, 6)])
def test_the_preview_is_ranked_by_successes_then_mean_error(tmp_path, day_night, expected):
    make = Maker(tmp_path)
    task, desk = make.task("t", pairs=8, day_night=day_night), make.platform("desk")
    one, two = make.matcher("one"), make.matcher("two", ("fp32", "fp16"))
    inf = np.inf
    # Ranking: 7 and 6 (two successes), then 4, 5 and 3 (one, and the failure counts as 180), then the rest.
    runs = [
        (one, 400, "native", [inf, 11, 11, 2, 1, 1, 9, 8]),
        (two, 400, "fp32", [inf, 11, 12, inf, 50, inf, 9, 8]),
        (two, 400, "fp16", [0, 0, 0, 0, inf, inf, inf, inf]),
        (two, 1024, "fp32", [0, 0, 0, 0, inf, inf, inf, inf]),
    ]
    scores = [make.scores(task, *slot, desk, errors=errors, keep="none") for *slot, errors in runs]
    assert preview_pair(task, scores) == expected
