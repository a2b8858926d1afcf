import shlex
from itertools import product
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

from matchbench_site.figures import memory

KEY = ["matcher", "resolution", "precision"]
LIMITS = {"max_ms": "runtime_ms", "max_gib": "memory_gib", "max_j": "energy_j", "max_total_gib": "total_memory_gib"}
LAPTOP = "夜间 Nacht"
ROWS = """() => [...document.querySelectorAll("[data-matcher], [data-resolution], [data-precision], [data-best]")]
    .map(({ dataset: d }) => [d.matcher, Number(d.resolution), d.precision, "best" in d])"""
FOLLOW = f"""async (fragments) => {{
    const seen = [];
    for (const fragment of fragments) {{
        location.hash = fragment;
        await new Promise((done) => addEventListener("hashchange", done, {{ once: true }}));
        seen.push(({ROWS})());
    }}
    return seen;
}}"""


def expected(tables, task, platform, angle=10, estimator="opencv", **limits):
    accuracy = tables["accuracy"].query("task == @task and estimator == @estimator")
    accuracy = accuracy.sort_values("platform", key=lambda names: names != platform).drop_duplicates(KEY)
    resources = tables["resources"].query("task == @task and platform == @platform")
    rows = accuracy[[*KEY, f"auc_{angle}"]].merge(resources, on=KEY, how="left")
    rows = rows[~rows.status.isin(["oom", "unsupported", "failed"])]
    for key, most in limits.items():
        rows = rows[rows[LIMITS[key]] <= most]
    auc = rows[f"auc_{angle}"]
    return sorted(rows[KEY].assign(best=(auc == auc.max()) & (auc > 0)).to_numpy().tolist())


def test_selection_agrees_with_pandas(visit, served, tables):
    random, cases = np.random.default_rng(0), []
    for task, platform in product(["street", "../x", "zero"], ["desk", "board", LAPTOP]):
        scope = {"task": task, "platform": platform}
        cases += [scope | {"angle": angle} for angle in (5, 10, 20)] + [scope | {"max_ms": 0}]
        measured = tables["resources"].query("task == @task and platform == @platform")
        for _ in range(10):
            limits = {}
            for key in random.choice(list(LIMITS), random.integers(1, 4), replace=False):
                edge = random.choice(measured[LIMITS[key]].dropna().tolist() or [1e9])
                limits[str(key)] = float(random.choice([edge, np.nextafter(edge, 0)]))
            cases.append(scope | limits)
    cases.append({"task": "street", "platform": "desk", "estimator": "poselib@0.5px", "max_ms": 100})
    page = visit("index", base=served, fresh=True)
    # Chromium ignores a flood of navigations, so the cases stay under 200.
    seen = page.evaluate(FOLLOW, [urlencode({"estimator": "opencv"} | case | {"n": n}) for n, case in enumerate(cases)])
    for case, rows in zip(cases, seen, strict=True):
        assert sorted(rows) == expected(tables, **case), case
    bests = {(bool(rows), sum(row[3] for row in rows)) for rows in seen}
    assert bests >= {(False, 0), (True, 0), (True, 1), (True, 2)}  # nothing fits, all zero, one best, a tie


def test_controls_write_the_address_and_back_works(visit, tables):
    page = visit("index", {"task": "street", "platform": "desk", "reference": 1, "time": "runtime_ms"})
    everything = page.evaluate(ROWS)
    page.locator("[name=max_ms]").press_sequentially("20.5")
    page.keyboard.press("Enter")
    assert page.evaluate("location.hash").endswith("max_ms=20.5")
    assert sorted(page.evaluate(ROWS)) == expected(tables, "street", "desk", max_ms=20.5)
    page.get_by_label("Licence allows commercial use").check()
    assert {row[0] for row in page.evaluate(ROWS)} == {"classic"}
    page.go_back()
    page.wait_for_function("!document.querySelector('[name=commercial]').checked")
    page.evaluate("location.hash = 'task=street&platform=desk&reference=1'")
    page.wait_for_function("document.querySelector('[name=max_ms]').value === ''")
    assert page.evaluate(ROWS) == everything

    page.get_by_label("Time to a pose limit").press("Home")
    assert len(page.evaluate(ROWS)) == 1
    page.get_by_label("Time to a pose limit").press("End")
    for name, value in [("matcher", "net"), ("matcher", "=1+1"), ("resolution", "128"), ("precision", "mp")]:
        page.check(f"[name={name}][value='{value}']")
    assert page.evaluate(ROWS) == [["net", 128, "mp", True]]


def gib(text):
    number, unit = text.split()
    return float(number) * {"GiB": 1, "MB": 1e6 / 2**30}[unit]


def test_sorting_puts_missing_figures_last_both_ways(visit):
    page = visit("index", {"task": "street", "platform": "desk", "reference": 1})
    for descending in (False, True):
        page.click("[data-sort=memory_gib] button")
        *figures, last = page.locator("#fitting tbody td:nth-child(6)").all_inner_texts()
        assert last == "–"
        assert figures == sorted(figures, key=gib, reverse=descending)


@pytest.mark.parametrize(
    "limits", [{"max_ms": 0.1}, {"max_ms": 0.1, "max_gib": 0.001}, {"platform": LAPTOP, "max_j": 5}], ids=str
)
def test_the_advice_when_nothing_fits_lets_something_in(visit, limits):
    page = visit("index", {"task": "street", "platform": "desk"} | limits)
    assert "Nothing fits" in page.inner_text("#answer")
    assert not page.evaluate(ROWS)
    page.locator("#answer button").first.click()
    assert page.evaluate(ROWS)


def test_a_hopeless_task_says_so(visit):
    assert "Nothing measured really works" in visit("index", {"task": "zero"}).inner_text("#answer")


def test_the_four_states_look_different_and_give_their_reasons(visit):
    page = visit("index", {"task": "street", "platform": "board", "max_ms": 1e9, "reference": 1})
    states = page.locator("#left-out .state")
    assert states.all_inner_texts() == ["Out of memory", "Unsupported", "Failed", "Not measured"]
    assert len(set(states.evaluate_all("all => all.map((state) => getComputedStyle(state).backgroundColor)"))) == 4
    assert "Made-up oom." in page.inner_text("#left-out")
    assert "measured on desk" in page.inner_text("#left-out")


def test_typed_watts_give_an_estimate_only_where_energy_is_not_measured(visit, tables):
    page = visit("index", {"task": "street", "platform": LAPTOP, "reference": 1})
    assert "No power sensor was found." in page.inner_text("#max_j")
    page.fill("[name=watts]", "20")
    page.fill("[name=max_j]", "2")
    assert sorted(page.evaluate(ROWS)) == expected(tables, "street", LAPTOP, max_ms=100) != []
    assert "estimate" in page.inner_text("#fitting thead")
    measured = visit("index", {"task": "street", "platform": "desk", "reference": 1, "watts": 1e6, "max_j": 2})
    assert sorted(measured.evaluate(ROWS)) == expected(tables, "street", "desk", max_j=2) != []


def test_a_link_that_the_study_cannot_honour_says_so(visit):
    notice = visit("index", {"task": "<img src=x>", "max_ms": "1,5"}).inner_text("#notice")
    assert "no task “<img src=x>”" in notice and "“1,5” is not a number" in notice


def test_the_csv_holds_the_rows_that_fit(visit, base, tables):
    page = visit("index", {"task": "street", "platform": "desk", "max_ms": 60}, base)
    with page.expect_download() as download:
        page.click("#download")
    saved = pd.read_csv(download.value.path())
    assert "'=1+1" in set(saved.matcher)
    saved["matcher"] = saved.matcher.str.lstrip("'")
    assert saved[[*KEY, "best"]].to_numpy().tolist() == page.evaluate(ROWS)
    truth = saved[KEY].merge(tables["resources"].query("task == 'street' and platform == 'desk'"))
    pd.testing.assert_frame_equal(saved[list(LIMITS.values())], truth[list(LIMITS.values())], rtol=1e-12)


def test_details_give_the_warnings_and_a_command_that_a_shell_reads_right(visit, served):
    fragment = {"task": "street", "platform": "desk", "estimator": "poselib@0.5px"}
    page = visit("index", fragment, served, permissions=["clipboard-read", "clipboard-write"])
    page.click("[data-matcher='=1+1'][data-resolution='128'] button")
    for text in (
        "</script><b> at 128",
        "The GPU was throttled.",
        "Records were dropped.",
        "declared",
        "CUDA",
        "own code",
    ):
        assert text in page.inner_text("dialog")
    page.get_by_text("Copy command").click()
    page.get_by_text("Copied").wait_for()
    assert shlex.split(page.evaluate("navigator.clipboard.readText()")) == [
        *("matchbench", "demo", "matchbench", "run", "matchbench-demo/study", "--tasks", "street"),
        *("--matchers", "it's mine.py:M", "--resolutions", "128"),
        *("--estimator", "poselib@0.5px", "--device", "cuda", "--quick"),
    ]


def test_a_board_with_one_memory_is_answered_with_its_total(visit, tables):
    page = visit("index", {"task": "street", "platform": "board", "max_total_gib": 1e9})
    best = tuple(page.evaluate(ROWS)[0][:3])
    total = tables["resources"].query("task == 'street' and platform == 'board'").set_index(KEY).total_memory_gib[best]
    assert f"{memory(total)} in total" in page.inner_text(".headline")
