"""Homographies and marked points through every command, beside a pose task."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

import matchbench
from matchbench import Options, UserError, import_task
from matchbench.cli import main
from matchbench.geometry.metrics import auc
from matchbench.study.statistics import intervals
from matchbench.study.store import Study
from studies import make_study, published_text, run, table, write_matcher
from tasks.pixel_sources import SIZES, in_space, on_plane, write_marked, write_sequences

LABEL = "=a_&%|<b>"


def oracle(folder, correspondences, body="pass", name="mine"):
    folder.mkdir(exist_ok=True)
    answers = {
        2 * seed + side: (SIZES[side], correspondences(seed)[:, 2 * side : 2 * side + 2].tolist())
        for seed in range(2)
        for side in range(2)
    }
    (folder / "answers.json").write_text(json.dumps(answers))
    return write_matcher(folder, body, name)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Each task is measured with its own exact matcher."""
    folder = tmp_path_factory.mktemp("kinds")
    root = make_study(folder)
    import_task("homography", write_sequences(folder / "h"), root, "planes", Options(sizing="shortest"))
    import_task("points", write_marked(folder / "p", [f"{LABEL}/dome", "secret/wall"]), root, "marked", private=True)
    run(root, write_matcher(folder), tasks=["walk"], estimator="usac@1px", resolutions=[256])
    logged = (
        "def match(self, a, b):\n    assert min(a.shape[:2]) == min(b.shape[:2]) == 128\n    return super().match(a, b)"
    )
    options = {"resolutions": [128], "estimator": "opencv,opencv@1px,opencv@3px"}
    run(root, oracle(folder / "a", on_plane, logged, "flat"), tasks=["planes"], only=None, quick=True, **options)
    run(root, oracle(folder / "b", in_space, name="deep"), tasks=["marked"], **options)
    return root


def printed(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(list(map(str, arguments)))
    assert stopped.value.code == 0
    return capsys.readouterr().out


def test_the_tables(study):
    accuracy, pairs = table(study, "accuracy"), table(study, "pairs")
    assert accuracy[["task", "estimator", "unit"]].to_numpy().tolist() == [
        *(["marked", "opencv", "px"], ["marked", "opencv@3px", "px"]),
        *(["planes", "opencv", "px"], ["planes", "opencv@1px", "px"], ["walk", "usac", "deg"]),
    ]
    in_pixels, poses = pairs[pairs.task != "walk"], pairs[pairs.task == "walk"]
    assert in_pixels.error.max() < 0.05 and in_pixels.pose_error.isna().all() and (in_pixels.correct == 200).all()
    assert accuracy[accuracy.unit == "px"].auc_1.min() > 95
    assert poses.error.tolist() == poses.pose_error.tolist()
    assert in_pixels.label.tolist() == [LABEL, "secret"] * 2 + ["illumination", "viewpoint"] * 2


def test_choosing_has_costs_and_never_mixes_units(study, capsys):
    best = matchbench.choose(study, "planes", angle=3).best
    assert best["auc"] > 99 and best["total_ms"] == best["runtime_ms"] + best["pose_ms"] > best["runtime_ms"]
    said = printed(capsys, "choose", study, "--task", "planes", "--angle", 3)
    assert "AUC@3 px" in said and "ms to a result" in said and "pose" not in said
    with pytest.raises(UserError, match="'walk' is scored in degrees and 'marked' in pixels"):
        matchbench.choose(study, ["marked", "walk"])
    with pytest.raises(UserError, match="--sizing longest and 'planes' with --sizing shortest"):
        matchbench.choose(study, ["marked", "planes"])
    with pytest.raises(UserError, match="no angle 3"):
        matchbench.choose(study, "walk", angle=3)


def test_an_export_keeps_the_figures_and_withholds_marked_points_and_labels(study, tmp_path):
    public, merged = tmp_path / "public", tmp_path / "merged"
    matchbench.export(study, public)
    matchbench.merge([public, study], merged)
    for copy in (public, merged):
        assert matchbench.verify(copy)[1] == []
        assert table(copy, "accuracy").equals(table(study, "accuracy"))
    comparison = matchbench.compare(study, public, angle=1)
    assert {(d.task, d.unit, d.auc_change) for d in comparison.differences} == {
        ("marked", "px", 0),
        ("planes", "px", 0),
    }
    import_task("points", study.parent / "p", public, "marked")  # restores it, in local/
    assert "secret" in set(table(public, "pairs").label)
    shutil.rmtree(public / "local")
    matchbench.build_site(study, tmp_path / "site")
    text = published_text(public, tmp_path / "site" / "downloads", tmp_path / "site" / "data")
    assert "viewpoint" in text and "secret" not in text and repr(float(in_space(0, count=20)[0, 0]))[:9] not in text


def test_points_in_another_frame_fail_the_row(study, tmp_path):
    import_task("homography", study.parent / "h", tmp_path / "study", "planes")
    swapped = "def match(self, a, b):\n    return [points[:, ::-1] for points in super().match(a, b)]"
    [failure] = run(tmp_path / "study", oracle(tmp_path, on_plane, swapped), resolutions=[256]).failures
    assert "(y, x) swapped" in failure.reason


def test_a_groups_figures_are_those_of_its_pairs(study):
    pairs, task = table(study, "pairs"), Study(study).task("walk")
    by_label = matchbench.table(study, by="label")
    assert len(by_label) == 8
    for row in by_label.itertuples():
        errors = pairs[(pairs.task == row.task) & (pairs.estimator == row.estimator) & (pairs.label == row.group)].error
        assert (row.pairs, row.auc_3) == (1, auc(errors, 3))
    turns = [np.degrees(np.arccos((np.trace(task.geometry(p, 64).T_0to1) - 1) / 2)) for p in range(4)]
    assert max(turns) < 5 and matchbench.table(study, by="rotation").group.tolist() == ["0 to 5°"]
    with pytest.raises(UserError, match="'walk' cannot be grouped by label"):
        matchbench.table(study, ["walk", "planes"], "label")


def test_users_text_stays_text_in_every_format(study, capsys):
    def written(form):
        return printed(capsys, "table", study, "--task", "marked", "--by", "label", "--format", form)

    assert LABEL in written("text")
    assert r"| =a\_\&%\|\<b\> | 1 | deep |" in written("markdown")
    assert r"=a\_\&\%\textbar{}\textless{}b\textgreater{} & 1 & deep" in written("latex")
    assert pd.read_csv(io.StringIO(written("csv"))).group[0] == f"'{LABEL}"


def test_a_table_says_which_side_its_pixels_measure(study, capsys):
    assert "Pixels are the shortest side." in printed(capsys, "table", study, "--task", "planes")
    assert matchbench.table(study, ["planes", "walk"]).sizing.unique().tolist() == ["shortest", "longest"]


@pytest.mark.parametrize("pairs", [5, 13])
@pytest.mark.parametrize("failing", [0.05, 0.5, 0.9])
def test_a_small_groups_interval_holds_the_true_auc(pairs, failing):
    random = np.random.default_rng(0)
    errors = np.where(random.random((400, pairs)) < failing, np.inf, random.exponential(1, (400, pairs)))
    truth, (low, high) = 90 * (1 - failing), intervals(errors, [10])[:, 0]
    assert np.mean((low <= truth) & (truth <= high)) > 0.9


def test_whole_tasks_have_the_intervals_of_the_configurations_table(capsys, request):
    data = request.config.rootpath / "data"
    found = matchbench.table(data)
    joined = found.merge(
        table(data, "configurations"), on=["task", "platform", "matcher", "resolution", "precision", "estimator"]
    )
    assert len(joined) > 50 and joined.auc_10_x.equals(joined.auc_10_y)
    assert np.allclose(joined.auc_5_low_x, joined.auc_5_low_y, atol=0.011)
    first = found.iloc[0]
    cell = f"{first.auc_10:.1f} ({first.auc_10_low:.1f}, {first.auc_10_high:.1f})"
    assert cell in printed(capsys, "table", data, "--task", first.task, "--format", "latex")
