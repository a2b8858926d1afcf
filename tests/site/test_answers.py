"""The selection tool must not mislead: its sentence, its marks, and the limits as people type them."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from made_up import Maker
from matchbench.cli import main
from matchbench.study.rendered import RENDERED_TASKS
from matchbench.study.statistics import compare, shares
from matchbench_site import build_site
from studies import make_study, table

KEY = ["matcher", "resolution", "precision"]
DESK = {"task": "street", "platform": "desk"}
MARKED = """() => [...document.querySelectorAll("tr[data-matcher]")].map((tr) => [
    tr.dataset.matcher, Number(tr.dataset.resolution), tr.dataset.precision, tr.querySelector(".standing").innerText,
])"""


def go(page, fragment):
    page.evaluate("(to) => new Promise((done) => { onhashchange = done; location.hash = to; })", fragment)
    page.wait_for_function("!document.querySelector('[aria-busy]')")


def rows(page):
    return {tuple(row[:3]): row[3] for row in page.evaluate(MARKED)}


def text(page, selector):
    return " ".join(page.inner_text(selector).split())


def test_an_alternative_is_close_to_the_best_not_shown_to_be_worse_and_works(visit, published):
    folder = published.removeprefix("file://")
    pairs, resources = (pd.read_parquet(f"{folder}/downloads/{name}.parquet") for name in ("pairs", "resources"))
    page, named = visit("index", base=published), 0
    platform = page.input_value("[name=platform]")
    for task in ("rendered-day-night", "euroc_v1_01", "metu_vistir", "rendered-viewpoint"):
        errors = pairs[(pairs.task == task) & (pairs.platform == platform)]
        errors = errors.pivot(index=[*KEY, "estimator"], columns="pair", values="pose_error")
        share = pd.DataFrame(shares(errors.to_numpy(), 10), errors.index)
        beats = pd.DataFrame(compare(errors.to_numpy(), 10).beats, errors.index, errors.index)
        share = share.xs("opencv", level="estimator")
        beats = beats.xs("opencv", level="estimator").xs("opencv", level="estimator", axis=1)
        runtime = resources[(resources.task == task) & (resources.platform == platform)].set_index(KEY).runtime_ms
        for most in (1e9, 1000, 200, 50):
            go(page, f"task={task}&reference=1&max_ms={most:.0f}")
            best, *others = shown = rows(page)
            auc = share.mean(axis=1)
            close = [row for row in others if auc[row] >= max(10, auc[best] - 5) and not beats.loc[best, row]]
            assert [row for row in others if shown[row]] == close, (task, most)
            said = re.search(
                r"The fastest .*? AUC (\S+) \((\S+) points, 95% interval (\S+) to (\S+)\)", text(page, "#answer")
            )
            fastest = runtime[[best, *close]].idxmin()
            assert bool(said) == (fastest != best)
            if said:
                named += 1
                interval = ttest_rel(share.loc[fastest], share.loc[best]).confidence_interval()
                figures = [float(figure.replace("−", "-")) for figure in said.groups()]
                assert figures == pytest.approx([auc[fastest], auc[fastest] - auc[best], *interval], abs=0.16)
    assert named > 1


def test_a_large_studys_intervals_are_loaded_on_demand_and_read_the_same(visit, study, tmp_path, monkeypatch):
    monkeypatch.setattr("matchbench_site.output.MAX_INLINE_BYTES", 0)
    build_site(study, tmp_path)
    page = visit("index", DESK, tmp_path.as_uri())
    page.wait_for_selector(".aside:has-text('points, 95% interval')", timeout=5000)
    assert list(tmp_path.glob("data/errors/*")) and text(page, "#answer") == text(visit("index", DESK), "#answer")


def test_a_row_that_a_limit_excludes_on_a_disturbed_figure_is_named(visit, tmp_path):
    make = Maker(tmp_path)
    task, desk = make.task("t", pairs=1), make.platform("desk")
    busy = {"disturbed": True, "warnings": "Other programs kept the CPU busy."}
    for name, error, costs in [("fast", 6, {}), ("better", 1, busy), ("worse", 8, busy), ("slow", 0.5, {})]:
        slot = make.matcher(name), 128, "native", desk
        make.scores(task, *slot, errors=[error])
        make.resources(task, *slot, runtime_ms=10.0 if name == "fast" else 1802.0, **costs)
    build_site(make.study.root, tmp_path / "site")
    page = visit("index", {"max_ms": 200}, (tmp_path / "site").as_uri())
    answer, below = text(page, "#answer"), text(page, "#left-out")
    assert "better at 128 px, with AUC 95.0, misses a limit on a figure that was disturbed" in answer
    assert "CPU busy" in answer and "slow" not in answer + below
    assert "better at 128 px 1802 ms" in below and "worse at 128 px 1802 ms" in below
    go(page, "")
    assert "disturbed" not in text(page, "#answer") and "Disturbed" in text(page, "[data-matcher=better]")


def test_a_warning_on_accuracy_is_shown_with_its_row(visit, tmp_path):
    make = Maker(tmp_path)
    unit = make.scores(make.task("t", pairs=1), make.matcher("m"), 128, "native", make.platform("desk"), errors=[1])
    make.put(unit.model_copy(update={"repeatable": False}))
    build_site(make.study.root, tmp_path / "site")
    page = visit("index", base=(tmp_path / "site").as_uri())
    assert "not repeatable" in text(page, "#answer") and "Warning" in text(page, "[data-matcher]")
    assert "not repeatable" in (tmp_path / "site/tables.html").read_text("utf-8")


def test_a_wide_lead_that_could_be_luck_is_not_called_clear(visit, published):
    fragment = {"task": "rendered-day-night", "matcher": ["aliked-lightglue", "sift"], "reference": 1}
    answer = text(visit("index", fragment, published), "#answer")
    assert "No other that fits is within 5 points" in answer and "SIFT" not in answer


def test_numbers_as_people_type_them(visit):
    page = visit("index", DESK | {"max_gib": 0.5})
    half, megabytes = rows(page), "max_memory=537MB"
    for typed, fragment in [("0,5", "max_gib=0.5"), (".5 ", "max_gib=0.5"), ("537 mb", megabytes)]:
        go(page, "task=street&platform=desk")
        page.locator("[name=max_gib]").press_sequentially(typed)
        page.keyboard.press("Enter")
        assert page.evaluate("location.hash").endswith(fragment)
        assert rows(page) == half and page.input_value("[name=max_gib]") == typed
    go(page, "task=street&platform=夜间+Nacht&time=runtime_ms")
    everything = rows(page)
    for key, typed in [("max_ms", "50-100"), ("max_ms", "1,500"), ("max_ms", "-1"), ("watts", "-3"), ("watts", "0")]:
        page.fill(f"[name={key}]", "")
        page.locator(f"[name={key}]").press_sequentially(typed)
        assert f"“{typed}” is not a number" in page.inner_text(f"#{key}") and rows(page) == everything


@pytest.fixture(scope="module")
def edges(tmp_path_factory):
    """Seeded costs of every magnitude, and one of 319 MB and 52.641 ms."""
    make = Maker(root := tmp_path_factory.mktemp("edges"))
    task, desk, matcher = make.task("t", pairs=1), make.platform("desk"), make.matcher("m")
    costs = [
        (52.641, 319e6 / 2**30),
        (99.96, 0.9299),
        (0.1, 1),
        (1786.2, 0.08),
        *10 ** make.random.uniform(-2, 3, (12, 2)),
    ]
    for resolution, (runtime, memory) in enumerate(costs, 100):
        slot = matcher, resolution, "native", desk
        make.resources(task, *slot, runtime_ms=runtime, memory_gib=memory, memory_scope="host")
    build_site(make.study.root, root / "site")
    return (root / "site").as_uri()


def test_megabytes_can_be_chosen_and_read(visit, edges):
    page = visit("index", base=edges, phone=True)  # whose keypad has no letters
    assert "85.9 MB" in text(page, "[data-resolution='103']")
    page.fill("[name=max_gib]", "300")
    page.select_option("#max_gib select", "MB")
    assert ("m", 100, "native") not in rows(page) and ("m", 103, "native") in rows(page)
    page.reload()
    assert (page.input_value("[name=max_gib]"), page.input_value("#max_gib select")) == ("300", "MB")


def test_a_row_meets_the_limits_that_it_shows_and_the_plain_tables_show_the_same(visit, edges):
    page = visit("index", {"sort": "name", "time": "runtime_ms"}, edges)
    cells = "all => all.map((tr) => [...tr.querySelectorAll('td.n:not(.minor)')].map((td) => td.textContent))"
    shown = page.locator("tr[data-matcher]").evaluate_all(cells)
    assert shown[0][0] == "52.7"
    for resolution, (runtime, memory) in enumerate(shown, 100):
        page.fill("[name=max_ms]", runtime)
        page.fill("[name=max_gib]", memory)
        assert ("m", resolution, "native") in rows(page) and not page.inner_text("#notice")
    plain = visit("tables", base=edges).locator("tbody tr").evaluate_all(cells)
    assert [[runtime, memory] for runtime, _, memory, _ in plain] == shown


def test_the_sentence_gives_the_figures_that_were_limited(visit):
    headline = text(visit("index", {"task": "street", "platform": "board", "max_gib": 1, "max_j": 8}), ".headline")
    assert re.search(r"takes \S+ ms (to a pose|for matching), \d+ MB of GPU memory and \S+ J on", headline)


def test_on_a_phone_the_answer_stays_in_view_and_agrees_with_the_full_one(visit, published):
    page = visit("index", {"task": "metu_vistir"}, published, phone=True)
    page.tap("[name=max_total_ms]")
    page.keyboard.type("20")
    assert text(page, "#glance") == text(page, ".headline") == "Nothing that fits really works on this task."
    page.locator("[name=commercial]").focus()
    for _ in range(24):  # back up to the first limit
        page.keyboard.press("Shift+Tab")
        bar, focused = (page.locator(selector).bounding_box() for selector in ("#glance", ":focus"))
        assert bar["y"] >= 0 and bar["y"] + bar["height"] <= focused["y"] < 800
        if page.locator("[name=max_total_ms]:focus").count():
            break


def test_a_rendered_rows_commands_work_in_an_empty_folder(visit, published, tmp_path, monkeypatch):
    page = visit("index", {"task": "rendered-viewpoint"}, published)
    page.click("[data-matcher=orb][data-resolution='128'][data-estimator=opencv] button")
    first, run = map(shlex.split, page.inner_text("#commands").splitlines())
    assert first == ["matchbench", "demo"] and "rendered-viewpoint" in RENDERED_TASKS
    monkeypatch.chdir(tmp_path)
    study = make_study(tmp_path / "matchbench-demo", name="rendered-viewpoint")  # test_docs runs the slow demo itself
    with pytest.raises(SystemExit) as done:
        main([*run[1:], "--only", "accuracy"])
    assert done.value.code == 0
    assert table(study, "accuracy")[KEY].to_numpy().tolist() == [["orb", 128, "native"]]


def test_a_withheld_tasks_details_say_what_is_needed_first_and_why_there_are_no_pictures(visit, published):
    page = visit("index", {"task": "strecha", "estimator": "poselib"}, published)
    page.click("[data-matcher=xfeat][data-resolution='128'][data-precision=fp32] button")
    page.wait_for_selector("#commands")
    details = text(page, "dialog")
    for words in (
        "Strecha: buildings",
        '".[learned,poselib]"',
        "SfM_quality_evaluation",
        "--study study --task strecha",
    ):
        assert words in details
    assert page.inner_text("#commands").startswith("matchbench run study --tasks strecha")
    assert "Strecha: buildings" in text(page, "#answer") and "withheld because" in text(page, "#about-task")
    assert page.get_by_text("See its matches").count() == 0


def test_a_tuned_row_is_not_set_against_a_row_beyond_the_limits(visit, published):
    page = visit("index", {"task": "euroc_v1_01", "max_total_ms": 5}, published)
    assert "reference row" not in text(page, "#held-out") and "under the reference protocol" in text(page, "#gain")


def test_real_tasks_come_before_rendered_ones(visit, published):
    tasks = visit("index", base=published).locator("[name=task]").evaluate_all("all => all.map((card) => card.value)")
    assert [task.startswith("rendered") for task in tasks] == [False] * 7 + [True] * 2


def test_back_closes_the_dialog_and_shows_the_chosen_card(visit, published):
    page = visit("index", {"task": "rendered-viewpoint"}, published, phone=True)
    page.locator("[name=task]").first.tap()
    page.get_by_text("Details and command").tap()
    page.go_back()
    page.wait_for_selector("dialog", state="hidden")
    card = page.locator(".card:has([value=rendered-viewpoint]:checked)").bounding_box()
    assert 0 <= card["x"] <= 390 - card["width"]


def test_a_slowly_typed_number_is_one_step_of_history(visit):
    page = visit("index", DESK, fresh=True)
    steps = page.evaluate("history.length")
    for typed in ("1", "12"):
        page.locator("[name=max_total_ms]").press(typed[-1])
        page.wait_for_url(f"**max_total_ms={typed}")
    page.keyboard.press("Tab")
    assert page.evaluate("history.length") == steps + 1


def test_the_menu_keeps_the_limits(visit):
    page = visit("index", DESK | {"max_ms": 30, "matcher": "net"})
    before = rows(page)
    for name in ("Results", "Platforms", "Examples", "Choose"):
        page.get_by_role("navigation", name="Pages").get_by_text(name).click()
        page.wait_for_load_state()
    assert rows(page) == before != {} and page.input_value("[name=max_ms]") == "30"


def test_unknown_filters_are_named_and_reverse_0_does_not_reverse(visit):
    page = visit("index", DESK)
    order = list(rows(page))
    go(page, "task=street&platform=desk&reverse=0")
    assert list(rows(page)) == order
    go(page, "matcher=sfit&precision=int4&resolution=7&sort=price")
    assert all(f"“{value}”" in page.inner_text("#notice") for value in ("sfit", "int4", "7", "price"))


def test_a_site_opens_on_a_task_whose_costs_are_all_measured(visit, tmp_path):
    make = Maker(tmp_path)
    matcher, desk = make.matcher("m", ("fp32", "fp16")), make.platform("desk")
    for task in (partly := make.task("a", pairs=1), make.task("b", pairs=1)):
        make.scores(task, matcher, 128, "fp32", desk, errors=[2])
        make.resources(task, matcher, 128, "fp32", desk, runtime_ms=2.0)
    make.scores(partly, matcher, 128, "fp16", make.platform("gpu", "cuda"), errors=[1])
    build_site(make.study.root, tmp_path / "site")
    assert "ms to a pose on desk" in text(visit("index", base=(tmp_path / "site").as_uri()), ".headline")


def test_a_platform_says_how_much_it_covers(visit, tmp_path):
    make = Maker(tmp_path)
    tasks, desk, gpu = [make.task(name, pairs=1) for name in "ab"], make.platform("desk"), make.platform("gpu", "cuda")
    for resolution, error in ((128, 5), (256, 1)):
        slot = make.matcher("m"), resolution, "native"
        for task in tasks:
            make.scores(task, *slot, desk, errors=np.array([error]))
    make.resources(tasks[0], slot[0], 128, "native", gpu, runtime_ms=2.0)
    build_site(make.study.root, tmp_path / "site")
    page = visit("index", {"task": "a", "platform": "gpu"}, (tmp_path / "site").as_uri())
    assert "cover 1 of this task's 2 configurations" in text(page, "#coverage")
    assert "most accurate that was measured there is m at 128 px" in text(page, "#answer")
    go(page, "task=b&platform=gpu")
    assert "no costs for this task, only for “a”" in text(page, "#coverage")
    assert "Its costs cover 1 of the 2 tasks: a." in (tmp_path / "site/platforms.html").read_text("utf-8")
