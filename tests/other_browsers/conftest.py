"""Every test here runs in Firefox and in WebKit.

Each browser starts once. A test begins with empty storage because its origins are its own: no
server gives up its port until the browsers have stopped.
"""

import pytest

from tests.browser.support import Collector, Site
from tests.other_browsers import engines
from tests.other_browsers.page import Page
from tests.other_browsers.relay import Relay


@pytest.fixture(scope="package", params=[engines.firefox, engines.webkit])
def driver(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("home")) as started:
        yield started


@pytest.fixture
def page(driver):
    """A new tab. All that a test opens is closed after it, so nothing goes on retrying."""
    spare, page = driver.current_window_handle, Page(driver)
    page.new_tab()
    yield page
    for tab in set(driver.window_handles) - {spare}:
        page.switch_to(tab)
        driver.close()
    page.switch_to(spare)


@pytest.fixture(scope="package")
def collector(tmp_path_factory):
    server = Collector(tmp_path_factory.mktemp("collector"))
    yield server
    server.stop()


@pytest.fixture(scope="package")
def servers():
    started = []
    yield started
    for server in started:
        server.shutdown()
        server.server_close()


@pytest.fixture
def relay(collector, servers):
    servers.append(Relay(collector))
    return servers[-1]


@pytest.fixture
def site(servers):
    servers.append(Site())
    return servers[-1]
