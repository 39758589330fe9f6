import os
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.harness import SCREEN, chromium, find_chromium, running_app
from tests.conftest import unavailable

# The first visit compiles the kernels.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def browser():
    if not find_chromium():
        unavailable("Chromium is not installed")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def app(home):
    with running_app(env=os.environ | {"DSA_CACHE_MB": "100"}) as address:
        yield address


@pytest.fixture
def screen():
    return {"viewport": SCREEN}


@pytest.fixture
def page(browser, screen):
    """A fresh visitor. Any script error, or request to another host, fails the test."""
    context = browser.new_context(**screen)
    page = context.new_page()
    page.set_default_timeout(30_000)
    errors, hosts = [], set()
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    yield page
    crashes = page.get_by_test_id("stException").all_inner_texts()
    context.close()
    assert not errors + crashes
    assert hosts <= {"localhost", None}
