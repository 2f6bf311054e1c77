import shutil

import pytest

QUIET = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH.")
    flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET.split())]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=flags).new_context(offline=True)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page offline. Any message, error, dialog or further request fails the test."""
    page, file, noise = browser.new_page(), tmp_path / "report.html", []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: noise.append(happening))
    page.on("request", lambda request: request.url == file.as_uri() or noise.append(request))

    def open_(html, width=1280):
        file.write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        return page

    yield open_
    page.close()
    assert noise == []
