"""CPU profiles of programs whose true profile is known."""

import re

import pytest

from support.programs import program
from support.tools import run

pytestmark = pytest.mark.quiet


def burning(launch, behaviour, *flags):
    app = launch([program("burn.c", *flags), behaviour])
    app.wait_for_output("ready")
    return app


def measure(app, query):
    """A profile, and the CPU time that the program's main thread used during it."""
    def main_thread_seconds():
        return int(app.proc("schedstat").read_text().split()[0]) / 1e9

    before = main_thread_seconds()
    # Without names, so that the answer follows the capture at once.
    unnamed = app.get(f"/profile/cpu?symbolize=0&{query}").ok()
    used = main_thread_seconds() - before
    return app.post("/convert", unnamed.body).profile(), used


@pytest.mark.parametrize("hz, seconds", [(99, 15), (999, 8)])
def test_shares_and_total(launch, hz, seconds):
    profile, used = measure(burning(launch, "shares"), f"hz={hz}&seconds={seconds}")
    for function, share in ("burn_sixty", 0.6), ("burn_thirty", 0.3), ("burn_ten", 0.1):
        assert profile.share(function) == pytest.approx(share, abs=0.03)
    assert profile.total() / 1e9 == pytest.approx(used, rel=0.05)
    assert profile.share("_start") > 0.99 and profile.warnings == []


@pytest.mark.parametrize("behaviour", ["between-ticks", "across-ticks"])
def test_work_that_keeps_step_with_the_tick_is_never_wrong_in_silence(launch, behaviour):
    app = burning(launch, behaviour)
    (hz,) = re.findall(r"keep step .*; try hz=(\d+)",
                       "\n".join(app.profile("/profile/cpu?seconds=2").warnings))
    finer = app.profile(f"/profile/cpu?seconds=2&hz={hz}")
    # Without perf events, the warning stays and has no advice.
    if finer.warnings:
        assert finer.warnings[-1].endswith("on which samples are taken")
    else:
        assert finer.share("paced_first") > 0.15 and finer.share("paced_second") > 0.15, finer


def test_the_highest_rate_keeps_the_total_right_and_says_what_it_reached(launch):
    profile, used = measure(burning(launch, "shares"), "hz=1000000&seconds=3")
    assert profile.total() / 1e9 == pytest.approx(used, rel=0.1)
    assert profile.share("burn_sixty") == pytest.approx(0.6, abs=0.08)
    assert any(text.startswith("Rate reached") for text in profile.comments)


def test_time_in_the_kernel_counts(launch):
    profile, used = measure(burning(launch, "in-kernel"), "hz=999&seconds=2")
    assert profile.total("in_kernel") / 1e9 == pytest.approx(used, rel=0.1)


@pytest.mark.parametrize("hz", [99, 999])
def test_threads_that_live_two_milliseconds_get_their_share(launch, hz):
    profile = burning(launch, "short-threads").profile(f"/profile/cpu?seconds=8&hz={hz}")
    assert profile.share("burn_in_thread") == pytest.approx(0.5, abs=0.1)


def test_threads_born_with_every_signal_blocked_get_their_share(launch):
    profile = burning(launch, "blocked-from-birth").profile("/profile/cpu?seconds=4&hz=250")
    assert profile.share("burn_in_thread") == pytest.approx(0.5, abs=0.07)
    assert profile.share("burn_in_main") == pytest.approx(0.5, abs=0.07)


def test_each_thread_is_labelled_and_weighed_as_the_kernel_does(launch):
    app = burning(launch, "two-threads")

    def thread_nanoseconds():
        return {tid: int(app.proc(f"task/{tid}/schedstat").read_text().split()[0])
                for tid in app.threads().keys() - app.own_threads().keys()}

    before = thread_nanoseconds()
    profile = app.profile("/profile/cpu?seconds=3&symbolize=0")
    after = thread_nanoseconds()
    workers = {tid: name for tid, name in app.threads().items() if name in ("open", "blocking")}
    assert len(workers) == 2
    for tid, name in workers.items():
        weight = profile.total(lambda s: (int(s.labels["tid"]), s.labels["thread"]) == (tid, name))
        assert weight == pytest.approx(after[tid] - before.get(tid, 0), rel=0.1)


def test_a_deep_stack_is_whole_and_a_deeper_one_is_marked(launch):
    profile = burning(launch, "deep").profile("/profile/cpu?seconds=2&hz=250")
    whole = profile.share(lambda s: s.stack.count("descend") == 480 and s.stack[-1] == "_start")
    marked = profile.share(lambda s: "[deep]" in s.stack and s.stack[-1] == "_start")
    assert whole == pytest.approx(0.5, abs=0.1)
    assert whole + marked > 0.97
    assert max(len(sample.locations) for sample in profile.samples) <= 512


@pytest.mark.parametrize("behaviour, inner, outer", [
    ("in-signal-handler", "burn_in_handler", "in_signal_handler"),
    ("read-clock", "read_clock", "main"),
])
def test_stacks_pass_through_signal_frames_the_plt_and_the_vdso(launch, behaviour, inner, outer):
    profile = burning(launch, behaviour).profile("/profile/cpu?seconds=2&hz=999")
    assert profile.share(lambda s: {inner, outer, "_start"} <= set(s.stack)) > 0.98


def test_code_without_unwind_data_is_walked_by_its_frame_pointers(launch):
    app = burning(launch, "shares", "-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer")
    profile = app.profile("/profile/cpu?seconds=2&hz=250")
    assert profile.share(lambda s: {"burn_sixty", "shares", "main"} <= set(s.stack)) > 0.45


def test_addresses_are_in_calls_but_the_interrupted_one_is_exact(launch):
    app = burning(launch, "shares", "-no-pie")
    profile = app.profile("/profile/cpu?seconds=1&hz=999&symbolize=0")
    listing = run(["objdump", "--disassemble", "--no-show-raw-insn", app.argv[0]]).stdout
    instructions = [(int(address, 16), name) for address, name
                    in re.findall(r"^ +([0-9a-f]+):\t(\S+)", listing, re.MULTILINE)]
    starts = {address for address, _ in instructions}
    in_calls = {address for (start, name), (end, _) in zip(instructions, instructions[1:])
                if name in ("call", "bl", "blr") for address in range(start, end)}
    executable = profile.mappings[0]
    leaves = {s.locations[0].address for s in profile.samples
              if s.locations[0].mapping is executable}
    callers = {place.address for s in profile.samples for place in s.locations[1:]
               if place.mapping is executable}
    assert leaves and leaves <= starts
    assert callers and callers <= in_calls
