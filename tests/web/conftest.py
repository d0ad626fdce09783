import pytest
from playwright.sync_api import expect

from tests.journeys.conftest import agent, hub, local  # noqa: F401
from tests.web.browser import chromium
from tests.web.site import Site

expect.set_options(timeout=30_000)


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as running:
        yield running


# Playwright keeps an event loop running in this thread, which tests elsewhere must not meet.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Fails on a script's error, and on anything that the Content-Security-Policy had to refuse."""
    faults = []
    with browser.new_context() as context:
        opened = context.new_page()
        opened.on("pageerror", faults.append)
        opened.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        yield opened
    assert not faults
