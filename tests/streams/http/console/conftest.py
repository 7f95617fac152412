"""One browser for all of the console's tests, and a tab for each."""

import os
import secrets

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.streams.http.console.tab import Tab
from tests.support.tools import program

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    path = os.environ.get("CHROMIUM") or program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        yield browser.new_context(
            reduced_motion="reduce",
            ignore_https_errors=True,
            permissions=["clipboard-read", "clipboard-write"],
        )


@pytest.fixture
def tab(browser, site):
    """It must end with no script error, no alert and nothing blocked by the policy."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield Tab(page, site)
    page.close()
    assert not faults


@pytest.fixture
def user(site, world):
    """A new user who has been where u7 has, and whose history the test may change."""
    user_id = f"copy-{secrets.token_hex(4)}"
    visits = [each for each in world.checkins() if each["user_id"] == "u7"]
    Tab.send(site, "/events", [each | {"user_id": user_id} for each in visits])
    yield user_id
    site.call(f"/users/{user_id}", method="DELETE")
