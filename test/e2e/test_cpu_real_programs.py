"""Whole stacks and the right hot functions, in programs built without frame pointers."""

import json
import re

import pytest

from support.places import BUILD, publish
from support.programs import program
from support.tools import free_port, go_pprof, run
from support.waiting import wait_until

CAPTURE = "/profile/cpu?seconds=4&hz=999"


def assert_whole(profile, entries):
    """At least 99% of the weight has a stack that reaches a thread's entry point."""
    assert profile.check().total() > 0.2e9
    assert profile.share(lambda sample: entries & set(sample.stack[-4:])) >= 0.99


def assert_whole_native(profile):
    assert_whole(profile, {"__libc_start_main", "__libc_start_main_impl", "start_thread"})


def start_redis(launch, **options):
    port = free_port()
    app = launch(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], **options)
    app.wait_for_output("Ready to accept connections")
    launch(["redis-benchmark", "-p", port, "-l", "-q", "-P", 16, "-t", "set,get,lpush,lpop"],
           preload=False)
    return app


def start_python(launch, **options):
    app = launch(["/usr/bin/python3", program("busy.py")], **options)
    app.wait_for_output("ready")
    return app


def start_cc1plus(launch, *flags, **options):
    workdir = launch.workdir
    (workdir / "heavy.cc").write_text("#include <bits/stdc++.h>\n" + "".join(
        f"struct S{i} {{ int x; }}; int f{i}(std::map<int, std::deque<S{i}>> m) {{\n"
        f"  m[{i}].push_back({{1}}); auto n = m; n.erase(1); return n.size(); }}\n"
        for i in range(1500)))
    run(["g++", "-E", "-o", workdir / "heavy.ii", workdir / "heavy.cc"])
    cc1plus = run(["g++", "-print-prog-name=cc1plus"]).stdout.strip()
    return launch([cc1plus, "-quiet", "-O2", "-fpreprocessed", "heavy.ii", "-o", "/dev/null",
                   *flags], **options)


def start_rust(launch, **options):
    app = launch([program("busy.rs")], **options)
    app.wait_for_output("ready")
    return app


@pytest.mark.quiet
def test_redis(launch):
    app = start_redis(launch)
    wait_until(lambda: app.cpu_seconds() > 0.2, "the load")

    profile = app.profile(CAPTURE)
    assert_whole_native(profile)
    assert profile.share("aeMain") > 0.9
    # call() runs each command. Its share depends on what system calls cost on this processor.
    called = profile.total(lambda sample: {"call", "processCommand"} <= set(sample.stack))
    assert called >= 0.99 * profile.total("call") > 0
    table = go_pprof("-top", "-cum", app.url_of("/debug/pprof/profile?seconds=2")).stdout
    assert "processCommand" in table


def test_python(launch):
    app = start_python(launch)
    profile = app.profile(CAPTURE + "&frames=native")
    assert_whole_native(profile)
    assert profile.share("_PyEval_EvalFrameDefault") > 0.95


@pytest.mark.quiet
def test_cc1plus(launch):
    app = start_cc1plus(launch)
    profile = app.profile(CAPTURE)
    assert_whole_native(profile)
    assert profile.share(lambda s: any(name.startswith("toplev::main") for name in s.stack)) > 0.9


def test_rust(launch):
    app = start_rust(launch)
    profile = app.profile(CAPTURE)
    assert_whole_native(profile)
    assert profile.share(lambda s: any("busy::count_words" in name for name in s.stack)) > 0.9


@pytest.mark.parametrize("start", [start_redis, start_python, start_cc1plus, start_rust])
def test_the_fast_walk_agrees_with_libunwind(launch, start):
    oracle = publish(BUILD / "test" / "oracle" / "liboracle.so")
    app = start(launch, env={"LD_PRELOAD": oracle}, preload=False)
    app.wait_for_output("verdict: ")
    verdict = json.loads(re.search("verdict: (.*)", app.stdout())[1])
    assert verdict["different"] == 0
    assert verdict["whole"] >= 0.98 * sum(verdict.values())
