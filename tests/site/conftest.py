import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode

import pandas as pd
import pytest

import chromium
import made_up
from matchbench_site import build_site

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return made_up.awkward(tmp_path_factory.mktemp("awkward"))


@pytest.fixture(scope="session")
def site(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("served") / "some" / "prefix"
    build_site(study, out)
    return out


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def served(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=site.parents[1])) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/some/prefix"
        server.shutdown()


@pytest.fixture(params=["file", "http"])
def base(request, site):
    return site.as_uri() if request.param == "file" else request.getfixturevalue("served")


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """The address of the site of the published study."""
    out = tmp_path_factory.mktemp("published")
    build_site(Path(__file__).parents[2] / "data", out)
    return out.as_uri()


@pytest.fixture(scope="session")
def tables(site):
    return {name: pd.read_parquet(site / f"downloads/{name}.parquet") for name in ("accuracy", "resources", "pairs")}


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which other tests must not meet
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not chromium.PATH:
        pytest.skip("needs Chromium on PATH")
    with api.sync_playwright() as playwright:
        yield chromium.launch(playwright)


@pytest.fixture(scope="module")
def idle_tabs(browser):
    """A tab that has been used keeps its compiled scripts, and loads a page in half the time."""
    return []


@pytest.fixture
def visit(browser, idle_tabs, site):
    """Opens a page. The test fails on any console error, and on any request that leaves the site."""
    faults = []

    def put_back(page):
        page.goto("about:blank")
        page.set_viewport_size(DESKTOP["viewport"])
        page.emulate_media(media="null", color_scheme="light")
        idle_tabs.append(page)

    def visit(name, fragment=(), base=None, phone=False, lost=None, fresh=False, **options):
        """`lost` is a pattern of addresses that fail to load. A `fresh` tab has no history."""
        base, shared = base or site.as_uri(), not (phone or lost or fresh or options)
        page = idle_tabs.pop() if shared and idle_tabs else browser.new_page(**(PHONE if phone else DESKTOP) | options)
        tidy.callback(partial(put_back, page) if shared else page.close)
        listeners = {
            "pageerror": lambda error: faults.append(error.stack),
            "request": lambda r: r.url.startswith((f"{base}/", "blob:", "data:")) or faults.append(r.url),
        }
        if lost:
            page.route(lost, lambda route: route.abort())
        else:
            listeners["console"] = lambda message: message.type in ("error", "warning") and faults.append(message.text)
        for event, listener in listeners.items():
            page.on(event, listener)
            tidy.callback(page.remove_listener, event, listener)
        page.goto(f"{base}/{name}.html#{urlencode(fragment, doseq=True)}")
        if not lost:
            page.wait_for_selector("[aria-busy]", state="detached")  # a large site loads its figures on demand
        return page

    with ExitStack() as tidy:
        yield visit
    assert not faults
