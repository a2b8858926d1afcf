"""The browser for the site's tests and benchmark, kept from calling home."""

import shutil

PATH = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
FLAGS = ["disable-background-networking", "disable-component-update", "disable-sync", "disable-quic", "no-first-run"]
# This list replaces Playwright's, so it repeats what calls home. The last four start idle processes for each page.
FEATURES = [
    *("MediaRouter", "OptimizationHints", "NetworkTimeServiceQuerying", "Translate", "AimEnabled", "LensOverlay"),
    *("PreconnectToSearch", "HttpsUpgrades", "PaintHolding", "DestroyProfileOnBrowserClose"),
    *("SpareRendererForSitePerProcess", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "PreloadTopChromeWebUI"),
]
FLAGS += [f"disable-features={','.join(FEATURES)}", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def swipe(page, x, y, across=0, down=0):
    """A finger's drag, which the browser may take for scrolling."""
    session = page.context.new_cdp_session(page)
    for step in range(11):
        point = {"x": x + across * step / 10, "y": y + down * step / 10}
        session.send(
            "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": [point]}
        )
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def launch(playwright):
    return playwright.chromium.launch(executable_path=PATH, args=[f"--{flag}" for flag in FLAGS])
