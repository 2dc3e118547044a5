"""What a thread dump says of locks, also in a daemon that has dropped root."""

import re

import pytest

from support.control_page import capture, viewed_table
from support.places import IS_ROOT, USER
from support.programs import program
from support.tools import free_port
from support.waiting import wait_until


def dump_of(app, waiter_count):
    """The dump once so many threads wait for locks, and their labels by thread."""
    def waiters(profile):
        return {sample.labels["thread"]: sample.labels for sample in profile.samples
                if "lock" in sample.labels}

    app.wait_for_output("ready")
    wait_until(lambda: len(waiters(app.profile("/profile/threads"))) >= waiter_count, "the waits")
    profile = app.profile("/profile/threads").check()
    return profile, waiters(profile)


def stuck(launch, behaviour):
    return launch([program("locks/stuck.c"), behaviour])


def waits_of(waiters, app):
    """For each waiter: its lock, the name of the holder, and whether it is deadlocked."""
    names = app.threads()
    return {name: (labels["lock"], names.get(int(labels.get("lock_holder", 0))),
                   "deadlock" in labels) for name, labels in waiters.items()}


@pytest.mark.quick
@pytest.mark.parametrize("behaviour", ["cycle", "robust_cycle"])
def test_a_cycle_is_told_from_its_bystanders_and_from_idle_threads(launch, behaviour):
    app = stuck(launch, behaviour)
    profile, waiters = dump_of(app, 4)
    assert waits_of(waiters, app) == {
        "left": ("second_lock", "right", True), "right": ("first_lock", "left", True),
        "bystander": ("first_lock", "left", False), "timed": ("first_lock", "left", False)}
    [warning] = profile.warnings
    assert ["Warning: deadlock: " + text for text in app.get("/deadlocks").json()] == [warning]
    assert re.search(r"deadlock: thread \d+ \(left\) waits for lock second_lock, held by thread "
                     r"\d+ \(right\); thread \d+ \(right\) waits for lock first_lock", warning)


@pytest.mark.parametrize("query",
                         ["debug=1", "debug=2", "debug=1&pid=all", "debug=1&threads=merge"])
def test_the_text_begins_with_the_deadlock(launch, query):
    app = stuck(launch, "cycle")
    dump_of(app, 4)
    groups = app.get(f"/debug/pprof/goroutine?{query}").ok().text.split("\n\n")
    members = {re.search(r"# DEADLOCK: thread \d+ \((\w+)\)", group)[1]: group
               for group in groups[:2]}
    assert members.keys() == {"left", "right"}
    assert all(f"\t{name}\t" in group for name, group in members.items())
    rest = "".join(groups[2:])
    assert "DEADLOCK" not in rest and "waits, with a time limit, for lock first_lock" in rest


def test_a_cycle_through_an_rwlock(launch):
    app = stuck(launch, "rwlock_cycle")
    assert waits_of(dump_of(app, 3)[1], app) == {
        "writer": ("first_lock", "reader", True), "reader": ("table_lock", "writer", True),
        "late_writer": ("table_lock", "writer", False)}


@pytest.mark.parametrize("behaviour, words, is_deadlock", [
    ("itself", r"\(twice\) waits for lock first_lock, held by thread \d+ \(twice\)", True),
    ("ended_owner", r"waits for lock first_lock, held by thread \d+, which has ended\n", True),
    ("held_by_reader", "waits for lock table_lock, whose holder is not known", False),
    ("other_process", r"lock 0x\w+, held by thread \d+, which is in another process", False),
    ("busy", r"waits for lock first_lock, held by thread \d+ \(busy_holder\)", False),
])
def test_each_kind_of_holder_is_put_in_words(launch, behaviour, words, is_deadlock):
    app = stuck(launch, behaviour)
    profile, _ = dump_of(app, 1)
    text = app.get("/profile/threads?debug=2").ok().text
    assert re.search(words, text)
    assert ("DEADLOCK" in text) == bool(profile.warnings) == is_deadlock


def test_a_lock_profile_names_its_locks_above_the_table(launch):
    app = stuck(launch, "cycle")
    dump_of(app, 4)
    header = app.get("/profile/locks?seconds=1&format=top").ok().text.split("\n\n")[0]
    assert re.search(r"^Locks: \w+_lock \(\d+%\), \w+_lock \(\d+%\)$", header, re.MULTILINE)


def test_a_workers_deadlock_is_found_through_its_wrapper(launch):
    shell = launch(["sh", "-c", '"$0" cycle; exit', program("locks/stuck.c")])
    [sentence] = wait_until(lambda: shell.get("/deadlocks?pid=all").json(), "the deadlock")
    assert re.match(r"process \d+: deadlock: thread .*second_lock", sentence)
    assert shell.get("/deadlocks").json() == []


def test_the_control_page_shows_a_deadlock_and_who_holds_the_locks(launch, browser):
    app = stuck(launch, "cycle")
    dump_of(app, 4)
    browser.visit(app.url)
    browser.wait_for_text("#deadlocks", "(left) waits for lock second_lock")
    assert "DEADLOCK" in app.get(browser.find("#deadlocks a").get_attribute("href")
                                 .replace(app.url, "/")).ok().text
    capture(browser, "locks", 1)
    assert "left" in viewed_table(browser)


needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can drop root")


@needs_root
def test_the_warning_in_a_daemon_that_dropped_root_names_the_setting(launch):
    app = launch([program("locks/stuck.c"), "cycle", USER.pw_uid], root=True)
    app.wait_for_output("ready")
    for path in "/profile/threads", "/profile/wall?seconds=1", "/profile/locks?seconds=1":
        assert any("PROFHTTP_DUMPABLE=1" in warning for warning in app.profile(path).warnings), path
    for path in "/deadlocks", "/deadlocks?pid=all":
        assert "PROFHTTP_DUMPABLE=1" in app.get(path).error(400)


@needs_root
def test_the_setting_shows_a_deadlock_in_such_a_daemon(launch):
    app = launch([program("locks/stuck.c"), "cycle", USER.pw_uid], {"PROFHTTP_DUMPABLE": 1},
                 root=True)
    assert "deadlock" in dump_of(app, 4)[1]["left"]


@needs_root
def test_the_setting_shows_where_memcached_waits(launch):
    app = launch(["memcached", "-u", USER.pw_name, "-l", "127.0.0.1", "-p", free_port()],
                 {"PROFHTTP_DUMPABLE": 1}, root=True)
    wait_until(lambda: len(app.threads()) > 8, "workers")
    assert f"Uid:\t{USER.pw_uid}" in app.proc("status").read_text()
    profile = app.profile("/profile/wall?seconds=1")
    assert "[unavailable]" not in profile.names() and profile.total("event_base_loop")


def test_the_setting_leaves_a_program_undumpable_that_asked_to_be(launch):
    app = launch([program("locks/stuck.c"), "undumpable"], {"PROFHTTP_DUMPABLE": 1})
    app.wait_for_output("ready")
    assert "dumpable 0" in app.stdout()
