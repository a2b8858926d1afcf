"""Tasks scored in pixels, results by group, and tuned rows."""

import re
from itertools import product
from types import SimpleNamespace

import pandas as pd
import pytest
from scipy.stats import ttest_rel

import made_up
from matchbench import choose
from matchbench.geometry.metrics import auc
from matchbench.study.schema import Tuned
from matchbench.study.statistics import intervals, shares
from matchbench_site import build_site, subsets

TUNED = "[data-matcher='a[features=64]'][data-resolution='128']"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    study = made_up.every_kind(root := tmp_path_factory.mktemp("kinds"))
    build_site(study, root / "site")
    pairs = pd.read_parquet(root / "site/downloads/pairs.parquet").set_index(["task", "matcher", "resolution"])
    return SimpleNamespace(study=study, site=root / "site", base=(root / "site").as_uri(), pairs=pairs.sort_index())


def text(page, selector):
    return " ".join(page.inner_text(selector).replace("−", "-").split())


def go(page, fragment):
    page.evaluate("(to) => new Promise((done) => { onhashchange = done; location.hash = to; })", fragment)


def test_the_page_and_choose_agree_in_pixels_and_on_held_out_figures(visit, made):
    page = visit("index", base=made.base)
    views = [*product(["wall", "marks", "wall,marks"], (1, 3, 20)), *product(["hall", "hall,road"], (5, 10))]
    marked = 0
    for (tasks, angle), rank_by in product(views, ("worst", "mean")):
        go(page, f"task={tasks}&angle={angle}&rank_by={rank_by}&variants=a")
        fits = choose(made.study, tasks.split(","), angle=angle, rank_by=rank_by).fits
        shown = page.locator("tr[data-matcher]").evaluate_all("""all => all.map((tr) => [
            `${tr.dataset.matcher} ${tr.dataset.resolution}`,
            [tr.querySelector(".gauge b").textContent, tr.querySelector(".tuned")?.textContent ?? null]])""")
        truth = {
            f"{row['matcher']} {row['resolution']}": [
                f"{row['auc']:.1f}",
                f"Tuned, {row['held_out_auc']:.1f} held out" if row["tuned"] else None,
            ]
            for row in fits
        }
        assert dict(shown) == truth and shown[0][0] == next(iter(truth))
        marked += any(row["tuned"] for row in fits)
    assert 0 < marked < 2 * len(views)


@pytest.mark.parametrize(
    ("name", "drawn"), [("index", ".headline"), ("results", "#recall .point"), ("examples", "#show .tiles dd")]
)
def test_a_task_in_pixels_never_speaks_of_degrees_or_poses(visit, made, name, drawn):
    page = visit(name, {"task": "wall", "angle": 3}, made.base)
    page.wait_for_selector(drawn)
    if name == "index":
        page.get_by_text("Details and command").click()
    said = text(page, "main")
    assert "3 px" in said and "Corner error" in said
    assert not re.findall(r".{20}(?:°|\b[Pp]oses?\b|[{}]|undefined|NaN|null).{0,20}", said)
    if name == "examples":
        listed = page.locator("#all-pairs td:nth-child(3)").all_text_contents()
        errors = [float(cell.replace("no result", "inf").split()[0]) for cell in listed]
        matcher, resolution, _ = page.input_value("[name=show]").split("/")
        assert errors == pytest.approx(made.pairs.error["wall", matcher, int(resolution)].tolist(), rel=0.01)
    if name == "results":
        assert "hall" not in text(page, "#overview") and "marks" in text(page, "#overview")


def test_degrees_and_pixels_are_never_mixed(visit, made):
    page = visit("index", {"task": "hall,wall,road", "angle": 3}, made.base)
    assert text(page, "#answer .subject").startswith("“hall” and “road”")
    assert "“wall” is left out" in text(page, "#notice") and "no angle “3”, so this is 10" in text(page, "#notice")
    assert page.is_disabled("[name=task][value=wall]") and text(page, ".thresholds") == "5° 10° 20°"
    go(page, "task=wall,short")
    assert "sizes its images in another way" in text(page, "#notice")
    go(page, "task=hall&angle=5")
    page.check("[name=task][value=short]")
    assert "angle" not in page.evaluate("location.hash") and text(page, ".thresholds") == "1 px 3 px 5 px 10 px 20 px"
    assert "px on the shorter side" in text(page, ".headline")
    page.get_by_text("Details and command").click()
    assert 'sizing="shortest"' in text(page, "#program") and "--sizing shortest" in text(page, ".needs")


def test_the_plain_pages_give_each_task_its_own_unit(visit, made):
    page = visit("tables", base=made.base)
    for task, headings in [("hall", "AUC 5°"), ("wall", "AUC 1 px")]:
        table = page.get_by_role("group", name=f"Accuracy on {task}")
        assert table.locator("thead th").nth(1).text_content() == headings and table.locator(".tuned").count() == 1
    first = table.locator("tbody td").first.text_content()
    assert first == f"{auc(made.pairs.error['wall', 'a', 128], 1):.1f}"
    method = (made.site / "methodology.html").read_text("utf-8")
    assert all(words in method for words in ("pose error", "corner error", "epipolar error", "held-out"))


def test_results_by_group_are_those_of_the_groups_pairs(visit, made, tmp_path, monkeypatch):
    page = visit("results", {"task": "hall", "angle": 5, "curves": 128}, made.base)
    page.wait_for_selector("#groups td")
    cells = "all => all.map((tr) => [...tr.cells].map((cell) => cell.textContent))"
    expected = []
    for label in ("<b>night</b>", "day"):
        expected.append([f"{label} 15 pairs"])
        for matcher in ("a[features=64]", "costly"):
            errors = made.pairs.loc["hall", matcher, 128].query("label == @label").error.to_numpy()
            low, high = intervals(errors[None], [5]).ravel()
            expected[-1].append(f"{auc(errors, 5):.1f} {low:.0f} to {high:.0f}")
    assert page.locator("#groups tbody tr").evaluate_all(cells) == expected
    go(page, "task=road")
    page.wait_for_selector("#groups", state="hidden")
    assert not [path for path in made.site.rglob("*.*") if path.is_file() and b'"secret"' in path.read_bytes()]

    monkeypatch.setattr(subsets, "MAX_GROUPED", 0)
    build_site(made.study, tmp_path)
    page = visit("results", {"task": "hall"}, tmp_path.as_uri())
    page.wait_for_selector("#groups td")
    assert "variant" not in text(page, "#groups thead") and page.locator("#groups thead th").count() == 3


def test_a_tuned_winner_is_judged_on_its_held_out_pairs(visit, made):
    page = visit("index", base=made.base)
    for task, verdict in [("hall", "not shown to be better than"), ("wall", "ahead of")]:
        go(page, f"task={task}")
        own, rival = (made.pairs.error[task, *row].to_numpy()[20:] for row in [("a[features=64]", 128), ("a", 512)])
        paired = shares(pd.DataFrame([own, rival]).to_numpy(), 10)
        truth = [auc(own, 10), auc(own, 10) - auc(rival, 10), *ttest_rel(*paired).confidence_interval()]
        said = text(page, "#held-out")
        figures = re.search(r"AUC is (\S+), .*\((\S+) points, 95% interval (\S+) to (\S+)\)", said).groups()
        assert [float(figure) for figure in figures] == pytest.approx(truth, abs=0.06)
        assert f", {verdict} a at 512 px, the best reference row" in said and ("share images" in said) == (
            task == "wall"
        )
        assert text(page, ".headline").startswith("Tuned a at 128 px is") and "features=64" in text(page, "#answer")
        assert text(page, "#answer").count("points, 95% interval") == 1 and "clearly ahead" not in text(page, "#answer")
    go(page, "task=road&variants=a")
    assert page.is_visible(TUNED) and "uned" not in text(page, "main")


def test_results_offer_all_estimators_where_a_tuned_row_has_another(visit, tmp_path):
    make = made_up.Maker(tmp_path)
    task, desk, matcher = make.task("t", pairs=6), make.platform("desk"), make.matcher("m")
    for resolution, estimator in [(128, "opencv"), (128, "usac"), (144, "usac")]:
        slot = matcher, resolution, "native", desk
        make.scores(task, *slot, errors=make.errors(task, 1), estimator=estimator)
        make.resources(task, *slot, poses=["opencv", "usac"], **make.costs(desk, 1, resolution))
    row = {"configuration": ("m", 144, "native"), "estimator": "usac", "held_out": (0, 1), "shares_images": False}
    make.put(Tuned(task="t", pairs_digest=task.pairs_digest, **row))
    build_site(make.study.root, tmp_path / "site")
    page = visit("results", base=(tmp_path / "site").as_uri())
    assert page.locator("#angles tbody tr").count() == 1
    page.get_by_role("button", name="Show all estimators").click()
    page.wait_for_function("document.querySelectorAll('#total_ms .point').length === 3")
    table = pd.read_parquet(tmp_path / "site/downloads/accuracy.parquet")
    aucs = page.locator("#angles tbody td:nth-child(3)").all_text_contents()
    assert aucs == [f"{value:.1f}" for value in sorted(table.auc_10, reverse=True)]
    for name in ("Examples", "Choose"):
        page.get_by_role("link", name=name).click()
        page.wait_for_selector("#about-task b")
        assert page.is_hidden("#notice")
    assert page.locator("tr[data-matcher]").count() == 3


def test_a_data_sets_commands_begin_with_its_import(visit, made):
    page = visit("index", {"task": "marks"}, made.base)
    page.get_by_text("Details and command").click()
    first, run = page.inner_text("#commands").splitlines()
    assert first == "matchbench import dataset wxbs --study study --task marks --pairs 30"
    assert run.startswith("matchbench run study --tasks marks") and "Terms:" in text(page, ".needs")


def test_a_task_names_what_only_other_tasks_have(visit, made):
    page = visit("index", {"task": "road"}, made.base)
    assert text(page, "#coverage") == "Measured on other tasks, but not on this one: costly at 512 px."
    go(page, "task=marks")
    assert text(page, "#coverage").endswith("this one: costly.")
    go(page, "task=hall")
    assert page.is_hidden("#coverage")
