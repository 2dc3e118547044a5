"""Fixtures for the end-to-end tests. The helpers behind them are in support/.

    def test_example(launch):
        app = launch([program("burn.c"), "shares"], env={"PROFHTTP_HEAP": "0"})
        assert app.profile("/profile/cpu?seconds=1").share("burn_sixty") > 0.5

$PROFHTTP_BUILD names the build folder (default: build/).
"""

import pytest

pytest.register_assert_rewrite("support")

from support.process import Launcher  # noqa: E402 (imported after the line above, to be rewritten)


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
