import re
import shutil
import subprocess
from importlib.resources import files

import pandas as pd
import pytest

from made_up import Maker
from matchbench_site import build_site
from matchbench_site.pages import PAGES

READY = {"index": "#answer p", "results": "#runtime_ms .point", "examples": "#show canvas[aria-label]"}
SERIOUS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => [id, nodes[0].html, nodes[0].failureSummary])"""


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_accessible_and_fits_a_phone(visit, served, name):
    pytest.importorskip("axe_playwright_python")
    page = visit(name, {"task": "street", "platform": "board", "max_ms": 1e9}, served)
    page.wait_for_selector(READY.get(name, "h1"))
    page.evaluate((files("axe_playwright_python") / "axe.min.js").read_text("utf-8"))
    assert page.evaluate(SERIOUS) == []
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= 390")
    assert page.evaluate(SERIOUS) == []


def test_each_script_defines_at_most_the_one_name_of_its_file(site):
    scripts = [path for path in (site / "static").glob("*.js") if not path.name.startswith("plotly")]
    assert scripts
    for path in scripts:
        defined = re.findall(r"^(?:const|let|var|class|(?:async )?function) ([\w$]+)", path.read_text("utf-8"), re.M)
        assert defined == ([] if path.stem.endswith("-page") else [path.stem.title().replace("-", "")])


def test_links_lead_somewhere_and_names_stay_text(visit, site):
    page = visit("index", java_script_enabled=False)
    for name in PAGES:
        page.goto((site / f"{name}.html").as_uri())
        links = page.locator("a").evaluate_all("all => all.map((a) => a.getAttribute('href'))")
        local = {link.partition("#")[0] for link in links if not link.startswith("https://")}
        assert not [link for link in local if not (site / link).exists()]
        assert "</script><b>" not in (site / f"{name}.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["index", "results", "tables"])
def test_tables_are_readable_without_scripts(visit, site, name):
    accuracy = pd.read_parquet(site / "downloads/accuracy.parquet").query("task == 'zero'")  # the first task
    page = visit(name, java_script_enabled=False)
    shown = page.locator("table:visible").first.locator("td:nth-child(4)").all_text_contents()
    assert shown == [f"{auc:.1f}" for auc in accuracy.auc_20]
    assert page.locator("form:visible").count() == 0


def test_a_download_is_the_listed_file(visit, served, site):
    page = visit("downloads", base=served)
    with page.expect_download() as download:
        page.get_by_role("link", name="pairs.parquet").click()
    assert download.value.path().read_bytes() == (site / "downloads/pairs.parquet").read_bytes()


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs sha256sum")
def test_the_printed_check_passes_on_some_files_and_on_the_archive_of_all(visit, site, tmp_path):
    page = visit("downloads")
    command = page.inner_text(".lead code").split()
    for name in ("accuracy.csv", "SHA256SUMS"):
        shutil.copy(site / "downloads" / name, tmp_path)
    subprocess.run(command, cwd=tmp_path, check=True)
    with page.expect_download(timeout=5000) as download:  # from the disk, where a browser opens JSON and text
        page.locator(".files a").first.click()
    shutil.unpack_archive(download.value.path(), tmp_path, "zip")
    checked = subprocess.run(command, cwd=tmp_path / "matchbench-results", check=True, capture_output=True, text=True)
    assert checked.stdout.count(": OK") == len(list((site / "downloads").iterdir())) - 2


def test_the_plain_pages_say_what_the_study_recorded(visit, tmp_path):
    make = Maker(tmp_path)
    task, board = make.task("t", pairs=2), make.platform("board", shared_memory=True)
    matcher = make.matcher("m", ("fp32",), settings={"names": ["café"], "long": "x" * 200})
    costs = {"runtime_ms": 1.0, "total_memory_gib": 2.5, "warnings": "Busy.", "protocol": "quick"}
    unit = make.resources(task, matcher, 128, "fp32", board, **costs)
    for name, width in (("a", 1000), ("b", 96)):
        seen = unit.observed.model_copy(update={"network_size": (width, 64)})
        make.put(
            make.resources(make.task(name, pairs=2), matcher, 128, "fp32", board, **costs).model_copy(
                update={"observed": seen}
            )
        )
    build_site(make.study.root, tmp_path / "site")
    said = {}
    for name in ("tables", "platforms", "methodology", "matchers"):
        page = visit(name, base=(tmp_path / "site").as_uri(), viewport={"width": 390, "height": 800})
        said[name] = " ".join(page.text_content("main").split())
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert '["café"]' in said["matchers"] and "96×64, 128×128, 1000×64" in said["matchers"]
    assert "2.50 GiB" in said["tables"] and "pose, ms" in said["tables"]
    assert "one memory. 3 of" in said["platforms"]
    assert "on 2 pairs" in said["methodology"] and "a single process" in said["methodology"]
    assert "one for runtime" not in said["methodology"]


def test_charts_show_the_figures_and_only_they_load_plotly(visit, site):
    assert not visit("index").evaluate("'Plotly' in window")
    page = visit("results", {"task": "../x", "platform": "desk", "angle": 5, "compare": "memory_gib"})
    page.wait_for_selector("#runtime_ms .point")
    front, *marks = page.evaluate("document.querySelector('#runtime_ms .chart').data.map(({ x, y }) => [x, y])")
    accuracy, resources = (pd.read_parquet(site / f"downloads/{name}.parquet") for name in ("accuracy", "resources"))
    rows = accuracy.merge(resources, on=["task", "platform", "matcher", "resolution", "precision"])
    truth = sorted(rows.query("task == '../x'")[["runtime_ms", "auc_5"]].itertuples(index=False, name=None))
    assert sorted(point for xs, ys in marks for point in zip(xs, ys, strict=True)) == truth
    unbeaten = [(ms, auc) for ms, auc in truth if not any(m < ms and a >= auc for m, a in truth)]
    assert list(zip(*front, strict=True)) == unbeaten
    assert "cover different things" in page.inner_text("#side-by-side")


@pytest.mark.parametrize("only", ["accuracy", "resources"])
def test_a_study_with_one_kind_of_result(visit, tmp_path, only):
    make = Maker(tmp_path)
    task, desk = make.task("mine", pairs=1), make.platform("desk")
    make.task("unmeasured", pairs=1)
    for matcher in (make.matcher("orb"), make.matcher("mine")):
        if only == "accuracy":
            make.scores(task, matcher, 128, "native", desk, errors=[len(matcher.name)])
        else:
            make.resources(task, matcher, 128, "native", desk, **make.costs(desk, 1, 128))
    build_site(make.study.root, tmp_path / "site")
    base = (tmp_path / "site").as_uri()
    page = visit("index", base=base)
    assert page.locator("[data-matcher]").count() == 2
    assert page.locator("[data-best]").count() == (only == "accuracy")
    assert "not measured" in page.inner_text("#answer")
    coverage = page.inner_text(".coverage")
    assert "SIFT" in coverage and "RUBIK" in coverage and "ORB" not in coverage
    for name in READY:
        page = visit(name, base=base)
        for task in ("unmeasured", "mine"):
            page.evaluate(f"location.hash = 'task={task}'")
            page.wait_for_selector(f"#about-task:has-text('{task}.')")
            text = page.inner_text("main")
            assert not [word for word in ("undefined", "NaN", "null", "false", "Infinity") if word in text]
