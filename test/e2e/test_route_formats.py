"""`format` and `strip*` on the profile routes, and the actions of the control form."""

import re
from xml.etree import ElementTree

import pytest

from support import formats
from support.programs import program

MIB = 1 << 20
ALLOCATOR_KEYS = [
    "Allocated", "In active pages", "Allocated for allocator metadata",
    "Maximum number of bytes in physically resident data pages mapped by the allocator",
    "Bytes unused, but retained by allocator",
]


@pytest.fixture(scope="module")
def leaking(module_launch):
    """Keeps 64 MiB in site_a and 32 MiB in site_b, both called from `call_site`."""
    app = module_launch([program("heap.c")])
    app.ask(f"keep a 4 {16 * MIB}")
    app.ask(f"keep b 2 {16 * MIB}")
    return app


@pytest.fixture(params=["cpu", "heap", "allocs"])
def route(request, shared_app, leaking):
    """A function that fetches a profile with a query, and the name of a function in it."""
    if request.param == "cpu":
        return lambda query: shared_app.get(f"/profile/cpu?seconds=1&{query}").ok(), "burn_sixty"
    return lambda query: leaking.get(f"/profile/{request.param}?{query}").ok(), "site_a"


def assert_inline(response, content_type):
    assert response.headers.get_content_type() == content_type
    assert response.headers.get_content_disposition() in (None, "inline")


@pytest.mark.quick
def test_svg(route):
    fetch, function = route
    response = fetch("format=svg")
    assert_inline(response, "image/svg+xml")
    titles = ElementTree.fromstring(response.body).iter("{http://www.w3.org/2000/svg}title")
    assert any(function in title.text for title in titles)


@pytest.mark.quick
def test_html(route):
    fetch, function = route
    response = fetch("format=html")
    assert_inline(response, "text/html")
    assert formats.html(response.text).total(function)


@pytest.mark.quick
def test_folded(route):
    fetch, function = route
    response = fetch("format=folded")
    assert_inline(response, "text/plain")
    assert any(stack[-1] == function and "main" in stack for stack in formats.folded(response.text))


@pytest.mark.quick
def test_top(route):
    fetch, function = route
    response = fetch("format=top")
    assert_inline(response, "text/plain")
    assert re.search(rf"%.*\b{function}\b", response.text)


@pytest.mark.quiet
def test_mzfg(route):
    fetch, function = route
    profile = formats.mzfg(fetch("format=mzfg").text)
    assert profile.total(function) > 0
    if function == "burn_sixty":
        assert profile.header["Sampling frequency (Hz)"] == "99"
        assert float(profile.header["Sampling time (s)"]) == pytest.approx(1, abs=0.5)
        assert "burn" in {thread for _, _, thread in profile.stacks}
    else:
        assert profile.header["display_bytes"] == "1"


def test_the_formats_of_one_kind_only(shared_app, leaking):
    legacy = shared_app.get("/profile/cpu?seconds=1&hz=200&format=legacy")
    assert legacy.file_name()
    assert formats.legacy_cpu(legacy.body).period_us == 5000
    dump = leaking.get("/profile/heap?format=jemalloc").ok().text
    assert formats.heap_v2_bytes(dump) == pytest.approx(96 * MIB, rel=0.05)
    assert "legacy" in leaking.get("/profile/heap?format=legacy").error(400)


def test_strip_drops_frames_and_keeps_their_weight(leaking):
    heap = leaking.profile("/profile/heap?strip=^site_a$&strip=^main$")
    assert not {"site_a", "main"} & heap.names()
    assert heap.by_leaf()["call_site"] == pytest.approx(64 * MIB, rel=0.02)
    assert heap.total() == leaking.profile("/heap").total()


def test_strip_below_drops_a_frame_and_all_that_it_calls(leaking):
    heap = leaking.profile("/profile/heap?strip_below=^call.s.te$")
    assert not {"call_site", "site_a", "site_b"} & heap.names()
    assert heap.by_leaf()["main"] == pytest.approx(96 * MIB, rel=0.02)


def test_strip_mapping(route):
    fetch, function = route
    profile = fetch("strip_mapping=libc.so&strip_mapping=vdso").profile().check()
    files = {place.mapping.file for sample in profile.samples for place in sample.locations
             if place.mapping}
    assert files and not [file for file in files if "libc.so" in file]
    assert profile.total(function)


def test_a_stack_stripped_to_nothing_keeps_its_weight(leaking):
    heap = leaking.profile("/profile/heap?strip=.").check()
    assert len(heap.names()) == 1
    assert heap.total() == leaking.profile("/heap").total()


def test_time_fg(shared_app):
    form = {"action": "time_fg", "time_secs": 1, "hz": 99, "threads": "merge"}
    response = shared_app.post("/", form=form).ok()
    assert_inline(response, "text/html")
    assert formats.html(response.text).total("burn_sixty")


def test_mem_fg(leaking):
    response = leaking.post("/", form={"action": "mem_fg"}).ok()
    assert_inline(response, "text/html")
    assert formats.html(response.text).total("site_a") == pytest.approx(64 * MIB, rel=0.02)


def test_dump_sym_mzfg_carries_the_allocators_figures(leaking):
    response = leaking.post("/", form={"action": "dump_sym_mzfg"})
    assert response.file_name() == "trace.mzfg"
    profile = formats.mzfg(response.text)
    assert profile.total("site_a") == pytest.approx(64 * MIB, rel=0.02)
    for key in ALLOCATOR_KEYS:
        assert re.fullmatch(r"[\d.]+ ?[kKMGT]?B", profile.header[key])
    assert profile.header["Allocated"].endswith("MB")


@pytest.mark.parametrize("form, named", [
    ({}, "action"),
    ({"action": "dance"}, "dance"),
    ({"action": "time_fg", "hz": 99}, "time_secs"),
    ({"action": "time_fg", "time_secs": 1}, "hz"),
    ({"action": "time_fg", "time_secs": 0, "hz": 99}, "time_secs"),
    ({"action": "time_fg", "time_secs": 1, "hz": "many"}, "hz"),
])
def test_bad_forms(shared_app, form, named):
    assert named in shared_app.post("/", form=form).error(400)
