"""The viewer's choice of pairs, its zoom, and what it says when something is missing."""

import numpy as np
import pytest

import made_up
from chromium import swipe
from made_up import Maker
from matchbench import export
from matchbench_site import build_site

DESK = {"task": "street", "platform": "desk"}
# Counts the lines of the last painting, and records the size of each picture in it.
WATCH = """() => {
    const drawing = CanvasRenderingContext2D.prototype, { scale, stroke, drawImage } = drawing;
    drawing.scale = function (...a) { window.lines = 0; window.pictures = []; scale.apply(this, a); };
    drawing.stroke = function () { lines++; stroke.call(this); };
    drawing.drawImage = function (...a) { pictures.push(a.slice(1)); drawImage.apply(this, a); };
}"""


def ready(page, stage="show"):
    page.wait_for_selector(f"#{stage} canvas[aria-label]", state="attached")
    return page


def shifted(task, pair, resolution, count, correct):
    """The second image shows the scene a third of its width further right."""
    camera = task.geometry(pair, resolution).camera0
    x, y = np.random.default_rng(pair).uniform(0, (camera.width * 0.66, camera.height - 1), (count, 2)).T
    return np.column_stack([x, y, x + camera.width / 3, y]).astype(np.float32)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """The site of an export with upright pictures, whose configurations have unlike examples."""
    make = Maker(root := tmp_path_factory.mktemp("exported"))
    task, desk, matcher = make.task("t", pairs=80, size=(48, 72)), make.platform("desk"), make.matcher("m")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(made_up, "points", shifted)
        for resolution in range(128, 136):
            errors = make.random.lognormal(1.5, 1.5, 80)
            errors[:3] = 0.12341, 1.2341, 10.0004
            make.scores(task, matcher, resolution, "native", desk, errors=errors, most=1200)
    make.scores(task, matcher, 512, "native", desk, status="failed")
    export(make.study.root, root / "public")
    build_site(root / "public", root / "site")
    return (root / "site").as_uri()


def test_every_configuration_of_an_export_can_be_compared_on_the_opening_pair(visit, exported):
    page = ready(visit("examples", base=exported))
    pair = page.inner_text("#pair-title")
    for resolution in range(128, 136):
        page.select_option("[name=beside]", f"m/{resolution}/native")
        page.wait_for_selector(f"#beside canvas[aria-label*='{resolution}']", state="attached")
        assert not page.inner_text("#beside .hint") and page.inner_text("#pair-title") == pair
    assert page.get_by_role("group", name="Kept for comparing").locator("button").count() == 3


@pytest.mark.parametrize("task", ["rendered-day-night", "rendered-viewpoint"])
def test_the_published_study_opens_on_a_pair_that_every_configuration_has(visit, published, task):
    page = ready(visit("examples", {"task": task}, published))
    assert page.get_by_role("group", name="Kept for comparing").locator("button").count() == 3
    assert "not kept" not in page.text_content("[name=beside]")


def test_a_data_set_that_was_not_downloaded_is_not_said_to_lack_correspondences(visit, published):
    page = visit("examples", {"task": "buddha"}, published)
    page.wait_for_selector("#show .tiles dd")
    shown = page.text_content("form")
    assert "were not on the machine" in shown and "not kept" not in shown and "did not keep" not in shown


def test_changing_the_configuration_keeps_the_pair(visit):
    page = ready(visit("examples", DESK))
    pair = page.inner_text("#pair-title")
    for show in ("classic/128/native", "net/128/fp32"):
        page.select_option("[name=show]", show)
        page.wait_for_selector(f"#show canvas[aria-label*='{show.split('/')[0]} at 128']")
        assert page.inner_text("#pair-title") == pair


def test_zoom_shows_the_same_part_of_the_scene_in_both_images(visit, exported):
    page = ready(visit("examples", base=exported))
    page.evaluate(WATCH)
    page.keyboard.type("++")
    (left0, top0, *_), (left1, top1, *_) = page.evaluate("pictures")
    assert (left1 - left0, top1 - top0) == pytest.approx((48 / 3, 0), abs=0.5)
    assert page.evaluate("lines") > 10


def test_on_a_phone_upright_pictures_lie_side_by_side_and_a_zoomed_one_lets_the_page_scroll(visit, exported):
    page = ready(visit("examples", base=exported, phone=True))
    page.evaluate(WATCH)
    page.tap("#zoom-in")
    first, second = page.evaluate("pictures")
    assert first[5] == second[5] and second[4] > first[4]
    page.locator("#show canvas").evaluate("(canvas) => canvas.scrollIntoView({ block: 'center' })")
    box, before = page.locator("#show canvas").bounding_box(), page.evaluate("scrollY")
    swipe(page, box["x"] + 30, box["y"] + 100, across=60)
    assert page.evaluate("pictures")[0][0] < first[0] and page.evaluate("scrollY") == before
    swipe(page, box["x"] + 30, box["y"] + 30, down=150)
    assert page.evaluate("scrollY") < before - 50


def test_errors_are_rounded_to_nearest_and_a_near_miss_stays_a_failure(visit, exported):
    page = ready(visit("examples", {"pair": 2}, exported))
    assert page.locator("#all-pairs td:nth-child(2)").all_text_contents()[:3] == ["0.123°", "1.23°", "10.0°"]
    assert "failed" in page.inner_text("#show .tiles")


def test_a_link_to_what_is_not_there_says_why(visit, exported):
    notice = ready(visit("examples", {"show": "m/512/native", "beside": "x/1/y", "pair": 80}, exported)).inner_text(
        "#notice"
    )
    assert "Made-up failed." in notice and "“x/1/y”" in notice and "“80”" in notice


def test_a_picture_that_does_not_load_is_not_blamed_on_the_build(visit, served):
    note = ready(visit("examples", DESK, served, lost="**/pictures/*")).inner_text("#show .hint")
    assert "did not load" in note and "built the site" not in note


def test_correspondences_that_do_not_load_leave_no_old_drawing(visit, served):
    page = ready(visit("examples", DESK | {"show": "net/128/fp32"}, served, lost="**/nothing"))
    page.evaluate(WATCH)
    page.route("**/data/points/*", lambda route: route.abort())
    page.select_option("[name=show]", "classic/128/native")
    page.wait_for_selector("#show .hint:has-text('did not load')", timeout=5000)
    assert "classic" in page.inner_text("#show h3") and page.evaluate("lines") == 0
