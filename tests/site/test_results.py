from xml.etree import ElementTree

from chromium import swipe

BOARD = {"task": "street", "platform": "board"}
CHARTS = ("runtime_ms", "memory_gib", "energy_j", "by-resolution", "recall")


def drawn(page):
    for chart in CHARTS:
        page.wait_for_selector(f"#{chart} .point", state="attached", timeout=15000)
    return page


def text(locator):
    return " ".join(locator.inner_text().split())


def test_every_chart_is_drawn_without_scrolling_and_fits_a_printed_page(visit):
    page = drawn(visit("results", BOARD, viewport={"width": 1440, "height": 400}))
    assert page.evaluate("scrollY") == 0
    page.emulate_media(media="print")
    assert page.locator(".tall").evaluate_all("all => all.every((box) => box.scrollHeight <= box.clientHeight + 1)")


def test_what_cannot_run_is_marked_everywhere(visit):
    page = visit("results", BOARD)
    rows = [text(row) for row in page.locator("#angles tbody tr").all()]
    assert "net 512 px, fp32 Out of memory" in rows[-3] and "fp32" not in rows[0]
    assert "Out of memory" in text(page.locator("#backends [data-row='net/512/fp32']"))
    assert " ms" in text(page.locator("#backends [data-row='net/512/fp16']"))
    assert "net at 512 px, fp32 (out of memory)" in text(page.locator("#curves"))
    hovers = (
        drawn(page).locator(".chart").evaluate_all("all => all.flatMap((c) => c.data.flatMap((t) => t.text ?? []))")
    )
    assert hovers and not [hover for hover in hovers if "512\xa0px, fp32" in hover]
    viewer = visit("examples", BOARD | {"show": "net/512/fp32"})
    viewer.wait_for_selector("#show h3:has-text('Out of memory')")


def test_a_chart_counts_the_rows_that_have_no_cost(visit):
    note = text(visit("results", BOARD).locator("#memory_gib"))
    assert "2 configurations, the most accurate being net at 512 px, mp" in note


def test_a_chart_names_its_front_tells_precisions_apart_and_is_saved_as_svg(visit):
    page = drawn(visit("results", {"task": "street", "platform": "desk"}))
    front, *marks = page.evaluate("document.querySelector('#runtime_ms .chart').data")
    listed = page.locator("#runtime_ms .front li > span").all_text_contents()
    labels = page.locator("#runtime_ms .annotation-text").all_text_contents()
    assert len(listed) == len(front["x"]) > 1 and labels[0] == listed[0] and set(labels) <= set(listed)
    [net] = [trace for trace in marks if trace["name"] == "net"]
    precisions = [hover.split("<br>")[0].split(", ")[1] for hover in net["text"]]
    assert len(set(net["marker"]["symbol"])) == len(set(zip(precisions, net["marker"]["symbol"], strict=True))) == 3
    with page.expect_download() as download:
        page.get_by_label("Save SVG: Runtime").click()
    svg = ElementTree.parse(download.value.path()).getroot()
    assert svg.tag.endswith("svg") and download.value.suggested_filename == "runtime_ms.svg"
    assert {"</script><b>", "fp16", labels[0]} <= set(svg.itertext())
    assert any("street (rendered), on desk" in words for words in svg.itertext())


def test_on_a_phone_tables_keep_their_row_names_and_charts_let_the_page_scroll(visit):
    page = visit("results", BOARD, phone=True)
    table = page.locator("#angles .scroller")
    assert table.evaluate("(box) => { box.scrollLeft = 1000; return box.scrollLeft; }") > 50
    assert abs(table.locator("tbody th").first.bounding_box()["x"] - table.bounding_box()["x"]) < 3
    chart = page.locator("#runtime_ms .chart")
    chart.evaluate("(box) => box.scrollIntoView({ block: 'center' })")
    page.wait_for_selector("#runtime_ms .point")
    before = page.evaluate("scrollY")
    swipe(page, 200, 450, down=-150)
    assert page.evaluate("scrollY") > before + 50
