"""/profile/peak: what the heap held at its worst."""

import re
import time

import pytest

from support.programs import program

MIB = 1 << 20


@pytest.fixture(params=[[], ["-ljemalloc"]], ids=["built-in", "shared-jemalloc"])
def app(launch, request):
    return launch([program("resident.c", *request.param)])


def peak_of(app):
    """The profile, with the size and the Unix time that it states."""
    profile = app.profile("/profile/peak").check()
    said = "\n".join(profile.comments)
    return (profile, float(re.search(r"Peak size: (\S+) MB", said)[1]) * 1e6,
            int(re.search(r"Unix time (\d+)", said)[1]))


@pytest.mark.quiet  # the peak must be noticed within the half second that it lasts
@pytest.mark.parametrize("command, function", [
    ("spike", "spike"), ("threads", "spike"), ("block", "block")])
def test_a_spike_that_is_long_gone(app, command, function):
    app.ask("live 40")
    start = time.time()
    app.ask(f"{command} 500")
    end = time.time()
    app.ask("freed 100")
    assert app.profile("/heap").total() < 80 * MIB

    profile, size, when = peak_of(app)
    assert profile.total(function) == pytest.approx(500 * MIB, rel=0.2)
    assert profile.total("live") == pytest.approx(40 * MIB, rel=0.6)
    assert size == pytest.approx(540 * MIB, rel=0.2) and int(start) <= when <= end


@pytest.mark.quiet
def test_only_a_higher_peak_replaces_it(app):
    app.ask("spike 100")
    app.ask("block 60")
    assert not peak_of(app)[0].total("block")
    app.ask("block 200")
    profile = peak_of(app)[0]
    assert profile.total("block") and not profile.total("spike")
    app.ask("live 300")
    assert peak_of(app)[0].share("live") > 0.95, "the peak is now"


@pytest.mark.quiet
def test_deactivating_forgets_it(app):
    app.ask("block 100")
    app.set_heap_active(False).ok()
    app.get("/profile/peak").error(403)
    app.set_heap_active(True).ok()
    app.ask("spike 50")
    profile = peak_of(app)[0]
    # After a late start, whatever the samples fall short by, even by chance, is [unsampled].
    assert profile.total("spike") > 0.9 * (profile.total() - profile.total("[unsampled]")) > 0
    assert not profile.total("block")


@pytest.mark.parametrize("function", ["late", "late_aligned"])
@pytest.mark.quiet
def test_a_block_that_arrives_long_after_its_sample(launch, function):
    app = launch([program("ill_timed.c", "-rdynamic", "-ljemalloc")])
    app.ask(function)
    assert peak_of(app)[0].total(function) == pytest.approx(500 * MIB, rel=0.2)


@pytest.mark.quiet
def test_a_dump_that_comes_too_late_is_not_kept(launch):
    # The program can tell only when a dump of jemalloc's profiler begins.
    app = launch([program("ill_timed.c", "-rdynamic")], {"MALLOC_CONF": "prof:true"})
    app.ask("prompt")
    app.ask("fleeting")
    time.sleep(0.3)  # nothing shows when the dump is over
    profile, size, _ = peak_of(app)
    assert size == pytest.approx(100 * MIB, rel=0.2)
    assert profile.total("prompt") == pytest.approx(size, rel=0.2)
    app.ask("larger")
    assert peak_of(app)[0].share("larger") > 0.9


@pytest.mark.quiet
def test_a_heap_that_shrinks_during_the_request_is_not_the_peak(launch):
    app = launch([program("ill_timed.c", "-rdynamic")], {"MALLOC_CONF": "prof:true"})
    app.ask("prompt")
    app.ask("barely_larger")
    profile, size, _ = peak_of(app)
    assert profile.total("prompt") == pytest.approx(size, rel=0.2)


def test_steady_growth_makes_few_dumps(launch, workdir):
    app = launch([program("resident.c")], {"MALLOC_CONF": "prof:true"}, wrapper=[
        "strace", "--seccomp-bpf", "-fo", workdir / "calls", "-e", "trace=memfd_create"])
    app.ask("grow 500")
    assert app.wait() == 0
    # One for each tenth of growth, at most.
    assert 5 < (workdir / "calls").read_text().count("profhttp-heap") < 45


@pytest.mark.quiet
def test_memory_that_another_thread_frees_wakes_us_seldom(app):
    app.ask("live 50")
    before = app.own_wakeups()
    app.ask("relay 1")
    assert app.own_wakeups() - before < 120


@pytest.mark.quiet
def test_an_idle_program_wakes_nobody(app):
    app.ask("live 50")
    time.sleep(3)  # the history notes two more points after the program's last work
    before = app.own_wakeups()
    time.sleep(1)
    assert app.own_wakeups() == before > 0
