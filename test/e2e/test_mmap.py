"""/profile/mmap: anonymous memory by the stack that mapped it."""

import os
import select

import pytest

from support.command import profhttp
from support.places import library
from support.pprof import Profile
from support.process import Launcher, Process
from support.programs import program
from support.waiting import wait_until
from test_checkers import SAME_ADDRESSES

MIB = 1 << 20
ROUTE = "/profile/mmap"
UNSEEN = "[unseen]"


@pytest.fixture
def app(launch: Launcher) -> Process:
    process: Process = launch([program("mapper.c")])
    return process


def after(app: Process, *commands: str) -> Profile:
    for command in commands:
        assert app.ask(command).endswith("ok")
    profile: Profile = app.profile(ROUTE).check()
    return profile


def sizes(profile: Profile, function: str) -> tuple[float, float]:
    """Mapped and resident, in MiB."""
    return (profile.total(function, "mapped_space") / MIB,
            profile.total(function, "resident_space") / MIB)


@pytest.mark.parametrize("commands, expected", [
    ("map", {"map_a": (64, 16)}),
    ("share", {"map_c": (8, 2)}),
    ("map punch", {"map_a": (44, 8)}),
    ("map overlay", {"map_a": (54, 8), "map_b": (8, 1)}),
    ("map shrink", {"map_a": (32, 16)}),
    ("map enlarge", {"map_a": (48, 8), "enlarge": (100, 8)}),
    ("push_break", {"push_break": (6, 6)}),
    ("map unmap_inline", {"map_a": (0, 0)}),
])
def test_each_stack_has_what_is_left_of_its_mappings(
        app: Process, commands: str, expected: dict[str, tuple[int, int]]) -> None:
    profile = after(app, *commands.split())
    assert {name: sizes(profile, name) for name in expected} == expected
    assert profile.default_type == "resident_space" and profile.warnings == []
    assert sizes(profile, UNSEEN)[1] < 1


def test_the_leaf_is_the_caller_and_the_stack_is_whole(app: Process) -> None:
    [stack] = [sample.stack for sample in after(app, "map").samples if "map_a" in sample.stack]
    assert stack[0] == "map_a" and "main" in stack and "[cut]" not in stack


def test_a_mapping_from_before_our_constructor_has_its_caller(app: Process) -> None:
    assert sizes(after(app), "map_early") == (3, 0)


def test_random_changes_match_a_model(app: Process) -> None:
    first, second, _ = app.ask("shuffle").split()
    profile = after(app)
    assert profile.total("map_a", "mapped_space") == int(first)
    assert profile.total("map_b", "mapped_space") == int(second)


def test_an_inline_system_call_is_shown_as_unseen(app: Process) -> None:
    assert sizes(after(app, "map_inline"), UNSEEN)[1] == pytest.approx(32, abs=3)


def test_a_stale_stack_is_not_given_to_a_later_mapping(app: Process) -> None:
    after(app, "map", "unmap_inline")
    profile = after(app, "map_inline")
    assert sizes(profile, "map_a") == (0, 0) and sizes(profile, UNSEEN)[1] >= 32


def profile_of_child(app: Process, child: int) -> Profile:
    wait_until(lambda: app.get(f"/status?pid={child}").status == 200, "the child to join")
    profile: Profile = app.profile(f"{ROUTE}?pid={child}").check()
    return profile


def test_a_child_inherits_the_stacks_and_goes_its_own_way(app: Process) -> None:
    app.ask("map")
    child = int(app.ask("split").split()[0])
    of_child = profile_of_child(app, child)
    assert (sizes(of_child, "map_a"), sizes(of_child, "map_c")) == ((32, 0), (5, 0))
    assert (sizes(after(app), "map_a"), sizes(after(app), "map_c")) == ((64, 16), (0, 0))
    merged = app.profile(f"{ROUTE}?pid=all").check()
    assert sizes(merged, "map_a") == (96, 16) and set(merged.by_label("pid")) == {app.pid, child}


def test_seconds_gives_the_change(app: Process) -> None:
    app.ask("map")

    def change_with_a_new_mapping() -> Profile | None:
        """Nothing says when the first look is over, so it maps during all of the capture."""
        pending = app.begin("GET", f"{ROUTE}?seconds=1")
        while not select.select([pending.connection.sock], [], [], 0.2)[0]:
            app.ask("share")
        change: Profile = pending.response().profile().check()
        return change if change.total("map_c") else None

    change = wait_until(change_with_a_new_mapping, "a mapping during a capture")
    assert sizes(change, "map_c")[0] % 8 == 0 and sizes(change, "map_a") == (0, 0)
    assert change.seconds >= 0.9
    assert "seconds" in app.get(f"{ROUTE}?seconds=0").error(400)


def test_threads_handlers_and_forks_at_once(app: Process) -> None:
    app.ask("map")
    app.send("storm")
    while app.stdout().count("ok") < 2:
        assert app.running() and after(app).total("map_b", "mapped_space") <= 64 * MIB
    profile = after(app)
    assert sizes(profile, "map_b") == (64, 0) and sizes(profile, "map_briefly") == (0, 0)
    of_child = profile_of_child(app, int(app.stdout().split()[1]))
    assert (sizes(of_child, "map_a"), sizes(of_child, "map_c")) == ((32, 0), (5, 0))


def test_what_the_table_cannot_hold_is_unseen(app: Process) -> None:
    before = after(app).total(kind="mapped_space")
    profile = after(app, "scatter")
    assert profile.total(kind="mapped_space") - before >= 40000 * os.sysconf("SC_PAGESIZE")
    assert any("too many mappings" in warning for warning in profile.warnings)


@pytest.mark.parametrize("file, env", [
    ("", {}), ("", {"PROFHTTP_ALLOCATOR": "keep"}), ("libjemalloc.so.2", {}),
    ("libtcmalloc_minimal.so.4", {}), ("libmimalloc.so.2", {}),
], ids=["built-in", "glibc", "jemalloc", "tcmalloc", "mimalloc"])
def test_what_the_heap_profile_holds_is_left_out(launch: Launcher, file: str,
                                                 env: dict[str, str]) -> None:
    app = launch([program("mapper.c")], {"LD_PRELOAD": f"{library()} {file}", **env})
    profile = after(app, "allocate", "map")
    assert app.profile("/profile/heap").total() > 100 * MIB
    assert sizes(profile, "map_a") == (64, 16) and profile.total() < 20 * MIB


def test_our_own_memory_is_left_out(app: Process) -> None:
    for route in "/profile/cpu?seconds=1", "/profile/heap?format=html", "/profile/threads":
        app.get(route).ok()
    # What remains is map_early's 3 MiB, the main stack, and the variables of libraries.
    assert after(app).total(kind="mapped_space") < 4 * MIB


def test_an_allocator_that_is_linked_in(launch: Launcher) -> None:
    app = launch([program("mapper.c", "-l:libjemalloc_pic.a", "-lm")])
    assert after(app, "allocate").total("fill_heap") > 100 * MIB
    assert ROUTE in app.get("/profile/heap").text
    assert any(ROUTE in note for note in app.get("/memory").json()["notes"])


def test_memory_and_the_heap_profile_point_to_it(app: Process) -> None:
    after(app, "map", "map", "map", "map")
    assert any(ROUTE in note for note in app.get("/memory").json()["notes"])
    assert any(ROUTE in warning for warning in app.profile("/profile/heap").warnings)


def test_the_command_reads_it(app: Process) -> None:
    app.ask("map")
    table = profhttp("top", app.url_of(ROUTE), "--type", "mapped_space").stdout
    assert any("map_a" in row and "64" in row for row in table.splitlines())


def test_pythons_arenas_have_python_frames(launch: Launcher) -> None:
    app = launch(["/usr/bin/python3", "-uc", """
def hoard(): return [str(number) * 8 for number in range(500_000)]
kept = hoard()
print("ready")
input()"""])
    app.wait_for_output("ready")
    assert after(app).total("hoard") > 30 * MIB


def test_the_heap_of_node(launch: Launcher) -> None:
    app = launch(["node", "-e", """
globalThis.kept = Array.from({ length: 1e6 }, (_, i) => ({ i, twice: [i, i] }));
console.log("ready");
process.stdin.resume();"""])
    app.wait_for_output("ready")
    in_v8 = after(app).total(lambda sample: any("v8::" in name for name in sample.stack))
    assert in_v8 > 50 * MIB


def test_the_heap_of_go_is_there(launch: Launcher) -> None:
    app = launch([program("hoard.go")])
    app.wait_for_output("ready")
    assert after(app).total() > 64 * MIB


def test_beside_a_sanitizer(launch: Launcher) -> None:
    app = launch([program("mapper.c", "-fsanitize=address")],
                 wrapper=SAME_ADDRESSES)
    assert sizes(after(app, "map", "punch"), "map_a")[0] == 44


@pytest.mark.parametrize("behaviour", ["observe", "storm"])
@pytest.mark.parametrize("env", [{}, {"PROFHTTP_ENABLE": "0"}], ids=["enabled", "disabled"])
def test_the_program_sees_no_difference(launch: Launcher, behaviour: str,
                                        env: dict[str, str]) -> None:
    argv = [program("mapper.c"), behaviour]
    alone, with_us = launch(argv, preload=False), launch(argv, env, server=False)
    assert (alone.wait(), with_us.wait()) == (0, 0)
    assert with_us.stdout() == alone.stdout()
