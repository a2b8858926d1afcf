"""Runs the commands of the README and the guides as they are written, on small inputs."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from matchbench import verify
from matchbench.extras import EXTRAS
from matchbench.tasks.scenes import build_scene, look_at
from studies import cli, make_study, table
from tasks.sources import VIEW, pair_fields, tum_row, write_rows

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="the documented commands are for a POSIX shell")

FEW_CANDIDATES = (
    "--matchers 'sift[features=512,octave_layers=3,contrast_threshold=0.01]' --set ratio=0.8,0.9 --estimator usac "
    "--max-total-ms 60000"  # a busy machine meets it too
)
# Stands for the installed command, and keeps each run short.
SHIM = f"""#!/bin/sh
if [ "$1" = run ]; then set -- "$@" --quick --resolutions 128 --device cpu; fi
if [ "$1" = tune ]; then set -- "$@" --quick --resolutions 128 --device cpu {FEW_CANDIDATES}; fi
if [ "$1" = contribute ]; then set -- "$@" --matchers orb --resolutions 128 --device cpu; fi
exec "{sys.executable}" -m matchbench "$@"
"""
CAMERA_YAML = f"""image_width: {VIEW.width}
image_height: {VIEW.height}
camera_matrix: {{rows: 3, cols: 3, data: [{VIEW.fx}, 0, {VIEW.cx}, 0, {VIEW.fy}, {VIEW.cy}, 0, 0, 1]}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}}
"""


def blocks(page, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def follow(tmp_path):
    """Runs a page's blocks of matchbench commands, in order, in the test's folder."""
    shim = tmp_path / "bin" / "matchbench"
    shim.parent.mkdir()
    shim.write_text(SHIM)
    shim.chmod(0o755)
    path = f"{shim.parent}{os.pathsep}{os.environ['PATH']}"

    def run(page):
        script = "".join(block for block in blocks(page) if block.startswith("matchbench"))
        environment = {**os.environ, "PATH": path, "MATCHBENCH_WEIGHTS": str(shim.parent)}
        done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """frames/, poses.txt, camera.yaml and pairs.txt of a short rendered walk."""
    folder, town = tmp_path_factory.mktemp("recording"), build_scene(0)
    (folder / "frames").mkdir()
    views = [look_at((step - 4, 0.4 * step - 4, 2 + 0.3 * (step % 3)), (2 - 0.5 * step, 15, 4)) for step in range(8)]
    for step, view in enumerate(views):
        Image.fromarray(town.render(VIEW, view)).save(folder / "frames" / f"{100 + step}.0.png")
    write_rows(folder / "poses.txt", [tum_row(100 + step, np.linalg.inv(view)) for step, view in enumerate(views)])
    relative = {(i, j): views[j] @ np.linalg.inv(views[i]) for j in range(8) for i in range(j)}
    rows = [pair_fields(f"frames/10{i}.0.png", f"frames/10{j}.0.png", T, VIEW, VIEW) for (i, j), T in relative.items()]
    write_rows(folder / "pairs.txt", rows)
    (folder / "camera.yaml").write_text(CAMERA_YAML)
    return folder


@pytest.mark.slow
def test_on_your_own_images_and_then_publishing(tmp_path, follow, recording):
    shutil.copytree(recording, tmp_path, dirs_exist_ok=True)
    follow("README.md")
    assert table(tmp_path / "study", "accuracy").set_index("matcher").success_20["sift"] > 30
    follow("docs/publishing.md")
    assert list((tmp_path / "site" / "pictures").iterdir())
    assert verify(tmp_path / "public")[1] == []


def test_the_python_example(tmp_path, recording, monkeypatch):
    monkeypatch.chdir(shutil.copytree(recording, tmp_path / "copy"))
    [example] = blocks("docs/reference.md", "python")
    exec(example, {})
    assert table("study", "accuracy").pairs.tolist() == [20]
    assert verify("site")[1] == []


@pytest.mark.slow
def test_a_desktop_and_a_board(tmp_path, follow):
    study = make_study(tmp_path)
    follow("docs/several-machines.md")
    assert table(study, "resources").platform.tolist() == ["board"] * 2
    assert len(table(study, "accuracy")) == 2


@pytest.mark.slow
def test_submitting_to_the_published_study(tmp_path, follow):
    before = {name: table(ROOT / "data", name) for name in ("accuracy", "resources")}
    shutil.copytree(ROOT / "data", tmp_path / "data")
    follow("docs/submitting.md")
    for name, published in before.items():
        after = table(tmp_path / "data", name)
        assert (after.platform == "My board").sum() == {"accuracy": 0, "resources": 2}[name]
        assert after[after.platform != "My board"].reset_index(drop=True).equals(published)


def test_choosing_and_comparing(tmp_path, follow):
    (tmp_path / "data").symlink_to(ROOT / "data")
    follow("docs/choosing.md")


def test_build_py_makes_the_published_site(tmp_path):
    subprocess.run([sys.executable, ROOT / "build.py", "-o", tmp_path / "site"], check=True)
    assert verify(ROOT / "data")[1] == verify(tmp_path / "site")[1] == []
    assert (tmp_path / "site/downloads/accuracy.csv").read_bytes() == (ROOT / "data/tables/accuracy.csv").read_bytes()
    assert sum(path.stat().st_size for path in (ROOT / "data").rglob("*") if path.is_file()) < 25e6


@pytest.mark.slow
def test_the_demo_separates_matchers_and_resolutions(tmp_path):
    done = cli("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    study = tmp_path / "matchbench-demo" / "study"
    tasks = table(study, "accuracy").groupby("task")
    assert len(tasks) == 2 and (tasks.pairs.min() >= 30).all()
    assert (tasks.auc_10.max() > 50).all() and (tasks.auc_10.max() - tasks.auc_10.min() >= 25).all()
    rows = table(study, "configurations")
    assert (rows.protocol == "quick").all() and (rows.reference & ~rows.tuned).sum() == 16 and rows.tuned.any()
    assert verify(study.with_name("site"))[1] == []


def test_every_link_between_pages_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {file}#{anchor}"


def test_messages_ask_for_what_the_extras_install():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert {name: [*libraries] for name, libraries in EXTRAS.items()} == {name: declared[name] for name in EXTRAS}


def test_the_generated_tables_follow_the_code_and_the_published_study():
    script = runpy.run_path(ROOT / "docs/scripts/tables.py")
    for page in script["TABLES"]:
        assert script["updated"](page) == (ROOT / page).read_text("utf-8"), "run docs/scripts/tables.py"
