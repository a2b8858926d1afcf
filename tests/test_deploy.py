"""A deployed folder, where neither torch nor matchbench can be imported."""

import io
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import matchbench
from matchbench import Sweep, UserError, read_tables, run_sweep
from matchbench.matchers.catalogue import resolve
from matchbench.matchers.exported import cache
from matchbench.matchers.exported.samples import sample_pair
from matchbench.matchers.parts import Stack
from matchbench.study.points import read_points
from matchbench.study.results import load_results
from matchbench.study.store import Study
from matchers.backends import exported

BARE = """
import runpy, sys
sys.modules |= dict.fromkeys(("matchbench", "torch", "kornia", "onnx", "scipy", "pydantic", "skimage"))
sys.argv.pop(0)
"""


def bare(folder, *arguments, code="runpy.run_path(sys.argv[0], run_name='__main__')"):
    command = [sys.executable, "-c", BARE + code, folder / "match.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("task")
    for name, image in zip("ab", sample_pair("coffee"), strict=True):
        Image.fromarray(image).save(folder / f"{name}.png")
    camera, pose = "500 0 300 0 500 200 0 0 1", "1 0 0 1 0 1 0 0 0 0 1 0 0 0 0 1"
    (folder / "pairs.txt").write_text(f"a.png b.png 0 0 {camera} {camera} {pose}\n")
    matchbench.import_task("pairs", folder / "pairs.txt", folder / "study", "cup", matchbench.Options(check=False))
    return folder / "study"


@pytest.mark.parametrize(
    "spec", ["orb[features=500]", "sift", "xfeat[backend=onnxruntime]", "aliked-lightglue[backend=openvino]"]
)
def test_the_script_gives_the_studys_matches(spec, study, tmp_path):
    if "backend" in spec:
        exported(spec)
    matchbench.deploy(spec, tmp_path, 300)
    run_sweep(study, Sweep(matchers=[spec], resolutions=[300], only="accuracy", device="cpu"))
    [stored] = [unit for unit in load_results(Study(study)).matches.values() if unit.origin.matcher == spec]
    [(_, expected)] = read_points(Study(study).points_path(str(stored.file)), {0})
    printed = bare(tmp_path, study.parent / "a.png", study.parent / "b.png")
    found = (np.loadtxt(io.StringIO(printed.stdout), delimiter=",", skiprows=1) + 0.5) / 2 - 0.5
    assert len(found) == len(expected) > 50
    assert max(np.abs(found - row).max(axis=1).min() for row in expected) < 0.01
    assert bare(tmp_path).returncode == 0
    assert "MIT" in (tmp_path / "LICENCES.md").read_text()
    assert ("Zhao Xiaoming" in (tmp_path / "LICENCES.md").read_text()) == spec.startswith("aliked")
    assert not any(sys.prefix.encode() in file.read_bytes() for file in tmp_path.rglob("*.*"))


def test_the_script_estimates_the_same_pose_and_notices_other_matches(tmp_path):
    matchbench.deploy("orb", tmp_path, 256, estimator="usac@0.5px")
    code = """
script = runpy.run_path(sys.argv[0])
images = [script["np"].array(script["Picture"].open(script["HERE"] / name)) for name in script["SAMPLE"][:2]]
print(script["load"]().pose(*images, script["Camera"](512, 512, 400, 400, 250, 260, "radtan", (-0.1,) * 4))[0].tolist())
"""
    camera = matchbench.Camera(512, 512, 400, 400, 250, 260, "radtan", (-0.1,) * 4)
    expected = matchbench.load("orb", 256, estimator="usac@0.5px").pose(*sample_pair(), camera).T_0to1
    assert np.array(json.loads(bare(tmp_path, code=code).stdout)) == pytest.approx(expected)
    Image.fromarray(sample_pair()[1][:, 3:]).save(tmp_path / "sample/image1.png")
    assert bare(tmp_path).returncode == 1


def test_a_board_without_torch_measures_the_folder_and_joins_the_desktops_accuracy(study, tmp_path, monkeypatch):
    exported(name := "xfeat[backend=onnxruntime,features=200]")
    assert matchbench.deploy("xfeat[features=200]", tmp_path / "robot", 128).matcher == name
    run_sweep(study, Sweep(matchers=[name], resolutions=[128], only="accuracy", device="cpu", platform="desktop"))
    monkeypatch.setattr(cache, "EXPORTERS", ("absent",))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    monkeypatch.delenv("MATCHBENCH_WEIGHTS", raising=False)
    on_board = Sweep(matchers=[str(tmp_path / "robot")], only="resources", quick=True, device="cpu", platform="board")
    run_sweep(study, on_board)
    [row] = read_tables(study)["configurations"].query("platform == 'board' and matcher == @name").to_dict("records")
    assert (row["resolution"], row["status"], row["accuracy_platform"]) == (128, "ok", "desktop")
    assert row["runtime_ms"] > 0 and row["memory_gib"] < 0.15


def test_the_script_ends_quietly_when_its_reader_does(tmp_path):
    matchbench.deploy("orb", tmp_path, 480)
    command = [sys.executable, tmp_path / "match.py", *tmp_path.glob("sample/*.png")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as script:
        script.stdout.close()
        assert script.stderr.read() == b""


def test_a_board_times_the_estimator_of_the_folder(study, tmp_path):
    matchbench.deploy("sift", tmp_path / "deployed", 128, estimator="usac@0.5px")
    matchbench.export(study, bundle := tmp_path / "bundle", for_resources=True)
    run_sweep(bundle, Sweep(matchers=[str(tmp_path / "deployed")], only="resources", quick=True, device="cpu"))
    [row] = load_results(Study(bundle)).resources
    assert "usac@0.5px" in row.measurement.pose_times


def test_a_missing_back_end_costs_one_row(study, monkeypatch):
    exported("xfeat[backend=openvino]")
    monkeypatch.setattr(Stack, "installed", property(lambda stack: "openvino" not in stack.modules))
    sweep = Sweep(matchers=["xfeat[backend=openvino]", "orb"], resolutions=[96], only="accuracy", device="cpu")
    run_sweep(study, sweep)
    rows = read_tables(study)["accuracy"].query("resolution == 96").set_index("family")
    assert rows.status.to_dict() == {"orb": "ok", "xfeat": "failed"}
    assert "needs the openvino extra" in rows.reason["xfeat"]


def test_a_changed_folder_is_not_measured(tmp_path):
    exported("xfeat[backend=onnxruntime]")
    matchbench.deploy("xfeat", tmp_path, 128)
    manifest = (tmp_path / "pipeline.json").read_text()
    for edited in (
        manifest.replace('"changes": {', '"changes": {"features": 50,'),
        manifest.replace("1.1", "1.0"),
        "{",
    ):
        (tmp_path / "pipeline.json").write_text(edited)
        with pytest.raises(UserError, match="again"):
            resolve(str(tmp_path))
    (tmp_path / "pipeline.json").write_text(manifest)
    assert matchbench.load(str(tmp_path), device="cpu").resolution == 128
    with pytest.raises(UserError, match="Deploy it again for int8"):
        matchbench.load(str(tmp_path), precision="int8", device="cpu")
    (tmp_path / "extractor/dense.onnx").write_bytes(b"other")
    with pytest.raises(UserError, match=r"dense\.onnx is missing, added or changed"):
        resolve(str(tmp_path))


def test_loading_a_folder_gives_the_pipeline_of_its_script(tmp_path):
    matchbench.deploy("sift", tmp_path, 240, estimator="usac@0.5px", sizing="shortest")
    assert repr(matchbench.load(str(tmp_path))) == repr(
        matchbench.load("sift", 240, None, "usac@0.5px", sizing="shortest")
    )


def test_nothing_of_the_users_is_overwritten(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="holds other files"):
        matchbench.deploy("orb", tmp_path, 128)
    out = tmp_path / "out"
    matchbench.deploy("orb", out, 128)
    (out / "notes.txt").write_text("mine")
    matchbench.deploy("sift", out, 128)
    assert "SIFT at 128 px" in (out / "match.py").read_text() and (out / "notes.txt").exists()
    (out / "match.py").write_text("# mine")
    with pytest.raises(UserError, match=r"match\.py was changed"):
        matchbench.deploy("orb", out, 128)
    assert (out / "match.py").read_text() == "# mine"


@pytest.mark.parametrize(
    ("spec", "precision", "message"),
    [
        ("loftr", None, "cannot be deployed"),
        ("mine.py:Mine", None, "cannot be deployed"),
        ("xfeat", "mp", "No back end"),
    ],
)
def test_what_cannot_be_deployed_is_named(spec, precision, message, tmp_path):
    with pytest.raises(UserError, match=message):
        matchbench.deploy(spec, tmp_path / "out", 128, precision)
    assert not (tmp_path / "out").exists()
