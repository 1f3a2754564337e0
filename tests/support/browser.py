import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    found = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not found:
        pytest.skip("needs Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def visit(browser):
    """Open a file offline. The test fails if the page makes a request, errs or shows a dialog."""
    context, problems = browser.new_context(offline=True), []
    context.set_default_timeout(10_000)

    def open_page(path):
        page, url = context.new_page(), Path(path).resolve().as_uri()
        page.on(
            "request", lambda r: r.url.startswith((url, "data:", "blob:")) or problems.append(r.url)
        )
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", problems.append)
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert not problems
