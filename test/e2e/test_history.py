"""The history: what happened before anybody asked."""

import time
from datetime import datetime, timedelta, timezone
from urllib.parse import quote

import pytest
from pytest import approx

from support import formats
from support.programs import program, shared_object
from support.tools import go_pprof
from support.waiting import wait_for_rest, wait_until

MIB = 1 << 20
# Two periods of the default rate, and one tick, in seconds.
SLACK = 0.11


@pytest.fixture
def start(launch):
    return lambda **env: launch([program("spikes.c")], env)


@pytest.fixture
def app(start):
    return start()


def seconds(profile, where=None):
    return profile.total(where) / 1e9


def during(app, command):
    """Runs the command, and returns when it began and ended."""
    began = time.time()
    app.ask(command)
    return began, time.time()


@pytest.mark.quick
def test_a_spike_is_found_afterwards_by_its_time(app):
    first, second = during(app, "first 0.8"), during(app, "second 0.4")
    everything = app.profile("/profile/cpu?last=2m").check()
    assert seconds(everything, "spike_first") == approx(0.8, abs=SLACK)
    assert seconds(everything, "spike_second") == approx(0.4, abs=SLACK)
    assert everything.warnings == [] and everything.share("main") > 0.9
    assert any(comment.startswith("From the history: 20") for comment in everything.comments)

    for (began, ended), there, other in [(first, "spike_first", "spike_second"),
                                         (second, "spike_second", "spike_first")]:
        part = app.profile(f"/profile/cpu?from={began}&to={ended}")
        assert part.total(there) == everything.total(there) and other not in part.names()
        assert part.time_nanos / 1e9 == approx(began, abs=0.01)
        times = [at / 1e9 for sample in part.samples for at, _ in sample.moments]
        assert times and began - 0.01 <= min(times) and max(times) <= ended + 0.01
        assert part.total() == sum(ns for sample in part.samples for _, ns in sample.moments)


def test_times_may_be_written_in_rfc_3339_in_any_zone(app):
    began, ended = during(app, "first 0.3")
    app.ask("second 0.3")
    for hours in 0, 5.5, -8:
        zone = timezone(timedelta(hours=hours))
        since, until = (datetime.fromtimestamp(at, zone).isoformat().replace("+00:00", "Z")
                        for at in (began, ended))
        # A + that is not escaped reaches the server as a space.
        names = app.profile(f"/profile/cpu?from={quote(since)}&to={until}").names()
        assert "spike_first" in names and "spike_second" not in names


@pytest.mark.quick
def test_it_is_no_capture(app):
    app.ask("first 0.3")
    guarded = app.begin_capture("/profile/cpu?seconds=60&hz=250")
    app.ask("second 0.6")
    profile = app.profile("/profile/cpu?last=2m")
    assert seconds(profile, "spike_second") == approx(0.6, abs=SLACK)
    assert profile.period == 10**9 // 19 and len(app.captures()) == 1
    guarded.disconnect()
    wait_until(lambda: not app.captures(), "the capture to end")

    app.ask("first 0.3")
    assert seconds(app.profile("/profile/cpu?last=2m"), "spike_first") == approx(0.6, abs=2 * SLACK)
    assert formats.metrics(app.get("/metrics").ok().text)["profhttp_captures_total"] == 1
    assert not app.mode()["memory_suspended"]


def test_every_format_and_go_can_read_it(app):
    app.ask("first 0.3")
    app.ask("keep 16")
    for name in "svg", "html", "folded", "mzfg", "top":
        assert "spike_first" in app.get(f"/profile/cpu?last=2m&format={name}").ok().text
        assert "spike_keep" in app.get(f"/profile/allocs?last=2m&format={name}").ok().text
    for path, kind in ("cpu?format=legacy", None), ("allocs?format=jemalloc", "alloc_space"):
        saved = app.get(f"/profile/{path}&last=2m").ok().body
        assert app.post("/convert", saved).profile().share("main", kind) > 0.8
    assert "spike_first" in go_pprof("-top", app.url_of("/profile/cpu?last=2m")).stdout


def test_only_those_who_ask_get_the_times_of_a_capture(launch):
    app = launch([program("burn.c"), "shares"])
    for query, has_times in [("seconds=1", False), ("seconds=1&times=1", True),
                             ("last=1m", True), ("last=1m&times=0", False)]:
        profile = app.profile(f"/debug/pprof/profile?{query}&strip=burn_ten")
        stacks = [sample for sample in profile.samples if "main" in sample.stack]
        assert stacks and all(bool(sample.moments) == has_times for sample in stacks), query


def test_threads_keep_their_names_and_labels_after_they_end(app):
    app.ask("labelled 0.4")
    profile = app.profile("/profile/cpu?last=2m")
    assert profile.by_label("thread")["checkout"] / 1e9 == approx(0.4, abs=SLACK)
    assert profile.by_label("customer")["<large>"] == profile.total("spike_first")
    assert set(app.profile("/profile/cpu?last=2m&threads=merge").by_label("tid")) == {None}


def test_threads_far_shorter_than_a_period_get_their_share(start):
    app = start(PROFHTTP_HISTORY_HZ=99)
    app.ask("brief 1000")
    # About 200 samples, each by chance.
    assert seconds(app.profile("/profile/cpu?last=5m")) == approx(app.cpu_seconds(), rel=0.35)


def test_allocations_are_thinned_but_keep_their_totals(app):
    kept = during(app, "keep 128")
    app.ask("churn 20000")
    profile = app.profile("/profile/allocs?last=5m")
    assert profile.default_type == "alloc_space"
    assert profile.total("spike_keep") == approx(128 * MIB, rel=0.4)
    assert profile.total("spike_churn") == approx(20000 * MIB, rel=0.3)
    assert profile.total("spike_churn", "alloc_objects") == approx(20000 * 1024, rel=0.3)
    assert "spike_churn" not in app.profile("/profile/allocs?from={}&to={}".format(*kept)).names()


def test_a_pause_by_the_guard_is_told_only_near_it(app):
    app.ask("keep 8")
    app.profile("/profile/cpu?seconds=1")
    assert "paused" in " ".join(app.profile("/profile/allocs?last=1m").warnings)
    app.ask("first 2")
    began, _ = during(app, "keep 8")
    assert app.profile(f"/profile/allocs?from={began}").warnings == []


@pytest.mark.quick
def test_the_series_show_when_cpu_and_memory_were_used(app):
    app.ask("first 1")
    app.ask("keep 96")
    wait_until(lambda: len(app.get("/history").json()["time"]) >= 3, "points")
    series = app.get("/history").json()
    times = [series["from"], *series["time"]]
    assert times == sorted(times) and times[-1] == approx(time.time(), abs=5)
    spans = [later - earlier for earlier, later in zip(times, times[1:])]
    used = sum(span * cores for span, cores in zip(spans, series["cpu_cores"], strict=True))
    assert 0.95 < used <= app.cpu_seconds() + 0.1
    assert series["heap_bytes"][-1] == approx(96 * MIB, rel=0.05)
    assert series["resident_bytes"][-1] > 96 * MIB
    assert series["window_seconds"] == 900 and series["profiles"]["cpu"]["unavailable"] is None
    assert "PROFHTTP_HISTORY_WALL" in series["profiles"]["wall"]["unavailable"]


def test_blocked_threads_are_noted_on_request(start):
    app = start(PROFHTTP_HISTORY_WALL=1)
    app.ask("first 0.1")
    time.sleep(2)
    began = time.time()
    time.sleep(4)
    profile = app.profile(f"/profile/wall?from={began}")
    assert profile.by_label("syscall")["read"] / 1e9 == approx(profile.seconds, abs=1.1)
    assert profile.share("main") == 1 and app.captures() == []


def test_a_child_starts_its_own_and_the_tree_is_merged(app):
    app.ask("first 0.4")
    child = int(app.ask("fork 0.4"))
    wait_until(lambda: len(app.get("/processes").json()) == 2, "the child to join")
    own = app.profile(f"/profile/cpu?last=2m&pid={child}")
    assert "spike_second" in own.names() and "spike_first" not in own.names()

    merged = app.profile("/profile/cpu?last=2m&pid=all")
    for pid in app.pid, child:
        assert merged.by_label("pid")[pid] / 1e9 == approx(0.4, abs=SLACK)
    assert all(sample.moments for sample in merged.samples)
    assert sum(comment.startswith("From the history") for comment in merged.comments) == 1


def test_it_survives_giving_up_root(launch):
    app = launch([program("spikes.c")], root=True)
    for command in "first 0.4", "nobody", "second 0.4":
        app.ask(command)
    profile = app.profile("/profile/cpu?last=2m")
    for name in "spike_first", "spike_second":
        assert seconds(profile, name) == approx(0.4, abs=SLACK)


def test_a_sample_keeps_the_name_of_a_library_that_has_gone(app):
    plugins = {name: shared_object("spike_plugin.c", f"-DNAME={name}") for name in ("one", "two")}
    spans = {name: during(app, f"plugin {path} {name}") for name, path in plugins.items()}
    for name, span in spans.items():
        profile = app.profile("/profile/cpu?from={}&to={}".format(*span))
        assert profile.names() & set(plugins) == {name}


def test_the_window_ends_and_says_so(start):
    app = start(PROFHTTP_HISTORY="2s")
    began, ended = during(app, "first 0.3")
    time.sleep(2.1)
    profile = app.profile("/profile/cpu?last=1m")
    assert "spike_first" not in profile.names() and profile.seconds == approx(2, abs=0.1)
    assert "keeps 2 s (PROFHTTP_HISTORY)" in profile.warnings[0]
    for outside in f"from={began}&to={ended}", f"from={time.time() + 100}":
        assert "it holds 20" in app.get(f"/profile/cpu?{outside}").error(400)


def test_when_it_is_full_the_window_gets_shorter_and_says_so(start):
    """Each of these stacks takes over 4 KiB. A capture makes the samples come faster."""
    app = start(PROFHTTP_HISTORY_HZ=1000)
    app.ask("first 0.1")
    app.ask("keep 8")
    capture = app.begin_capture("/profile/cpu?seconds=170&hz=1000&guard=0&symbolize=0")
    for _ in range(30):
        app.ask("scatter 1")
        if app.get("/history").json()["profiles"]["cpu"]["shortened"]:
            break
    capture.disconnect()
    app.ask("second 0.1")
    table = app.get("/profile/cpu?last=10m&format=top&strip=descend").ok().text
    assert "the history is full" in table
    assert "spike_second" in table and "spike_first" not in table
    assert "spike_keep" in app.profile("/profile/allocs?last=10m").names()

    segments = [block for block in app.proc("smaps").read_text().split("\nSize:")[1:]
                if " wf" in block.partition("VmFlags:")[2].splitlines()[0]]
    assert 8 * 1024 < sum(int(block.split()[0]) for block in segments) <= 14 * 1024


def test_a_child_that_we_did_not_see_leaves_its_parent_at_rest(app):
    """It has a copy of the parent's state, so it sends its wake-up to the parent's thread."""
    wait_for_rest(app)
    app.ask("unseen 64")
    wait_for_rest(app)


def test_an_idle_process_is_never_woken(app):
    app.ask("first 0.3")
    app.ask("keep 4")
    wait_for_rest(app)
    assert len(app.own_threads()) == 1
    assert "libprofhttp-core" not in app.proc("maps").read_text()


@pytest.mark.parametrize("env, path, words", [
    ({"PROFHTTP_HISTORY": 0}, "/profile/cpu?last=1m", "PROFHTTP_HISTORY=0"),
    ({"PROFHTTP_HISTORY": 0}, "/history", "PROFHTTP_HISTORY=0"),
    ({"LIBPROCESS_ENABLE_PROFILER": 0}, "/profile/cpu?last=1m", "LIBPROCESS_ENABLE_PROFILER=0"),
    ({"LIBPROCESS_ENABLE_PROFILER": 0, "PROFHTTP_HISTORY_WALL": 1}, "/profile/wall?last=1m",
     "LIBPROCESS_ENABLE_PROFILER=0"),
])
def test_switched_off_it_says_why_and_arms_no_timer(start, env, path, words):
    app = start(**env)
    app.ask("keep 16")
    assert words in app.get(path).error(400)
    assert app.proc("timers").read_text() == ""
    if "LIBPROCESS_ENABLE_PROFILER" in env:
        assert "spike_keep" in app.profile("/profile/allocs?last=1m").names()


def test_with_no_way_to_read_it_there_is_none(launch):
    app = launch([program("spikes.c")], {"PROFHTTP_PORT": "off"}, server=False)
    app.ask("first 0.1")
    assert app.proc("timers").read_text() == ""


@pytest.mark.parametrize("env, is_on", [({}, False), ({"PROFHTTP_HISTORY": "15m"}, True)])
def test_on_an_old_kernel_it_must_be_asked_for(launch, env, is_on):
    app = launch([program("spikes.c")], env, wrapper=["setarch", "--uname-2.6"])
    status = app.status()
    assert status["history_seconds"] == (900 if is_on else 0)
    assert is_on or "before Linux 5." in status["history_unavailable"]


@pytest.mark.quick
def test_a_bad_range_is_refused_with_its_cause(app):
    for query, words in [("last=soon", "last takes a duration"), ("last=0", "last takes"),
                         ("last=-5", "last takes"), ("last=9999999999999h", "last takes"),
                         ("from=yesterday", "from takes Unix seconds"),
                         ("from=1&to=2030-02-30T00:00:00Z", "to takes"),
                         ("from=2030-01-01T00:00:00", "with its zone"),
                         ("from=9&to=8", "earlier than"), ("to=5", "needs from"),
                         ("last=1m&from=5", "not both"), ("last=1m&seconds=1", "one or the other")]:
        assert words in app.get(f"/profile/cpu?{query}").error(400), query
    assert "PROFHTTP_HISTORY_WALL=1" in app.get("/profile/wall?last=1m").error(400)
    assert "as it is now" in " ".join(app.profile("/profile/heap?last=1m").warnings)


def test_it_says_how_much_the_children_that_ended_had_used(launch):
    child = "python3 -c 'import time\nwhile time.process_time() < 0.6: pass'"
    app = launch(["bash", "-c", f"read; {child}; echo ended; read"])
    assert not any("children" in text for text in app.profile("/profile/cpu?last=1m").warnings)
    app.ask("")
    [warning] = [text for text in app.profile("/profile/cpu?last=5m&pid=all").warnings
                 if "children that ended" in text]
    assert 0.6 <= float(warning.partition("had used ")[2].split()[0]) < 1
