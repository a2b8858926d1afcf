import shutil
from collections import Counter
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matchbench.runner import pictures
from matchbench.runner.accuracy import phase
from matchbench.tasks.manifest import Pair, Task
from studies import calls, make_study, run, same_tables, table, write_matcher

SPARSE = """
def extract(self, image):
    log("extract", image[0, 0, 0], max(image.shape))
    return self.exact(image[0, 0, 0], image.shape) + np.random.normal(0, 0.2, (80, 2))

def match_features(self, features0, features1):
    keep = np.random.permutation(80)[:50]
    return features0[keep], features1[keep]
"""


def test_exact_correspondences_through_distortion_and_resizing(tmp_path):
    study = make_study(tmp_path, pairs=6)
    for resolution in (128, 256, 512, 1024):
        # Focal lengths are about 0.85 of the longest side, so this is 1e-6 in normalised coordinates.
        run(study, write_matcher(tmp_path), resolutions=[resolution], threshold=0.85e-6 * resolution)
        pairs = table(study, "pairs").query("resolution == @resolution")
        assert pairs.matches.tolist() == [80] * 6
        assert pairs.error.max() < 0.05


def test_bad_rows_are_dropped_and_counted_and_empty_pairs_fail(tmp_path):
    body = """
    def match(self, image0, image1):
        points0, points1 = super().match(image0, image1)
        points0[0, 0], points1[1, 1], points0[2, 0], points1[3, 1] = np.nan, np.inf, image0.shape[1] + 3, -2
        count = {0: 80, 1: 0, 2: 8}[image0[0, 0, 0]]
        return points0[:count], points1[:count]
    """
    study = make_study(tmp_path, pairs=3)
    run(study, write_matcher(tmp_path, body), threshold=1e-4)
    pairs = table(study, "pairs")
    assert (pairs.matches.tolist(), pairs.dropped.tolist()) == ([76, 0, 4], [4, 0, 4])
    assert pairs.error.tolist() == [pytest.approx(0, abs=0.05), inf, inf]
    assert table(study, "accuracy").iloc[0][["pairs", "success_5"]].tolist() == [3, pytest.approx(100 / 3)]
    assert ",inf" in (study / "tables" / "pairs.csv").read_text()


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("return np.zeros((5, 2)), np.zeros((6, 2))", "failed", "6"),
        ("return np.zeros((5, 3)), np.zeros((5, 3))", "failed", "N x 2"),
        ("raise ValueError(f'no model in {HERE}/model.pt')", "failed", "raised ValueError"),
        ("os.abort()", "failed", "signal"),
        ("raise SystemExit(0)", "failed", "SystemExit"),
        ("raise MemoryError", "oom", "MemoryError"),
        ("raise RuntimeError('CUDA out of memory. Tried to allocate 2 GiB')", "oom", "out of memory"),
    ],
)
def test_a_fault_costs_one_row(tmp_path, fault, status, words):
    body = f"""
    def match(self, image0, image1):
        print("noise on standard output")
        if max(image0.shape) == 128 and image0[0, 0, 0] == 2:
            {fault}
        return super().match(image0, image1)
    """
    study = make_study(tmp_path)
    outcome = run(study, write_matcher(tmp_path, body), resolutions=[64, 128, 256], workers=1)
    accuracy = table(study, "accuracy")
    assert accuracy.status.tolist() == ["ok", status, "ok"]
    assert words in accuracy.reason[1]
    assert accuracy.auc_10.isna().tolist() == [False, True, False]
    assert len(outcome.failures) == (status == "failed")


def test_a_hang_costs_one_row(tmp_path):
    study = make_study(tmp_path, pairs=1)
    hangs = write_matcher(tmp_path, "def match(self, *images): time.sleep(1000)")
    run(study, hangs, "orb", timeout=6)
    assert table(study, "accuracy").set_index("matcher").status.to_dict() == {"mine": "failed", "orb": "ok"}


def test_memory_that_a_neighbour_took_is_no_result(tmp_path):
    body = """
    def match(self, image0, image1):
        if not (HERE / "raised").exists():
            (HERE / "raised").touch()
            raise MemoryError
        return super().match(image0, image1)
    """
    study = make_study(tmp_path)
    run(study, write_matcher(tmp_path, body), workers=2)
    assert table(study, "accuracy").status.tolist() == ["ok"]


def test_a_sampling_matcher_gives_the_same_tables_with_any_workers_and_blocks(tmp_path, monkeypatch):
    study, matcher = make_study(tmp_path, pairs=7), write_matcher(tmp_path, SPARSE)
    other = shutil.copytree(study, tmp_path / "other")
    run(study, matcher, workers=1)
    monkeypatch.setattr(phase, "BLOCK_VIEWS", 4)
    run(other, matcher, workers=3)
    assert same_tables(study, other)
    assert table(study, "pairs").error.nunique() == 7


def test_each_image_is_decoded_once_and_extracted_once_for_each_configuration(tmp_path, monkeypatch):
    study, decoded, decode = make_study(tmp_path, pairs=5), [], pictures.decode
    monkeypatch.setattr(pictures, "decode", lambda path, *rest: decoded.append(path.name) or decode(path, *rest))
    run(study, write_matcher(tmp_path, SPARSE), "orb", resolutions=[64, 128], workers=2)
    assert sorted(decoded) == [f"{view}.png" for view in range(6)]
    extracted = Counter((int(view), int(size)) for _, view, size in calls(tmp_path))
    repeated = (0, 1)  # the first pair, to see whether it gives the same again
    assert extracted == {(view, size): 1 + (view in repeated) for view in range(6) for size in (64, 128)}


def test_max_ms_records_a_slow_configuration_as_not_measured_until_it_is_lifted(tmp_path):
    study = make_study(tmp_path, pairs=1)
    slow = write_matcher(tmp_path, "def match(self, *images): time.sleep(0.1); return super().match(*images)")
    assert not run(study, slow, only=None, quick=True, max_ms=1).failures
    assert [table(study, name).status[0] for name in ("accuracy", "resources")] == ["not_measured"] * 2
    run(study, slow, only=None, quick=True)
    assert [table(study, name).status[0] for name in ("accuracy", "resources")] == ["ok"] * 2


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1, max_size=30), st.integers(1, 4))
def test_shares_hold_every_pair_once_and_no_image_twice(pairs, count):
    task = Task.model_construct(pairs=[Pair(view0=a, view1=b) for a, b in pairs])
    shares = phase.shares(task, range(len(pairs)), count, sparse=True)
    assert len(shares) <= count
    assert sorted(pair for share in shares for pair in share) == list(range(len(pairs)))
    views = [view for share in shares for view in pictures.views_in(task, share)]
    assert len(views) == len(set(views))
