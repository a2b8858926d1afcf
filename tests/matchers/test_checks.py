import numpy as np
import pytest

from matchbench.errors import UserError
from matchbench.matchers.checks import checked

SHAPES = (30, 40, 3), (50, 20, 3)


def test_rows_that_are_not_finite_or_in_padding_are_dropped_and_counted():
    good = [[-0.5, -0.5, 19.5, 49.5], [39.5, 29.5, 0, 0]]
    bad = [[np.nan, 1, 1, 1], [1, 1, 1, np.inf], [40, 1, 1, 1], [1, 30, 1, 1], [1, 1, 20, 1], [1, 1, 1, -0.6]]
    rows = np.float32([good[0], *bad, good[1]])
    points, dropped, _ = checked((rows[:, :2], rows[:, 2:]), *SHAPES)
    assert (points.tolist(), dropped) == (good, 6)
    for row in bad:
        rows = np.float32([*good, row])
        assert checked((rows[:, :2], rows[:, 2:]), *SHAPES).dropped == 1


@pytest.mark.parametrize(
    ("given", "kept"), [("float64", "float64"), ("float32", "float32"), ("float16", "float32"), ("int64", "float32")]
)
def test_coordinates_are_float32_or_wider(given, kept):
    assert checked([np.ones((3, 2), given)] * 2, *SHAPES).points.dtype == kept


@pytest.mark.parametrize("empty", [[], np.empty((0, 2)), np.array([])])
def test_finding_nothing_is_a_result(empty):
    assert checked((empty, empty), *SHAPES).points.shape == (0, 4)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ((np.ones((3, 2)), np.ones((4, 2))), "different lengths: 3 and 4"),
        ((np.ones((2, 5)), np.ones((2, 5))), r"wrong shape: \(2, 5\)"),
        ((np.ones((5, 2)), np.ones((1, 5, 2))), r"points1 has the wrong shape"),
        (np.ones((2, 4)), "returned a ndarray"),
        ((np.ones((3, 2)),) * 4, "tuple of 4 items"),
        ((np.ones((3, 2)), np.ones((3, 2)), np.ones(4)), "one confidence for each"),
        (None, "NoneType"),
        ((None, None), "does not hold numbers"),
        (([[1, 2], [3]], [[1, 2], [3]]), "not an N x 2 array"),
    ],
)
def test_a_malformed_result_is_named(result, message):
    with pytest.raises(UserError, match=message):
        checked(result, *SHAPES)


def test_torch_tensors_are_taken():
    torch = pytest.importorskip("torch")
    result = torch.ones(3, 2, requires_grad=True), torch.full((3, 2), 2, dtype=torch.bfloat16)
    assert checked(result, *SHAPES).points.tolist() == [[1, 1, 2, 2]] * 3


def test_confidences_are_accepted():
    assert checked((np.ones((3, 2)), np.ones((3, 2)), np.ones(3)), *SHAPES).points.shape == (3, 4)
