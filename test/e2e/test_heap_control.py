"""Turning heap profiling on and off, and the allocator's statistics."""

import pytest

from support.programs import program

pytestmark = pytest.mark.quick

BLOCK = 32 << 20
INACTIVE = "heap profiling not activated"


def by_mode(app, active):
    assert app.set_heap_active(active).json()["memory_active"] is active


def by_form(app, active):
    page = app.post("/", form={"action": "activate" if active else "deactivate"}).ok()
    assert page.headers.get_content_type() == "text/html"
    assert app.mode()["memory_active"] is active


@pytest.mark.parametrize("switch", [by_mode, by_form])
def test_deactivating_resets_the_profile_but_not_the_rate(launch, switch):
    app = launch([program("heap.c")], {"PROFHTTP_HEAP_SAMPLE_BYTES": 65536})
    app.ask(f"keep a 2 {BLOCK}")
    switch(app, False)
    app.ask(f"keep b 2 {BLOCK}")
    switch(app, True)
    app.ask(f"keep c 2 {BLOCK}")
    heap = app.profile("/profile/allocs")
    assert [site for site in "abc" if heap.total(f"site_{site}")] == ["c"]
    assert heap.period == 65536
    # Blocks sampled before the reset can still be freed.
    app.ask("free")
    assert app.profile("/heap").total("site_c") == 0


def test_activating_twice_changes_nothing(heap_app):
    heap_app.ask(f"keep a 2 {BLOCK}")
    since = heap_app.status()["heap_active_since"]
    by_mode(heap_app, True)
    assert since and heap_app.status()["heap_active_since"] == since
    assert heap_app.profile("/heap").total("site_a")


def test_starting_inactive(launch):
    app = launch([program("heap.c")], {"PROFHTTP_HEAP": "inactive"})
    assert app.mode() == {"cpu_active": False, "memory_available": True, "memory_active": False,
                          "memory_suspended": False}
    assert not app.status()["heap_active_since"]
    for path in ["/heap", "/profile/heap", "/profile/allocs", "/profile/heap?seconds=1",
                 "/debug/pprof/heap", "/debug/pprof/allocs", "/pprof/heap"]:
        assert INACTIVE in app.get(path).error(403)
    for action in "dump_jeheap", "dump_sym_mzfg", "mem_fg":
        assert INACTIVE in app.post("/", form={"action": action}).error(403)

    app.ask(f"keep a 2 {BLOCK}")
    by_mode(app, True)
    app.ask(f"keep b 2 {BLOCK}")
    heap = app.profile("/heap")
    assert (heap.total("site_a"), heap.total("site_b")) == (0, pytest.approx(2 * BLOCK, rel=0.02))


def test_a_mode_without_the_key_changes_nothing(shared_app):
    before = shared_app.mode()
    assert shared_app.post("/mode", data={}).json() == before == shared_app.mode()


@pytest.mark.parametrize("body", ["", "false", '{"memory_active":', '{"memory_active":"no"}'])
def test_a_bad_mode_is_refused(shared_app, body):
    shared_app.post("/mode", body).error(400)
    assert shared_app.mode()["memory_active"]


def test_statistics_as_text_or_json(heap_app):
    heap_app.ask(f"keep a 2 {BLOCK}")
    text = heap_app.get("/?action=dump_stats").ok()
    assert text.headers.get_content_type() == "text/plain"
    assert "Begin jemalloc statistics" in text.text and "End jemalloc statistics" in text.text

    response = heap_app.get("/?action=dump_stats", headers={"Accept": "application/json"})
    assert response.headers.get_content_type() == "application/json"
    assert response.json()["jemalloc"]["stats"]["allocated"] >= 2 * BLOCK


@pytest.mark.parametrize("action", ["dance", "deactivate"])
def test_no_other_action_works_by_get(shared_app, action):
    shared_app.get(f"/?action={action}").error(400)
    assert shared_app.mode()["memory_active"]
