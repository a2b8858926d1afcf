"""A tuned row keeps its mark, and its held-out figure, wherever the study goes."""

import numpy as np
import pytest

from made_up import Maker
from matchbench import choose, export, merge, verify
from matchbench.geometry.metrics import auc
from matchbench.study.results import load_results
from matchbench.study.schema import Tuned
from matchbench.study.tuned import held_out
from studies import cli, table

HELD_OUT = tuple(range(10, 20))
LUCKY = np.array([0.1] * 10 + [5.0] * 10)


@pytest.fixture
def made(tmp_path):
    make = Maker(tmp_path)
    task, family, desk = make.task("hall", size=(48, 36)), make.matcher("a"), make.platform("desk")
    variant = make.variant(family, features=64)
    for matcher, errors, estimator in ((family, np.linspace(5, 7, 20), "opencv"), (variant, LUCKY, "usac")):
        make.scores(task, matcher, 128, "native", desk, errors=errors, estimator=estimator)
        make.resources(task, matcher, 128, "native", desk, poses=[estimator], **make.costs(desk, 1, 128))
    row = {"configuration": (variant.name, 128, "native"), "estimator": "usac", "reference": ("a", 128, "native")}
    record = Tuned(task="hall", pairs_digest=task.pairs_digest, held_out=HELD_OUT, shares_images=False, **row)
    return make.study, make.put(record)


def test_the_mark_survives_export_merge_and_verify(tmp_path, made):
    study, _ = made
    export(study.root, tmp_path / "public")
    merge([tmp_path / "public"], tmp_path / "merged")
    for root in (study.root, tmp_path / "public", tmp_path / "merged"):
        rows = table(root, "configurations")
        assert rows.tuned.tolist() == [False, True] and rows.held_out_auc_10.isna().tolist() == [True, False]
        assert (rows.held_out_pairs[1], rows.held_out_auc_10[1]) == (10, auc(LUCKY[10:], 10))
        assert verify(root)[1] == []
    [file] = (tmp_path / "merged" / "tuned").iterdir()
    file.write_text(file.read_text().replace("[10,", "[9,"))
    assert "is damaged" in verify(tmp_path / "merged")[1][0]


def test_choose_gives_the_held_out_figure_of_a_tuned_row(made):
    study, record = made
    best = choose(study.root).best
    assert best["tuned"] and best["held_out_auc"] == auc(LUCKY[10:], 10) < best["auc"] - 20
    assert f"On those held out, its AUC is {best['held_out_auc']:.1f}" in cli("choose", study.root).stdout
    found = held_out(load_results(study), record, 10, "desk")
    assert found.difference == pytest.approx(best["held_out_auc"] - auc(np.linspace(5, 7, 20)[10:], 10))
    assert 0 < found.low < found.difference < found.high


def test_a_table_for_a_paper_says_which_rows_were_tuned(made):
    study, _ = made
    caption, _, _, _, tuned, plain = cli("table", study.root, "--format", "markdown").stdout.strip().splitlines()
    assert "picked on some of these pairs" in caption and "a[features=64] (tuned) |" in tuned and "| a |" in plain


def test_a_mark_from_other_pairs_does_not_count(made):
    study, record = made
    study.path_of(record).unlink()
    study.put(record.model_copy(update={"pairs_digest": "0" * 64}))
    assert not table(study.root, "configurations").tuned.any()
