"""Large blocks cost what they cost under glibc, and are in every account of the heap."""

import json

import pytest

from support import formats
from support.programs import program
from support.waiting import wait_until

MIB = 1 << 20
STATES = {"idle": {}, "recording": {"PROFHTTP_OUTPUT": "%p.pb.gz"}}
LIMITED = ["sh", "-c", 'ulimit -v 150000 && exec "$@"', "sh"]
# Wherever its pages straddle a multiple of 1 GiB, jemalloc maps 6 MiB more for its index.
AT_FIXED_ADDRESSES = ["setarch", "--addr-no-randomize"]

in_each_state = pytest.mark.parametrize("env", STATES.values(), ids=STATES)


def output_of(launch, argv, env=None, **how):
    app = launch(argv, env, server=False, **how)
    assert app.wait() == 0, app.stdout() + app.stderr()
    return app.stdout().splitlines()


@in_each_state
@pytest.mark.parametrize("case", ["steps", "small-steps", "regrowing", "doubling", "shrinking",
                                  "untouched", "loop", "many"])
def test_memory_and_page_faults_are_near_glibcs(launch, case, env):
    argv = [program("large_blocks.c"), case]
    alone = json.loads(output_of(launch, argv, preload=False, wrapper=AT_FIXED_ADDRESSES)[-1])
    ours = json.loads(output_of(launch, argv, env, wrapper=AT_FIXED_ADDRESSES)[-1])
    # In KiB: our threads' arena and tables, which are mapped once the program has begun.
    allowance = 24_000 if env else 16_000
    assert ours["peak_resident"] <= 1.15 * alone["peak_resident"] + allowance / 2
    for name in "peak_mapped", "resident", "mapped":
        assert ours[name] <= max(1.15 * alone[name], alone[name] + allowance), (name, ours, alone)
    assert ours["faults"] <= 1.5 * alone["faults"] + 5000


@in_each_state
def test_a_bytesio_fits_the_limit_that_it_fits_alone(launch, env):
    script = "import io\nb = io.BytesIO()\nfor _ in range(200): b.write(bytes(1_000_000))"
    limit = ["sh", "-c", 'ulimit -v 290000 && exec "$@"', "sh"]
    for preload in False, True:
        output_of(launch, ["/usr/bin/python3", "-c", script], env, preload=preload, wrapper=limit)


@in_each_state
@pytest.mark.parametrize("case", ["steps", "many", "small-then-large", "with-threads"])
def test_what_fits_a_limit_on_address_space_still_does(launch, case, env):
    for preload in False, True:
        output_of(launch, [program("large_blocks.c"), case], env, preload=preload, wrapper=LIMITED)


@pytest.mark.parametrize("heap", [1, 0])
def test_requests_are_answered_under_a_limit_on_address_space(launch, heap):
    app = launch([program("spikes.c")], {"PROFHTTP_HEAP": heap}, wrapper=LIMITED)
    app.ask("keep 32")
    app.ask("first 0.3")
    capture = app.begin_capture("/profile/wall?seconds=60")
    assert "spike_first" in app.profile("/profile/cpu?last=5m").names()
    assert "main" in app.profile("/profile/threads").names()
    assert app.get("/metrics").ok() and app.get("/memory").ok()
    if heap:
        assert "spike_keep" in app.profile("/heap").names()
    capture.disconnect()
    # The program still has room.
    assert app.ask("keep 32") == "done"


@in_each_state
@pytest.mark.parametrize("case", ["impossible", "split", "shuffled"])
def test_requests_end_as_they_do_under_glibc(launch, case, env):
    argv = [program("large_blocks.c"), case]
    assert output_of(launch, argv, env)[:-1] == output_of(launch, argv, preload=False)[:-1]


def test_a_grown_block_is_in_every_account_and_in_a_child(launch):
    app = launch([program("large_blocks.c", "-fno-inline"), "held"])
    app.wait_for_output("grown")
    assert app.profile("/heap").total("grow") == pytest.approx(50 * MIB, rel=0.1)
    every_size = sum(range(1, 51)) * MIB
    assert app.profile("/profile/allocs").total("grow") == pytest.approx(every_size, rel=0.02)
    assert app.get("/memory").json()["parts"]["live"] == pytest.approx(50 * MIB, rel=0.05)
    metrics = formats.metrics(app.get("/metrics").text)
    assert metrics["jemalloc_allocated"] == pytest.approx(50 * MIB, rel=0.1)

    child = int(app.ask(""))
    wait_until(lambda: app.get(f"/heap?pid={child}").status == 200, "the child")
    assert app.profile(f"/heap?pid={child}").total("grow") == pytest.approx(50 * MIB, rel=0.1)
    assert app.profile(f"/profile/allocs?pid={child}").total("grow") == 0
    app.ask("")
    assert app.profile(f"/heap?pid={child}").total("grow") == 0


def test_blocks_near_the_sampling_interval_are_estimated_without_bias(launch):
    app = launch([program("heap.c")], {"PROFHTTP_HEAP_SAMPLE_BYTES": 2 * MIB})
    app.ask(f"keep a 1000 {MIB}")
    for path in "/heap", "/profile/allocs":
        assert app.profile(path).total("site_a") == pytest.approx(1000 * MIB, rel=0.2)
