"""Every process of a tree, through one URL: pid=N and pid=all."""

import os
import shutil
import signal

import pytest

from support import formats
from support.command import profhttp
from support.places import IS_ROOT
from support.programs import program, shared_object
from support.trees import children_of, grow, members, wait_for_members
from support.waiting import wait_until

MIB = 1 << 20


@pytest.fixture
def family(launch):
    return launch([program("family.c")])


def test_descendants_are_listed_until_they_end(family):
    forked, spawned = grow(family, "fork busy"), grow(family, "spawn parent")
    (grandchild,) = wait_until(lambda: children_of(spawned), "the grandchild")
    wait_for_members(family, [family.pid, forked, spawned, grandchild])
    listed = members(family)
    assert listed[grandchild]["ppid"] == spawned and listed[forked]["ppid"] == family.pid
    assert listed[spawned]["cmdline"] == f"{program('family.c')} parent"
    assert listed[forked]["cpu_seconds"] > 0 and listed[forked]["resident_bytes"] > 0
    assert {int(target["labels"]["__param_pid"])
            for target in family.get("/targets").json()} == set(listed)
    assert len(family.stderr().splitlines()) == 1

    rows = [row.split()[:2] for row in profhttp("list", "--all").stdout.splitlines()]
    assert {int(pid) for pid, url in rows if url == family.url} == set(listed)

    os.kill(spawned, signal.SIGKILL)
    wait_for_members(family, [family.pid, forked, grandchild])
    assert f"process {spawned} " in family.get(f"/status?pid={spawned}").error(404)


@pytest.mark.quick
@pytest.mark.parametrize("how", ["fork", "spawn"])
def test_every_route_reaches_a_child(family, how):
    child = grow(family, f"{how} busy")
    at = f"pid={child}"
    assert family.get(f"/status?{at}").json()["pid"] == child
    assert family.profile(f"/profile/cpu?seconds=1&{at}").check().share("child_works") > 0.8
    assert family.profile(f"/heap?{at}").total("child_hoards") == pytest.approx(32 * MIB, rel=0.1)
    assert "play" in family.get(f"/debug/pprof/goroutine?debug=1&{at}").ok().text
    for path in ["/", "/metrics", "/memory", "/profile/peak", "/pprof/heap", "/pprof/cmdline"]:
        family.get(f"{path}?{at}").ok()

    family.get(f"/profiler/start?{at}").ok()
    assert family.get(f"/mode?{at}").json()["cpu_active"] and not family.mode()["cpu_active"]
    assert family.get(f"/profiler/stop?{at}").file_name() == "perftools.out"

    unnamed = family.get(f"/heap?symbolize=0&{at}").ok().body
    assert "child_hoards" in family.post(f"/convert?format=folded&{at}", unnamed).ok().text
    assert "seconds" in family.get(f"/profile/cpu?seconds=0&{at}").error(400)


@pytest.mark.quiet
def test_all_are_merged_and_labelled(family):
    workers = {grow(family, "fork busy"), grow(family, "spawn busy")}
    grow(family, "fork idle")
    cpu = family.profile("/profile/cpu?seconds=2&guard=0&pid=all").check()
    assert cpu.share("child_works") > 0.8 and cpu.warnings == []
    assert all(cpu.by_label("pid")[pid] > 0.3 * cpu.total() for pid in workers)
    assert cpu.by_label("process").most_common(1)[0][0] == "worker"
    assert "Processes: 4" in cpu.comments
    assert len([text for text in cpu.comments if text.startswith("Sampling time")]) == 1

    heap = family.profile("/heap?pid=all").check()
    assert heap.total("child_hoards") == pytest.approx(64 * MIB, rel=0.1)
    assert heap.warnings == [], "an idle process's empty heap says nothing about the whole"
    assert family.profile("/profile/threads?pid=all").total() == 4
    wall = formats.folded(family.get("/profile/wall?seconds=1&pid=all&format=folded").ok().text)
    assert sum(wall.values()) > 0 and any("pause" in str(stack) for stack in wall)


def test_what_holds_for_one_process_is_said_of_that_process(family):
    paused, _ = grow(family, "fork busy"), grow(family, "fork busy")
    family.get(f"/profile/cpu?seconds=1&pid={paused}").ok()
    (warning,) = family.profile("/heap?pid=all").warnings
    assert warning.startswith(f"Warning: process {paused}: sampling was paused")


def test_an_empty_tree_says_so_once(family):
    grow(family, "fork idle")
    heap = family.profile("/heap?pid=all")
    assert heap.samples or [text[:34] for text in heap.warnings] == [
        "Warning: no allocation was sampled"]


def test_a_worker_of_another_user_names_its_own_files(launch, workdir):
    """The owner opens no path on the word of a process that may have fewer rights."""
    plugin = shutil.copy(shared_object("family_plugin.c"), workdir / "libplugin.so")
    log = workdir / "opened"
    family = launch([program("family.c")], root=True, wrapper=[
        "strace", "--seccomp-bpf", "-fqqYo", log, "-e", "trace=openat", "-e", "signal=none",
        "--decode-pids=comm"])
    owner = family.status()["pid"]
    grow(family, "fork plugin")  # it joins as root, and then changes its user
    profile = family.profile("/profile/cpu?seconds=1&pid=all")
    assert profile.share("plugin_works") > 0.8 and profile.share("play") > 0.8
    openers = {line.partition("<")[0] for line in log.read_text().splitlines()
               if str(plugin) in line}
    assert openers
    assert not (IS_ROOT and openers & set(os.listdir(f"/proc/{owner}/task")))
    assert "plugin_works" not in family.profile(
        "/profile/cpu?seconds=1&pid=all&symbolize=0").names()


def test_an_idle_master_points_to_its_workers(family):
    grow(family, "fork idle")
    worker = grow(family, "fork busy")
    (warning,) = family.profile("/profile/cpu?seconds=1").warnings
    assert f"were pid={worker} (worker" in warning and "pid=all" in warning


def test_every_profile_of_an_outworked_master_points_to_its_workers(family):
    worker = grow(family, "fork busy")
    wait_until(lambda: family.profile("/profile/threads").warnings, "the worker to overtake")
    for path in "heap?", "peak?", "mmap?", "allocs?last=1m&", "cpu?last=1m&", "threads?":
        advice = [[text for text in family.profile(f"/profile/{path}{scope}").warnings
                   if f"pid={worker} (worker" in text and "pid=all" in text]
                  for scope in ("format=pprof", f"pid={family.pid}", "pid=all")]
        assert len(advice[0]) == 1 and advice[2] == [], path
        assert advice[1] == [] or path.startswith("cpu"), path


def test_the_guard_covers_the_whole_tree(family):
    child = grow(family, "fork busy")

    def suspended():
        return [family.get(f"/mode?pid={pid}").json()["memory_suspended"]
                for pid in (family.pid, child)]

    first = family.begin("GET", "/profile/cpu?seconds=60&pid=all")
    wait_until(lambda: all(suspended()), "both heaps to pause")
    for target in ["all", child, family.pid]:
        assert "already running" in family.get(f"/profile/cpu?seconds=1&pid={target}").error(409)
    assert family.profile("/debug/pprof/profile?seconds=1&pid=all").total("child_works")
    assert all(suspended())

    assert family.profile("/profile/cpu?seconds=1&pid=all&force=true").total("child_works")
    assert first.response().profile().total("child_works")
    assert not any(suspended())

    abandoned = family.begin("GET", "/profile/cpu?seconds=60&pid=all")
    wait_until(lambda: all(suspended()), "both heaps to pause")
    abandoned.disconnect()
    wait_until(lambda: not any(suspended()), "both heaps to resume", 3)


def test_a_child_that_is_being_profiled_already_is_named(family):
    child = grow(family, "fork busy")
    family.get(f"/profiler/start?pid={child}").ok()
    assert family.profile("/profile/cpu?seconds=1&pid=all").warnings == [
        f"Warning: process {child}: CPU profiling is already running"]


def test_a_child_starts_clean(launch):
    # With no history, a timer in the child could only be its parent's capture's.
    family = launch([program("family.c")], {"PROFHTTP_HISTORY": 0})
    family.get("/profiler/start").ok()
    child = grow(family, "fork busy")
    assert family.get(f"/mode?pid={child}").json() == {
        "cpu_active": False, "memory_available": True, "memory_active": True,
        "memory_suspended": False}
    assert family.get(f"/status?pid={child}").json()["captures"] == []
    assert open(f"/proc/{child}/timers").read() == ""
    assert family.profile(f"/heap?pid={child}").total("child_hoards")
    assert family.profile(f"/profile/cpu?seconds=1&pid={child}").total("child_works")


def test_a_stopped_child_costs_a_timeout_that_names_it(family):
    stopped, running = grow(family, "fork busy"), grow(family, "fork busy")
    os.kill(stopped, signal.SIGSTOP)
    alone = family.begin("GET", f"/heap?pid={stopped}")
    profile = family.profile("/profile/cpu?seconds=1&pid=all")
    assert profile.by_label("pid")[running] and stopped in members(family)
    assert profile.warnings == [f"Warning: process {stopped} timed out: it is stopped or hung"]
    assert f"process {stopped} timed out" in alone.response().error(504)

    os.kill(stopped, signal.SIGCONT)
    assert family.profile(f"/profile/cpu?seconds=1&guard=0&pid={stopped}").total("child_works")
    assert not family.get(f"/mode?pid={stopped}").json()["cpu_active"]


def test_a_child_that_is_killed_meanwhile_is_named(family):
    child = grow(family, "fork busy")
    pending = family.begin("GET", "/profile/cpu?seconds=2&pid=all")
    wait_until(lambda: family.get(f"/mode?pid={child}").json()["cpu_active"], "its capture")
    os.kill(child, signal.SIGKILL)
    (warning,) = pending.response().profile().warnings
    assert f"process {child} ended" in warning


def test_children_that_exec_and_exit_as_they_are_asked_come_to_no_harm(launch):
    script = f"read go; for i in $(seq 150); do {program('job.c')} 0.002 || exit 1; done"
    shell = launch(["bash", "-c", script])
    pending = shell.begin_capture("/profile/cpu?seconds=60&hz=1000&pid=all")
    shell.send("go")
    profile = pending.response().profile()
    assert shell.wait() == 0 and shell.stdout() == "done\n" * 150
    assert profile.by_label("process")["job"]
    assert [text for text in profile.warnings if "[lost]" not in text] == []


def test_children_can_be_left_alone(launch):
    family = launch([program("family.c")], env={"PROFHTTP_CHILDREN": "0"})
    children = [int(family.ask(f"{how} busy")) for how in ["fork", "spawn"]]
    assert "Processes: 1" in family.profile("/profile/cpu?seconds=1&pid=all").comments
    assert set(members(family)) == {family.pid}
    assert [len(os.listdir(f"/proc/{pid}/task")) for pid in children] == [1, 1]
    assert len(family.stderr().splitlines()) == 1
