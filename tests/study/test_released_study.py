"""A study that matchbench 0.1.0 wrote opens whole and resumes. Never write `format1` again with a later version."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from matchbench import build_site, export, merge, read_tables, verify
from matchbench.runner import machines
from matchbench.study.results import load_results
from matchbench.study.schema import Origin
from matchbench.study.store import Study
from studies import published_text, run, table

RELEASED = Path(__file__).with_name("format1")


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "copy") / "study"


def assert_whole(study):
    for name, now in read_tables(study).items():
        if name in ("accuracy", "pairs", "resources"):
            then = pd.read_parquet(RELEASED / f"study/tables/{name}.parquet").drop(columns="reason", errors="ignore")
            assert len(then)
            pd.testing.assert_frame_equal(now[then.columns], then, check_dtype=False)


def test_it_opens_exports_and_merges_whole(study, tmp_path):
    assert verify(study)[1] == []
    export(study, tmp_path / "public")
    merge([study], tmp_path / "merged")
    for copy in (study, tmp_path / "public", tmp_path / "merged"):
        assert_whole(copy)


def test_the_secrets_that_it_stored_are_not_published(study, tmp_path):
    assert published_text(study / "matchers", study / "scores").count("SECRET") == 2  # a setting, and an exception
    export(study, tmp_path / "public")
    build_site(study, tmp_path / "site")
    assert "SECRET" not in published_text(tmp_path / "public", tmp_path / "site")


def test_a_measurement_that_it_took_on_a_busy_machine_counts_as_disturbed(study):
    resources = table(study, "resources")
    assert resources.disturbed.tolist() == ["CPU was busy" in text for text in resources.warnings] == [False, True]


def test_it_resumes_from_its_journal(study, monkeypatch):
    [platform] = load_results(Study(study)).platforms.values()
    monkeypatch.setattr(machines, "detect_platform", lambda *_: (platform, "cpu"))
    outcome = run(study, f"{study.parent}/mine.py:Mine", resolutions=[64, 128])
    assert [work.origin.resolution for work in outcome.plan.accuracy] == [128]
    matched = {tuple(line.split()) for line in (study.parent / "calls.log").read_text().splitlines()}
    assert sorted(int(pair) for size, pair in matched if size == "128") == [0, 3, 4]  # 0 checks the journal
    assert table(study, "pairs").query("resolution == 128").matches.tolist() == [40] * 5
    assert len(table(study, "resources")) == 2 and not (study / "work/journal.sqlite").exists()


def test_a_new_field_with_a_default_keeps_every_key(study):
    class Later(Origin):
        cores: int | None = None

    origins = [unit.origin for unit in load_results(Study(study)).matches.values()]
    assert origins and [Later(**origin.model_dump()).key() for origin in origins] == [o.key() for o in origins]
