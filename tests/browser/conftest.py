"""One TensorBoard on the samples and one Chromium, for every test of the page."""

from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.dashboard import Dashboard
from tests.support.browser import launch_chromium, open_page
from tests.support.tensorboard import run_tensorboard

SAMPLE_LOGS = Path(__file__).parents[2] / "sample_logs"

expect.set_options(timeout=60_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.browser)


@pytest.fixture(scope="session")
def samples():
    with run_tensorboard("--logdir", SAMPLE_LOGS) as board:
        yield board


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    """A TensorBoard and its logdir, for files that the samples lack. Use a run of your own."""
    logdir = tmp_path_factory.mktemp("logdir")
    with run_tensorboard("--logdir", logdir) as board:
        yield board, logdir


@pytest.fixture(scope="module")
def browser():
    # Not for the session: tests elsewhere start Playwright too, and it runs once at a time.
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def dashboard(browser, request):
    """`dashboard("torch-cnn", tab="kernel")` opens that run, with that state in the address.

    The test fails if a page throws, or asks for anything from outside its server.
    """
    visits = []
    with ExitStack() as stack:

        def open_dashboard(run=None, *, board=None, context=None, **state):
            board = board or request.getfixturevalue("samples")
            visits.append(stack.enter_context(open_page(browser, board.url, **(context or {}))))
            page = Dashboard(board, visits[-1])
            page.open(run, **state)
            return page

        yield open_dashboard
    assert [problem for visit in visits for problem in visit.errors + visit.blocked] == []
