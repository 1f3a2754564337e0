"""Real browsers, for tests of pages."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

LAPTOP = {"width": 1366, "height": 650}


def _on_path(*names):
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"needs {' or '.join(names)} on PATH")
    return found


@pytest.fixture(scope="module")
def browser():
    found = _on_path("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def visit(browser):
    """Open a file offline. The test fails if the page makes a request, errs or shows a dialog.

    Pages share their storage, unless they are given different `profile` names.
    """
    contexts, problems = {}, []

    def open_page(path, profile="first"):
        if profile not in contexts:
            contexts[profile] = browser.new_context(offline=True, viewport=LAPTOP)
            contexts[profile].set_default_timeout(30_000)
        page, url = contexts[profile].new_page(), Path(path).resolve().as_uri()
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
    for context in contexts.values():
        context.close()
    assert not problems


@pytest.fixture
def firefox(tmp_path):
    """Driven by Selenium, as Playwright needs its own build. Downloads go to `tmp_path`."""
    program, driver = _on_path("firefox-esr", "firefox"), _on_path("geckodriver")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as opened:
        opened.set_window_size(**LAPTOP)
        yield opened
