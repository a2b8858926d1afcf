"""Times the site on made-up studies of the full size, of ten times the rows, and of 2,000 configurations a task.

python tests/benchmarks/site.py FOLDER [full|ten-tasks|ten-matchers|variants ...]

The studies are made in FOLDER on the first run and reused. A build is timed as a whole process.
"""

import gzip
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from urllib.request import url2pathname

import numpy as np
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))
import chromium
from made_up import full_size, many_variants

STUDIES = {
    "full": full_size,
    "ten-tasks": partial(full_size, tasks=40),
    "ten-matchers": partial(full_size, copies=10),
    "variants": many_variants,
}
# From the event to the end of layout. The limit jumps about, so each change adds or removes many rows.
FILTER_CHANGES = """async () => {
    const slider = document.querySelector("#max_total_ms [type=range]"), times = [];
    for (let step = 0; step < 100; step++) {
        await new Promise(requestAnimationFrame);
        const start = performance.now();
        slider.value = (step * 77) % 201;
        slider.dispatchEvent(new Event("input", { bubbles: true }));
        document.body.getBoundingClientRect();
        times.push(performance.now() - start);
    }
    return times;
}"""


def in_browser(site):
    with sync_playwright() as playwright:
        page, requested = chromium.launch(playwright).new_page(viewport={"width": 1440, "height": 900}), set()
        page.on("request", lambda request: requested.add(Path(url2pathname(request.url.removeprefix("file:")))))
        page.goto((site / "index.html").as_uri())
        page.wait_for_selector("#answer:not([aria-busy]) .headline")
        sizes = {path: len(gzip.compress(path.read_bytes(), 6)) for path in requested if path.suffix != ".jpg"}
        later = sum(size for path, size in sizes.items() if path.parent.name == "errors")  # for "not ruled out"
        usable, rows = sum(sizes.values()) - later, page.locator("[data-matcher]").count()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        times = page.evaluate(FILTER_CHANGES)
        metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
    median, p95, worst = np.percentile(times, [50, 95, 100])
    cpu_ms = 1000 * sum(metrics[f"{part}Duration"] for part in ("Script", "RecalcStyle", "Layout")) / len(times)
    print(
        f"  selection tool: usable after {usable / 1000:.0f} kB gzipped, then {later / 1000:.0f} kB more; {rows} rows"
    )
    print(f"  filter change: median {median:.1f} ms, 95th percentile {p95:.1f} ms, worst {worst:.1f} ms")
    print(f"  of CPU time in scripts, style and layout: mean {cpu_ms:.1f} ms")


def children_cpu_s():
    return os.times().children_user + os.times().children_system


def main(folder, *names):
    for name in names or STUDIES:
        root = Path(folder).resolve() / name
        if not (root / "made").exists():
            STUDIES[name](root)
            (root / "made").touch()
        start, cpu_s = time.perf_counter(), -children_cpu_s()
        subprocess.run([sys.executable, "-m", "matchbench", "site", root / "study", "-o", root / "site"], check=True)
        seconds = time.perf_counter() - start
        cpu_s += children_cpu_s()
        size = sum(path.stat().st_size for path in (root / "site").rglob("*"))
        print(f"{name}: built in {seconds:.1f} s ({cpu_s:.1f} s of CPU time), {size / 1e6:.0f} MB")
        in_browser(root / "site")


if __name__ == "__main__":
    main(*sys.argv[1:])
