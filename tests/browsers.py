"""A real Chromium. Import the fixture `browser` into a test module to use it."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

# A page that is offline does not keep the browser itself from asking its makers' servers.
NO_HOSTS = "--host-resolver-rules=MAP * ~NOTFOUND"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[NO_HOSTS])
