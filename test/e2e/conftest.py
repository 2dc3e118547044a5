"""Fixtures for the end-to-end tests. The code behind them is in support/.

    def test_example(launch):
        app = launch([program("burn.c"), "shares"], env={"PROFHTTP_HEAP": "0"})
        assert app.profile("/profile/cpu?seconds=1").share("burn_sixty") > 0.5

$PROFHTTP_BUILD names the build folder (default: build/).
"""

import signal

import pytest

pytest.register_assert_rewrite("support")

from support import conda_forge  # noqa: E402
from support.browser import Browser  # noqa: E402
from support.made_up import made_up_pprof  # noqa: E402
from support.process import Launcher  # noqa: E402 (imported after the line above, to be rewritten)
from support.programs import program  # noqa: E402

# A background job or nohup ignores these, and programs would inherit that. They do not inherit a
# handler.
for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTERM:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *unused: None)

# Fixtures that are too dear to set up in each of the processes that run tests side by side.
DEAR_FIXTURES = {"module_browser", "go_profiles", "current_pprof"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "conda" in item.fixturenames:
            item.add_marker(pytest.mark.conda)
            item.add_marker(pytest.mark.timeout(conda_forge.TIMEOUT))
        if "module_browser" in item.fixturenames:
            # All the browsers start together, and then each gets a small part of a core.
            item.add_marker(pytest.mark.timeout(600))
        if DEAR_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    if hasattr(config, "workerinput"):
        # A group takes long. Begun last, it would keep one process busy after the others are done.
        items.sort(key=lambda item: item.get_closest_marker("xdist_group") is None)


@pytest.fixture(scope="session")
def conda():
    """Packages from conda-forge: see support/conda_forge.py. A test that asks is marked `conda`."""
    return conda_forge


@pytest.fixture
def launch():
    """Starts programs under the library (see Launcher), and ends them with the test."""
    with Launcher() as launcher:
        yield launcher


@pytest.fixture(scope="module")
def module_launch():
    """As `launch`, for a program that the tests of one file share."""
    with Launcher() as launcher:
        yield launcher


@pytest.fixture
def workdir(launch):
    """The working directory of the launched programs. Unlike tmp_path, their user may write it."""
    return launch.workdir


@pytest.fixture
def busy_app(launch):
    """A program that spends a part of a core in burn_sixty, burn_thirty and burn_ten."""
    return launch([program("burn.c"), "light"])


@pytest.fixture(scope="module")
def shared_app(module_launch):
    """As `busy_app`, for the tests of a file that leave it as they found it."""
    return module_launch([program("burn.c"), "light"])


@pytest.fixture
def heap_app(launch):
    """A program that allocates when asked: see test/programs/heap.c."""
    return launch([program("heap.c")])


@pytest.fixture(scope="module")
def module_browser():
    with Browser() as chromium:
        yield chromium


@pytest.fixture
def browser(module_browser):
    """Headless Chromium. A script error or a breach of a page's policy fails the test."""
    yield module_browser
    assert module_browser.reset() == []


@pytest.fixture(scope="module")
def converter(module_launch):
    """An idle program, whose server turns profiles into pages."""
    return module_launch([program("heap.c")])


@pytest.fixture
def file(tmp_path):
    """Writes a file, and returns its path."""
    def write(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name
    return write


@pytest.fixture
def show(converter, browser, file):
    """Shows a profile in a saved page, which has no server to ask."""
    def show_saved(samples, **options):
        page = converter.post("/convert?format=html", made_up_pprof(samples, **options)).ok().body
        browser.visit(file("page.html", page))
        browser.wait_for_graph()
    return show_saved
