import pytest

from live.browser import Console, chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def console(browser, nightrun):
    opened = Console(browser, nightrun, "operator")
    yield opened
    opened.page.context.close()
    assert opened.faults == []
