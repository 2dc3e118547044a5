"""CPython's own tests give the same results with the library, idle and recording, as without it."""

from xml.etree import ElementTree

import pytest

from support.places import user_folder

SUITES = ["test_signal", "test_threading", "test_subprocess", "test_os", "test_ctypes"]
FRAME_SUITES = ["test_generators", "test_coroutines", "test_code"]


def failures(launch, suite, env, only=(), preload=True):
    """Runs a suite, or only some of its cases. Returns those that fail, each with its report."""
    folder = user_folder()
    matches = [f"--match={name}" for name in only]
    # Many cases expect nothing on a child's stderr.
    app = launch(["/usr/bin/python3", "-m", "test", f"--junit-xml={folder}/results.xml", *matches,
                  suite], {"PROFHTTP_LOG": "error", **env}, preload=preload, cwd=folder)
    status = app.wait(timeout=500)
    assert status in (0, 2), app.stdout() + app.stderr()
    cases = list(ElementTree.parse(folder / "results.xml").iter("testcase"))
    assert len(cases) >= (len(only) or 20), "libpython3.11-testsuite is missing"
    return {case.get("name"): problem.text for case in cases for problem in case
            if problem.tag in ("failure", "error")}


def assert_same_results(launch, suite, env):
    failed = failures(launch, suite, env)
    if failed:
        failed_alone = failures(launch, suite, {}, only=failed, preload=False)
        failed = {name: report for name, report in failed.items() if name not in failed_alone}
    # Some cases depend on timing, and fail now and then on a busy machine.
    for _ in range(2):
        if failed:
            failed = failures(launch, suite, env, only=failed)
    assert failed == {}


@pytest.mark.timeout(900)
@pytest.mark.parametrize("recording", [False, True], ids=["idle", "recording"])
@pytest.mark.parametrize("suite", SUITES)
def test_same_results(launch, workdir, suite, recording):
    env = {"PROFHTTP_OUTPUT": workdir / "%p.pb.gz"} if recording else {}
    assert_same_results(launch, suite, env)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("suite", FRAME_SUITES)
def test_same_results_while_frames_are_read_very_often(launch, workdir, suite):
    assert_same_results(launch, suite, {"PROFHTTP_OUTPUT": workdir / "%p.pb.gz",
                                        "PROFHTTP_INTERVAL": 100,
                                        "PROFHTTP_HEAP_SAMPLE_BYTES": 4096})
