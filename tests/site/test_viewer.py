import io

import numpy as np
import pytest
from PIL import Image

import made_up
from matchbench.study.examples import common_pairs, example_pairs, shown_pairs
from matchbench.study.results import load_results
from matchbench.study.store import Study
from matchbench_site import build_site, tasks

GREEN, RED = (0x2B, 0xF0, 0x96), (0xFF, 0x45, 0x38)
SCOPE = {"task": "street", "platform": "desk"}


@pytest.fixture(scope="module")
def results(study):
    return load_results(Study(study))


def scores_of(results, *configuration, task="street"):
    slot = (task, *configuration, "desk")
    return next(
        unit
        for unit in results.scores
        if (unit.origin.task, *unit.origin.configuration, unit.origin.platform) == tuple(slot)
        and unit.estimator.label == "opencv"
    )


def wait_for_pair(page, pair):
    page.wait_for_selector(f"#show canvas[aria-label^='Pair {pair} ']", state="attached")


def pixels(page):
    return np.array(Image.open(io.BytesIO(page.locator("#show canvas").screenshot())).convert("RGB"))


def has(picture, colour):
    return (picture == colour).all(2).any()


def test_every_correspondence_is_drawn_in_its_place_and_colour(visit, base, results):
    unit, pair = scores_of(results, "net", 512, "fp32"), 3
    page = visit("examples", SCOPE | {"show": "net/512/fp32", "pair": pair, "hide": "lines"}, base)
    wait_for_pair(page, pair)
    count, correct = unit.matches[pair], unit.correct[pair]
    assert page.locator("#show dd").all_inner_texts()[3:] == [
        f"{count}\n{correct} inliers",
        f"{correct}\n{count - correct} wrong",
    ]
    picture = pixels(page)
    height, width = picture.shape[:2]
    frame = (width - 6) / 2  # the two images lie 6 px apart
    points = made_up.points(results.tasks["street"], pair, 512, count, correct)
    for index, (x0, y0, x1, y1) in enumerate((points + 0.5) * frame / 512):
        for x, y in [(x0, y0), (x1 + frame + 6, y1)]:
            near = picture[max(0, int(y) - 1) : min(height, int(y) + 2), max(0, int(x) - 1) : int(x) + 2]
            assert has(near, GREEN if index < correct else RED), index


def test_switches_keys_and_zoom(visit, results):
    examples = example_pairs(scores_of(results, "classic", 128, "native").error, (5, 10, 20))[10]
    page = visit("examples", SCOPE | {"show": "classic/128/native", "pair": examples[0]})
    wait_for_pair(page, examples[0])
    offered = page.locator("#strip button").evaluate_all("all => all.map((b) => Number(b.dataset.pair))")
    assert offered == examples + common_pairs(20)
    last = list(dict.fromkeys(offered))[-1]
    for key, pair in [("ArrowRight", examples[1]), ("ArrowLeft", examples[0]), ("ArrowLeft", last)]:
        page.keyboard.press(key)
        wait_for_pair(page, pair)
    whole = pixels(page)
    assert has(whole, GREEN) and has(whole, RED)
    page.keyboard.press("+")
    assert (pixels(page) != whole).mean() > 0.5
    page.keyboard.press("-")
    assert (pixels(page) == whole).all()
    for keys, hidden, visible in [("g", GREEN, RED), ("gr", RED, GREEN)]:
        page.keyboard.type(keys)
        page.evaluate("new Promise(requestAnimationFrame)")
        picture = pixels(page)
        assert has(picture, visible) and not has(picture, hidden)


def test_a_second_configuration_without_kept_correspondences_still_has_its_figures(visit, results):
    other = scores_of(results, "classic", 512, "native")
    pair = min(set(range(20)) - set(shown_pairs(other)))
    page = visit("examples", SCOPE | {"show": "net/128/fp32", "beside": "classic/512/native", "pair": pair})
    wait_for_pair(page, pair)
    assert "did not keep" in page.inner_text("#beside") and "did not keep" not in page.inner_text("#show")
    assert page.locator("#beside dd").all_inner_texts()[3].startswith(f"{other.matches[pair]}\n")


def test_a_large_task_is_drawn_for_its_examples_and_says_so(visit, study, results, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "WHOLE_CORRESPONDENCES", 0)
    build_site(study, tmp_path)
    origin = scores_of(results, "net", 128, "fp32").origin
    shown = {pair for unit in results.scores if unit.origin == origin for pair in shown_pairs(unit)}  # both estimators'
    for pair in (min(shown), min(set(range(20)) - shown)):
        page = visit("examples", SCOPE | {"show": "net/128/fp32", "pair": pair}, tmp_path.as_uri())
        wait_for_pair(page, pair)
        assert ("own examples" in page.inner_text("#show")) == (pair not in shown)


def test_a_private_task_lists_its_pairs_and_points_to_pictures(visit, results):
    page = visit("examples", {"task": "../x", "platform": "desk", "show": "net/128/fp32"})
    page.wait_for_selector("#all-pairs tbody tr")
    listed = page.locator("#all-pairs td:nth-child(2)").all_inner_texts()
    errors = [float(text.replace("no pose", "inf").rstrip("°")) for text in listed]
    assert errors == pytest.approx(scores_of(results, "net", 128, "fp32", task="../x").error, rel=0.01, abs=0.001)
    assert page.locator("#show canvas").is_hidden()
    page.get_by_role("link", name="zero").click()
    page.wait_for_selector("#show canvas")
