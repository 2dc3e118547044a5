"""Every binary output, read by Debian's go tool pprof and by a current one."""

import re

import pytest

from support.programs import program
from support.tools import go_pprof, run

CPU = "seconds=1&hz=499"


@pytest.fixture(scope="module")
def app(module_launch):
    return module_launch([program("churn.c")], {"PROFHTTP_HEAP_SAMPLE_BYTES": 4096})


@pytest.fixture(scope="module")
def current_pprof(conda):
    """Debian's Go is years old, and its pprof is not what most people have."""
    prefix = conda.install("go-nocgo>=1.24")
    pprof = prefix / "pprof"
    if not pprof.exists():
        # What go tool pprof would build at its first use.
        run([prefix / "bin" / "go", "build", "-o", pprof, "cmd/pprof"], timeout=conda.TIMEOUT,
            env={"GOCACHE": str(prefix / "go-cache"), "GOPATH": str(prefix / "go-path")})
    return pprof


@pytest.fixture
def check(tmp_path, current_pprof):
    """Asserts that both read a file without complaint, and find `function` in it."""
    def check(data, function="churn"):
        (tmp_path / "profile").write_bytes(data)
        arguments = "-top", "-nodefraction=0", tmp_path / "profile"
        for done in go_pprof(*arguments), run([current_pprof, *arguments]):
            assert re.search(rf"% +{function}$", done.stdout, re.MULTILINE), done.stdout
            assert done.stderr == ""
    return check


@pytest.mark.parametrize("path", [
    f"/debug/pprof/profile?{CPU}", "/debug/pprof/allocs", "/debug/pprof/allocs?seconds=1",
    f"/pprof/profile?{CPU}", f"/profile/cpu?{CPU}&symbolize=0", f"/profile/cpu?{CPU}&pid=all",
    "/profile/allocs",
])
def test_profiles_of_work(app, check, path):
    check(app.get(path).ok().body)


@pytest.mark.parametrize("path", [
    "/profile/wall?seconds=1", "/profile/threads", "/debug/pprof/goroutine"])
def test_profiles_of_threads(app, check, path):
    check(app.get(path).ok().body, "main")


def test_profiles_of_live_memory(heap_app, check):
    heap_app.ask("keep a 64 1048576")
    heap_app.ask("keep b 64 1048576")
    for path in "/heap", "/debug/pprof/heap", "/profile/heap", "/profile/peak", "/pprof/heap":
        check(heap_app.get(path).ok().body, "site_a")


def test_what_posts_return(app, check):
    check(app.post("/cpu", data={"seconds": 1, "hz": 499}).ok().body)
    app.post("/profiler/start?hz=499").ok()
    unnamed = app.get(f"/profile/cpu?{CPU}&guard=0&symbolize=0").ok().body
    check(app.post("/profiler/stop").ok().body)
    check(app.post("/convert", unnamed).ok().body)


def test_a_recorded_run(launch, workdir, check):
    job = launch([program("job.c"), "0.3"], {"PROFHTTP_OUTPUT": "run.pb.gz"}, server=False)
    assert job.wait() == 0
    check((workdir / "run.pb.gz").read_bytes(), "crunch")
