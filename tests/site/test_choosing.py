"""The measures of time, estimators, several tasks and variants, as a visitor meets them."""

import re
import shlex
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t as student
from scipy.stats import ttest_rel

import made_up
from matchbench.study.statistics import compare, shares
from matchbench_site import build_site, comparisons

KEY = ["matcher", "resolution", "precision", "estimator"]
DESK = {"task": "hall", "platform": "desk"}
ROWS = """all => all.map(({ dataset: d }) => [d.matcher, Number(d.resolution), d.precision, d.estimator])"""


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    study = made_up.varied(root := tmp_path_factory.mktemp("varied"))
    build_site(study, root / "site")
    table = pd.read_parquet(root / "site/downloads/configurations.parquet")
    table = table.query("task == 'hall' and platform == 'desk' and status == 'ok'")
    return SimpleNamespace(study=study, base=(root / "site").as_uri(), table=table)


def rows(page, selector="tr[data-matcher]"):
    return [tuple(row) for row in page.locator(selector).evaluate_all(ROWS)]


def keys(table):
    return set(table[KEY].itertuples(index=False, name=None))


def text(page, selector):
    return " ".join(page.inner_text(selector).split())


def test_a_newcomers_time_limit_is_on_the_time_to_a_pose_over_all_estimators(visit, published):
    folder = published.removeprefix("file://")
    page = visit("index", {"task": "euroc_v1_01"}, published, phone=True)
    platform = page.input_value("[name=platform]")
    page.locator(".limit:visible [type=text]").first.tap()
    page.keyboard.type("200\n")
    page.wait_for_selector("[aria-busy]", state="detached")
    table = pd.read_parquet(f"{folder}/downloads/configurations.parquet")
    table = table[(table.task == "euroc_v1_01") & (table.platform == platform) & (table.total_ms <= 200)]
    best, reference = (part.loc[part.auc_10.idxmax()] for part in (table, table[table.reference]))
    assert page.evaluate("location.hash").endswith("max_total_ms=200")  # page.url follows only after a while
    assert rows(page, "[data-best]") == [tuple(best[KEY])]
    assert not best.reference and "ms to a pose" in text(page, ".headline")

    pairs = pd.read_parquet(f"{folder}/downloads/pairs.parquet").query("task == 'euroc_v1_01'")
    errors = pairs.set_index([*KEY, "platform"]).sort_index().error
    both = np.array([errors[(*row[KEY], row.accuracy_platform)] for row in (best, reference)])
    said = re.match(r"It gains (\S+) points \(95% interval (\S+) to (\S+)\)", text(page, "#gain").replace("−", "-"))
    truth = [best.auc_10 - reference.auc_10, *ttest_rel(*shares(both, 10)).confidence_interval()]
    assert [float(figure) for figure in said.groups()] == pytest.approx(truth, abs=0.06)

    page.get_by_role("switch", name="Reference protocol").tap()
    assert set(rows(page)) == keys(table[table.reference]) and not page.locator("#gain").count()


def test_an_old_link_limits_matching_only_and_a_click_moves_the_limit(visit, varied):
    most = varied.table.total_ms.median()
    page = visit("index", DESK | {"max_ms": most, "variants": ["a", "b"]}, varied.base)
    assert page.is_checked("[name=time][value=runtime_ms]") and "for matching" in text(page, ".headline")
    seen = [set(rows(page))]
    for cost in ("total_ms", "frame_ms", "p95_ms"):
        page.check(f"[name=time][value={cost}]")
        fragment = page.evaluate("location.hash")
        assert f"max_{cost}={most}" in fragment and fragment.count("max_") == 1
        seen.append(set(rows(page)))
    costs = ("runtime_ms", "total_ms", "frame_ms", "p95_ms")
    assert seen == [keys(varied.table[varied.table[cost] <= most]) for cost in costs]
    assert len(set(map(frozenset, seen))) == len(costs)


def test_every_time_limit_of_a_link_is_shown_and_an_emptied_field_keeps_its_measure(visit, varied):
    page = visit("index", DESK | {"max_ms": 50, "max_p95_ms": 900}, varied.base)
    assert page.is_visible("[name=max_ms]") and page.is_visible("[name=max_p95_ms]")
    page.fill("[name=max_p95_ms]", "")
    page.fill("[name=max_ms]", "")
    assert page.is_visible("[name=max_ms]") and page.is_hidden("[name=max_total_ms]")


def test_a_time_that_was_not_measured_is_said_so_and_meets_no_limit(visit, varied):
    page = visit("index", {"task": "hall", "platform": "old", "max_p95_ms": 1e9}, varied.base)
    assert "Not measured here" in text(page, "#max_p95_ms") and "was not measured here" in text(page, "#answer")
    assert not rows(page)
    page.check("[name=time][value=total_ms]")
    assert {row[3] for row in rows(page)} == {"opencv"}
    assert re.search("with USAC, .* left out because its time to a pose was not measured", text(page, "#answer"))
    page.get_by_text("Details and command").click()
    assert "Per frame Not measured 95th percentile Not measured" in text(page, "dialog")


def test_several_tasks_are_chosen_on_their_cards(visit, varied):
    page = visit("index", DESK, varied.base, phone=True)
    page.tap("[name=task][value=road]")
    assert page.locator("[name=task]:checked").count() == 1 and page.is_hidden("#rank-by")
    page.get_by_label("Choose several tasks").tap()
    page.tap("[name=task][value=hall]")
    assert "“hall” and “road”, by the worst AUC" in text(page, "#answer")
    page.get_by_label("Mean AUC").tap()
    by_cards = text(page, "#answer")
    link = {"task": "hall,road", "platform": "desk", "rank_by": "mean"}
    assert "mean AUC" in by_cards and text(visit("index", link, varied.base), "#answer") == by_cards
    page.get_by_text("Details and command").tap()
    assert [shlex.split(line)[4] for line in page.inner_text("#commands").splitlines()] == ["hall", "road"]
    page.get_by_text("Close").tap()
    page.get_by_label("Choose several tasks").tap()
    assert text(page, "#answer .subject") == "hall"


def test_a_family_shows_its_best_variant_and_the_rest_on_request(visit, varied):
    page, table = visit("index", DESK, varied.base), varied.table
    is_variant = table.matcher != table.family
    before = rows(page)
    leaders = table.loc[table[is_variant].groupby("family").auc_10.idxmax()]
    assert keys(table[~is_variant]) | keys(leaders) <= set(before) < keys(table)
    folded = keys(table[table.family == "a"]) - set(before)
    page.get_by_role("button", name=f"Show {len(folded)} more a variants").click()
    after, start = rows(page), before.index(*keys(leaders[leaders.family == "a"])) + 1
    assert set(after[start : start + len(folded)]) == folded and page.is_hidden("dialog")
    dots = page.locator("tr[data-matcher^=a] .dot").evaluate_all("all => all.map((dot) => dot.className)")
    assert len(set(dots)) == 1 and page.locator("#matcher-chips input").count() == table.family.nunique()
    page.keyboard.press("Enter")  # the button keeps the focus
    assert rows(page) == before
    with page.expect_download() as download:
        page.click("#download")
    saved = pd.read_csv(download.value.path()).set_index(KEY).sort_index()
    costs = ["runtime_ms", "pose_ms", "total_ms", "frame_ms", "p95_ms"]
    pd.testing.assert_frame_equal(saved[costs], table.set_index(KEY).sort_index()[costs], check_index_type=False)


def test_the_code_in_a_rows_details_runs(visit, published):
    page = visit("index", {"task": "euroc_v1_01"}, published)
    page.click("[data-matcher=orb][data-resolution='256'][data-estimator=opencv] button")
    image = np.kron(np.random.default_rng(0).integers(256, size=(40, 50, 3)), np.ones((8, 8, 1))).astype(np.uint8)
    names = {"image0": image, "image1": np.roll(image, 16, 1), "K": [[400, 0, 200], [0, 400, 160], [0, 0, 1]]}
    exec(page.inner_text("#program"), names)
    assert (names["pipeline"].name, names["pipeline"].resolution) == ("orb", 256)
    assert np.median(names["points1"] - names["points0"], 0) == pytest.approx([16, 0], abs=1)


def test_charts_draw_a_family_in_one_trace_and_frame_its_other_back_ends(visit, varied):
    page = visit("results", DESK, varied.base)
    page.wait_for_selector("#total_ms .point")
    traces = {trace["name"]: trace for trace in page.evaluate("document.querySelector('#total_ms .chart').data")}
    table = varied.table.query("estimator == 'opencv'").dropna(subset="total_ms")
    assert sorted(traces["b"]["x"]) == sorted(table[table.family == "b"].total_ms)
    assert sorted(traces["openvino"]["x"]) == sorted(table[table.matcher.str.contains("openvino")].total_ms)
    assert len(set(traces["b"]["marker"]["opacity"])) == 2
    assert "int8" in text(page, "#costs .legend") and "OpenVINO" in text(page, "#costs .legend")


def test_figures_that_fail_to_load_leave_no_old_answer_in_view(visit, varied, tmp_path, monkeypatch):
    monkeypatch.setattr("matchbench_site.output.MAX_INLINE_BYTES", 0)
    build_site(varied.study, tmp_path)
    for name, drawn in [("results", "#total_ms .point"), ("examples", "#show .tiles dd")]:
        visit(name, DESK, tmp_path.as_uri()).wait_for_selector(drawn)
    page = visit("index", DESK, tmp_path.as_uri(), lost="**/nothing")
    page.get_by_text("Details and command").click()
    page.get_by_text("Close").click()
    page.route("**/data/views/*", lambda route: route.abort())
    page.check("[name=task][value=road]")
    page.wait_for_selector("#notice:has-text('did not load')")
    assert page.is_hidden("#answer") and page.is_hidden("#fitting")
    page.reload()  # so the figures never arrive
    assert page.is_checked("[name=task][value=road]")


def test_the_critical_value_repeats_the_step_down_test_and_is_stricter_for_many(monkeypatch):
    random = np.random.default_rng(0)
    errors = np.exp(random.normal(0, 1, 60) + random.normal(np.linspace(0, 2, 12)[:, None], 0.8, (12, 60)))
    share, beats = shares(errors, 10), compare(errors, 10).beats
    t = np.array([[ttest_rel(a, b).statistic if a is not b else 0 for b in rows] for rows in [[*share]] for a in rows])
    critical = comparisons.critical_t(errors, 10)
    assert 0 < beats.sum() < 66 and ((t > critical) == beats).all()
    monkeypatch.setattr(comparisons, "MAX_RESAMPLED", 11)
    assert critical < comparisons.critical_t(errors, 10) == pytest.approx(student.isf(0.05 / 144, 59))
