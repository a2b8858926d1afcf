"""The time to a pose, for a frame, and at the 95th percentile."""

import pytest

from matchbench.study.results import load_results
from matchbench.study.store import Study
from studies import calls, make_study, run, table, write_matcher

# Sleeps give lower bounds, which hold on a busy machine too.
SPARSE = """
def extract(self, image):
    time.sleep(0.02)
    log("extract")
    return self.exact(image[image.shape[0] // 2, :, 0].astype(float).mean().round().astype(int), image.shape)

def match_features(self, points0, points1):
    return points0, points1
"""
SLOW_ON_SOME = """
def match(self, image0, image1):
    time.sleep(0.3 * (np.median(image0[..., 0]) < 2))
    return [self.exact(int(np.median(image[..., 0])), image.shape) for image in (image0, image1)]
"""


def test_a_frame_extracts_one_image_and_the_total_adds_the_pose(tmp_path):
    study = make_study(tmp_path)
    run(study, write_matcher(tmp_path, SPARSE), only=None, quick=True, estimator="opencv,usac")
    rows = table(study, "configurations").set_index("estimator")
    assert set(rows.index) == {"opencv", "usac"} and rows.runtime_ms.nunique() == 1 and (rows.pose_ms > 0).all()
    assert rows.total_ms.tolist() == pytest.approx((rows.runtime_ms + rows.pose_ms).tolist())
    assert (rows.runtime_ms >= 40).all() and (rows.frame_ms - rows.pose_ms >= 20).all()
    assert (rows.frame_ms < rows.total_ms).all() and rows.p95_ms.isna().all()


def test_another_estimator_is_timed_without_timing_the_matcher_again(tmp_path):
    study, matcher = make_study(tmp_path), write_matcher(tmp_path)
    run(study, matcher, only=None, quick=True)
    [before] = load_results(Study(study)).resources
    calls(tmp_path)
    run(study, only=None, quick=True, estimator="usac@0.5px")
    [after] = load_results(Study(study)).resources
    assert not calls(tmp_path) and after.measurement.pairs == before.measurement.pairs
    assert table(study, "configurations").set_index("estimator").pose_ms["usac@0.5px"] > 0


def test_the_95th_percentile_sees_slow_pairs_that_the_median_misses(tmp_path):
    study = make_study(tmp_path, pairs=20)
    run(study, write_matcher(tmp_path, SLOW_ON_SOME), only="resources")
    row = table(study, "configurations").set_index("estimator").loc["opencv"]
    assert row.total_ms < 300 <= row.p95_ms
