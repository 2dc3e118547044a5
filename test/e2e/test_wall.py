"""Wall profiles and thread dumps: where threads are, running or not."""

import re
import shutil
from pathlib import Path

import pytest

from support import formats
from support.places import library
from support.pprof import CUT
from support.programs import program, shared_object
from support.waiting import wait_until

BUILDS = {
    "O0": ["-O0", "-fno-omit-frame-pointer"],
    "O2": [],
    "frame-pointers": ["-fno-omit-frame-pointer"],
    "hardened": ["-fno-omit-frame-pointer", "-fstack-protector-all", "-fcf-protection", "-fno-plt",
                 "-fstack-clash-protection"],
}


@pytest.fixture
def waits(launch):
    def start(*arguments, flags=(), compiler=None):
        app = launch([program("waits.c", *flags, compiler=compiler), *arguments])
        app.wait_for_output("ready")
        return app
    return start


def labels_in(profile, function):
    return {(sample.labels["state"], sample.labels.get("syscall")) for sample in profile.samples
            if function in sample.stack}


@pytest.mark.quiet
def test_running_and_blocked_time_get_their_true_shares(waits):
    profile = waits("shares").profile("/profile/wall?seconds=4").check()
    assert profile.sample_types == [("samples", "count"), ("wall", "nanoseconds")]
    assert profile.by_label("thread") == pytest.approx({"waits": 4e9, "turns": 4e9}, rel=0.05)
    for function, share in [("computes", 0.2), ("sleeps", 0.5), ("polls", 0.3)]:
        assert profile.total(function) / 4e9 == pytest.approx(share, abs=0.07), function
    assert labels_in(profile, "computes") == {("running", None)}
    assert labels_in(profile, "await_end") == {("sleeping", "read")}
    assert ("sleeping", "clock_nanosleep") in labels_in(profile, "sleeps")
    assert profile.share(CUT) < 0.02


@pytest.mark.quiet
def test_an_uninterruptible_wait(waits):
    profile = waits("held").profile("/profile/wall?seconds=1")
    assert profile.by_label("state")["uninterruptible"] > 0.9e9


@pytest.mark.quiet
def test_threads_that_come_and_go(waits):
    profile = waits("brief").profile("/profile/wall?seconds=3&threads=merge")
    assert profile.total("lives_briefly") == pytest.approx(3e9, rel=0.2)
    assert set(profile.by_label("tid")) == {None}


def test_a_thread_that_is_found_as_it_starts_counts_once(launch):
    app = launch([program("waits.c"), "idle", "30"],
                 {"LD_PRELOAD": f"{library()} {shared_object('late_threads.c')}"})
    app.wait_for_output("ready")
    profile = app.profile("/profile/wall?seconds=2")
    seconds = [ns / 1e9 for ns in profile.by_label("tid").values()]
    assert len(seconds) == 31 and max(seconds) < 1.1 * profile.seconds


@pytest.mark.quiet
def test_captures_side_by_side_keep_their_own_totals(waits):
    app = waits("idle", "300")
    slow = app.begin_capture("/profile/wall?seconds=3&hz=20")
    assert not app.mode()["memory_suspended"]
    assert app.profile("/profile/wall?seconds=1").total("waits_for_work") == pytest.approx(
        300e9, rel=0.1)
    assert app.profile("/profile/threads").total() == 301
    assert slow.response().profile().total("waits_for_work") == pytest.approx(900e9, rel=0.1)


@pytest.mark.quiet
def test_short_runs_among_many_idle_threads_are_seen(waits):
    app = waits("pool", "1000")
    pending = app.begin("GET", "/profile/cpu?seconds=3")
    wall, cpu = app.profile("/profile/wall?seconds=3"), pending.response().profile()
    assert wall.total("wakes_rarely") == pytest.approx(150e9, rel=0.1)
    assert wall.total("bursts") > 0.8 * cpu.total("bursts") > 0


@pytest.mark.quiet
def test_no_call_is_interrupted_cut_short_or_stretched(waits):
    app = waits("timeouts")
    pending = app.begin_capture("/profile/wall?seconds=3&hz=1000")
    for _ in range(10):
        app.get("/profile/threads?symbolize=0").ok()
    assert len(pending.response().profile().by_label("syscall")) >= 6
    for _ in range(30):
        app.get("/profile/threads?symbolize=0").ok()
    assert app.wait() == 0


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("build", BUILDS)
def test_a_deadlock_shows_both_sides(waits, build, compiler):
    app = waits("deadlock", flags=BUILDS[build], compiler=compiler)
    profile = app.profile("/profile/threads").check()
    stacks = [" < ".join(sample.stack) for sample in profile.samples]
    for side in ["lock_both < deposit < teller", "lock_both < audit < auditor",
                 "getchar < await_end"]:
        assert any(side in stack for stack in stacks), stacks
    assert labels_in(profile, "lock_both") == {("sleeping", "futex")}
    assert not {CUT, "polls"} & profile.names()


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("build", BUILDS)
def test_frames_that_are_long_gone_never_appear(waits, build, compiler):
    profile = waits("stale", flags=BUILDS[build], compiler=compiler).profile("/profile/threads")
    callers = [sample.stack[sample.stack.index("makes_room") + 1] for sample in profile.samples
               if "makes_room" in sample.stack]
    assert len(callers) == 64 and set(callers) <= {"calls_by_pointer", "calls_it_again", CUT}


@pytest.mark.quick
def test_the_text_dump_groups_like_stacks(waits):
    app = waits("spinning", "5")
    text = app.get("/debug/pprof/goroutine?debug=1").ok().text
    assert text.startswith("threads profile: total 7\n")
    groups = {int(group.split()[0]) for group in text.partition("\n")[2].split("\n\n")
              if "waits_for_work" in group}
    assert groups == {5} and '"state":"running"' in text and "\tspins\t" in text
    assert re.search(r"\tawait_end\t\S*waits\.c:\d+\n", text)
    assert app.get("/debug/pprof/goroutine?debug=2").ok().text.count("\twaits_for_work\t") == 5
    assert app.get("/profile/threads?format=text").ok().text.count("\twaits_for_work\t") == 1


@pytest.mark.quick
@pytest.mark.parametrize("route", ["wall?seconds=1&", "threads?"])
def test_every_format(waits, route):
    app = waits("idle", "2")
    pending = {name: app.begin("GET", f"/profile/{route}format={name}")
               for name in ["folded", "mzfg", "top", "svg", "html"]}
    texts = {name: request.response().ok().text for name, request in pending.items()}
    # The program has two threads that wait for work, and its main thread.
    page = formats.html(texts.pop("html"))
    assert page.share("waits_for_work") == pytest.approx(2 / 3, abs=0.05)
    for name, text in texts.items():
        assert "waits_for_work" in text, name


@pytest.mark.quiet
def test_stacks_that_the_kernel_withholds_are_said_to_be_missing(waits):
    profile = waits("undumpable").profile("/profile/wall?seconds=2")
    assert profile.total("[unavailable]") == pytest.approx(3.6e9, rel=0.15)
    assert profile.total("computes") and "not dumpable" in profile.warnings[0]


@pytest.mark.quiet
def test_python(launch):
    script = ("import threading, time; threading.Thread(target=threading.Event().wait).start();"
              "print('ready', flush=True); time.sleep(600)")
    app = launch(["/usr/bin/python3", "-c", script])
    app.wait_for_output("ready")
    profile = app.profile("/profile/wall?seconds=1&frames=native")
    assert profile.share("_PyEval_EvalFrameDefault") > 0.95 and profile.share(CUT) < 0.05
    assert profile.share("PyThread_acquire_lock_timed") == pytest.approx(0.5, abs=0.05)


@pytest.fixture
def perf_maps():
    paths = []
    yield lambda app: paths.append(Path(f"/tmp/perf-{app.pid}.map"))
    for path in paths:
        path.unlink(missing_ok=True)


def stack_with(app, word):
    """The stack of a thread that has the word in one of its frames, root first."""
    def find():
        stacks = (" > ".join(reversed(sample.stack))
                  for sample in app.profile("/profile/threads").samples
                  if sample.labels["state"] == "sleeping")
        return next((stack for stack in stacks if word in stack), None)
    return wait_until(find, f"a thread in {word}", 10)


def test_node_shows_script_and_native_frames_in_one_stack(launch, perf_maps):
    script = ("function awaitsInput() { fs.readSync(0, Buffer.alloc(1)); }"
              "fs.writeSync(1, 'ready'); awaitsInput();")
    app = launch([shutil.which("node"), "--perf-basic-prof", "--interpreted-frames-native-stack",
                  "-e", script])
    perf_maps(app)
    app.wait_for_output("ready")
    assert re.search("node::Start.*awaitsInput.*uv_fs_read", stack_with(app, "awaitsInput"))
    assert CUT not in app.profile("/profile/threads").names()


def test_java_shows_compiled_and_native_frames_in_one_stack(launch, perf_maps):
    app = launch(["java", "-XX:+PreserveFramePointer", "-XX:CompileCommand=dontinline,Nap::*",
                  "-XX:CompileThresholdScaling=0.05", program("real/Nap.java")])
    perf_maps(app)
    app.wait_for_output("ready")
    assert launch(["jcmd", app.pid, "Compiler.perfmap"], preload=False).wait() == 0
    assert re.search("JavaMain.*Nap.nap.*JVM_Sleep", stack_with(app, "Nap.nap"))
    assert re.search("thread_entry.*Interpreter.*readSingle", stack_with(app, "readSingle"))
    assert app.profile("/profile/wall?seconds=1").share(CUT) < 0.05
