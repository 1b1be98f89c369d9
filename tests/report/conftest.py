import os

import pytest

from tests.report.browser import PROGRAMS, chromium


@pytest.fixture(scope="session")
def running_browser(tmp_path_factory):
    if not all(PROGRAMS):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install chromium and chromium-driver")
    with chromium(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture
def browser(running_browser):
    """A script's error, or an attempt to load anything, fails the test."""
    yield running_browser
    assert running_browser.get_log("browser") == []
