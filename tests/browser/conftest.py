"""Real Chromium, a real collector, and a second site to embed surveys in."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.support import LAUNCH, Collector, Site, from_npm

_WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    """Chromium from PATH, or else Playwright's own."""
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(**LAUNCH)
        yield chromium
        chromium.close()


@pytest.fixture
def device(browser):
    """Makes pages that share no storage, given Playwright's options for a context.

    An uncaught exception, or a breach of a content security policy, fails the test.
    """
    contexts, faults = [], []

    def listen(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def start(**options):
        context = browser.new_context(**{"locale": "en-GB", "reduced_motion": "reduce"} | options)
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("console", listen)
        contexts.append(context)
        return context.new_page()

    yield start
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(device):
    return device()


@pytest.fixture(scope="package")
def axe():
    """Lists a page's violations of WCAG 2.2 AA, and whether it has to scroll sideways."""
    source = from_npm("axe-core/axe.min.js")

    def violations(page):
        if page.evaluate("typeof axe") == "undefined":
            page.evaluate(source)
        return page.evaluate(
            """async (tags) => {
              const { violations } = await axe.run({ runOnly: tags, preload: false });
              const found = violations.flatMap((v) => v.nodes.map((n) => `${v.id}: ${n.html}`));
              const { scrollWidth, clientWidth } = document.documentElement;
              return scrollWidth > clientWidth ? [...found, "scrolls sideways"] : found;
            }""",
            _WCAG_22_AA,
        )

    return violations


@pytest.fixture(scope="package")
def collector(tmp_path_factory):
    server = Collector(tmp_path_factory.mktemp("collector"))
    yield server
    server.stop()


@pytest.fixture
def site():
    with Site() as other:
        yield other
