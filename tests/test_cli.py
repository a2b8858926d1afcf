import subprocess
import sys

import pandas as pd
import pytest

from matchbench.cli import main
from studies import cli, make_study, run, write_matcher


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run nowhere", "not a study"),
        ("run study --matchers sfit", "Did you mean sift"),
        ("run study --matchers missing.py:Mine", "no file"),
        ("run study --matchers ,", "--matchers needs"),
        ("run study --tasks other", "no task 'other'"),
        ("run study --resolutions 512px", "whole numbers"),
        ("run study --resolutions 0", "16 to 8192"),
        ("run study --matchers orb --precisions fp32,fp61", "no precision 'fp61'"),
        ("run study --threshold nan", "above zero"),
        ("run study --device cuda:63", "cuda"),
        ("verify images", "neither a study nor a site"),
        ("merge study images -o both", "not a study"),
        ("demo -o answers.json", "answers.json"),
    ],
)
def test_wrong_input_gets_one_paragraph(tmp_path, monkeypatch, arguments, words):
    make_study(tmp_path)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=words) as stopped:
        main(arguments.split())
    assert "\n" not in stopped.value.code


def test_a_crash_ends_in_the_table_a_message_and_a_failing_status(tmp_path):
    study, broken = make_study(tmp_path), write_matcher(tmp_path, "def match(self, *images): 1 / 0", "[bold]x")
    done = cli("run", study, "--matchers", f"orb,{broken}", "--resolutions", 64, "--quick")
    assert done.returncode == 1
    assert "AUC@10" in done.stdout and "[bold]x" in done.stdout and " site " in done.stdout
    assert "ZeroDivisionError" in done.stderr and "Traceback" not in done.stderr
    assert "Traceback" in (study / "work" / "failures.log").read_text()


@pytest.mark.parametrize("name", ["</script><b>", "=1+1", "../x", "夜间 Nacht"])
def test_names_stay_text_and_inside_the_study(tmp_path, name):
    study, matcher = make_study(tmp_path / "deep", pairs=1, name=name), write_matcher(tmp_path / "deep", name=name)
    with pytest.raises(SystemExit) as stopped:
        main(["run", str(study), "--tasks", name, "--matchers", matcher, "--resolutions", "64", "--only", "accuracy"])
    assert stopped.value.code == 0
    shown = f"'{name}" if name.startswith("=") else name
    assert pd.read_csv(study / "tables" / "accuracy.csv").loc[0, ["task", "matcher"]].tolist() == [shown] * 2
    assert pd.read_parquet(study / "tables" / "pairs.parquet").loc[0, ["task", "matcher"]].tolist() == [name] * 2
    assert [path.name for path in tmp_path.iterdir()] == ["deep"]
    assert max(len(path.relative_to(study).parts) for path in study.rglob("*")) == 3  # local/inputs/


def test_verify_finds_an_edited_table_and_an_edited_page(tmp_path):
    study, site = make_study(tmp_path), tmp_path / "site"
    run(study, write_matcher(tmp_path))
    assert cli("site", study, "-o", site).returncode == 0
    for folder, file in ((study, "tables/accuracy.csv"), (site, "index.html")):
        assert cli("verify", folder).returncode == 0
        (folder / file).write_bytes((folder / file).read_bytes() + b" ")
        done = cli("verify", folder)
        assert done.returncode == 1 and file in done.stderr


def test_help_imports_no_heavy_library():
    code = "import sys, matchbench.cli; print(*{'numpy', 'pandas', 'pydantic', 'cv2', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
