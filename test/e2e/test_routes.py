"""The rules that every route keeps: errors, validation and headers."""

import os
import time

import pytest

from support.programs import program


@pytest.mark.quick
@pytest.mark.parametrize("path", [
    "/nothing", "/profile/", "/profile/nothing", "/debug/pprof/nothing", "/static/nothing.js",
    "/heap/more", "/" + "x" * 2000,
], ids=lambda path: path[:30])
def test_unknown_routes(shared_app, path):
    shared_app.get(path).error(404)


@pytest.mark.quick
@pytest.mark.parametrize("method, path, allowed", [
    ("GET", "/cpu", {"POST"}),
    ("GET", "/convert", {"POST"}),
    ("POST", "/heap", {"GET"}),
    ("POST", "/metrics", {"GET"}),
    ("PUT", "/mode", {"GET", "POST"}),
    ("DELETE", "/", {"GET", "POST"}),
    ("PUT", "/profiler/start", {"GET", "POST"}),
    ("OPTIONS", "/cpu", {"POST"}),
])
def test_wrong_methods(shared_app, method, path, allowed):
    response = shared_app.request(method, path)
    response.error(405)
    assert {name.strip() for name in response.headers["Allow"].split(",")} - {"HEAD"} == allowed


@pytest.mark.quick
@pytest.mark.parametrize("route", [
    "/profile/cpu", "/profile/wall", "/profile/heap", "/profile/allocs", "/debug/pprof/profile",
    "/debug/pprof/heap", "/debug/pprof/allocs", "/pprof/profile",
])
def test_bad_seconds(shared_app, route):
    for value in ["0", "-1", "3601", "ten", "1x", "1e3", "4294967297", "9" * 40]:
        assert "seconds" in shared_app.get(f"{route}?seconds={value}").error(400), value


@pytest.mark.quick
@pytest.mark.parametrize("start", [
    "/profile/cpu?seconds=1&hz", "/profile/cpu?seconds=1&frequency", "/profile/wall?seconds=1&hz",
    "/debug/pprof/profile?seconds=1&hz", "/profiler/start?hz",
])
def test_bad_rates(shared_app, start):
    for value in ["0", "-99", "1000001", "fast", "99.5", "4294967395"]:
        words = shared_app.get(f"{start}={value}").error(400)
        assert "hz" in words or "frequency" in words


@pytest.mark.quick
@pytest.mark.parametrize("query", [
    "format=gif", "format=jemalloc", "threads=some", "force=perhaps", "guard=2", "symbolize=maybe",
    "strip=(", "strip_below=[a", "pid=first",
])
def test_bad_parameters_are_named_before_anything_is_captured(shared_app, query):
    words = shared_app.get(f"/profile/cpu?seconds=3600&{query}", timeout=10).error(400)
    name, value = query.split("=")
    assert name in words or value in words


@pytest.mark.quick
@pytest.mark.parametrize("body, named", [
    ("", "JSON"),
    ("seconds=1&hz=99", "JSON"),
    ('{"seconds":1,"hz":99', "JSON"),
    ("[1, 99]", ""),
    pytest.param("[" * 10000, "JSON", id="deep"),
    ('{"hz":99}', "seconds"),
    ('{"seconds":1}', "hz"),
    ('{"seconds":0,"hz":99}', "seconds"),
    ('{"seconds":3601,"hz":99}', "seconds"),
    ('{"seconds":1.5,"hz":99}', "seconds"),
    ('{"seconds":[1],"hz":99}', "seconds"),
    ('{"seconds":1,"hz":0}', "hz"),
    ('{"seconds":1,"hz":1000001}', "hz"),
    ('{"seconds":1,"hz":99,"merge_threads":"sure"}', "merge_threads"),
])
def test_bad_cpu_bodies(shared_app, body, named):
    assert named in shared_app.post("/cpu", body).error(400)
    assert not shared_app.mode()["cpu_active"]


@pytest.mark.parametrize("content_type", [None, "application/x-www-form-urlencoded", "text/plain"])
def test_json_is_read_whatever_its_type(shared_app, content_type):
    headers = {"Content-Type": content_type} if content_type else {}
    response = shared_app.post("/cpu", '{"seconds":1,"hz":99}', headers=headers)
    assert response.file_name() == "cpu.pb.gz"
    assert response.profile().total("burn_sixty") > 0


@pytest.mark.parametrize("path", [
    "/heap", "/profile/heap", "/profile/allocs", "/profile/cpu?seconds=1", "/debug/pprof/heap",
    "/debug/pprof/allocs", "/debug/pprof/profile?seconds=1",
])
def test_binary_profiles_are_gzipped_downloads(shared_app, path):
    response = shared_app.get(path, headers={"Accept-Encoding": "gzip"})
    assert response.file_name()
    assert response.headers["Content-Type"] == "application/octet-stream"
    assert response.body[:2] == b"\x1f\x8b"
    assert response.profile().check().mappings[0].file == shared_app.argv[0]


@pytest.mark.quiet
def test_a_cpu_profile_describes_itself(shared_app):
    began = time.time()
    profile = shared_app.profile("/profile/cpu?seconds=1")
    assert profile.sample_types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert profile.period_type == ("cpu", "nanoseconds")
    assert profile.period == pytest.approx(1e9 / 99, rel=0.001)
    assert profile.time_nanos / 1e9 == pytest.approx(began, abs=1.5)
    assert 0.99 < profile.seconds < 1.5
    assert profile.by_label("thread").most_common(1)[0][0] == "burn"
    assert int(profile.by_label("tid").most_common(1)[0][0]) == shared_app.pid


@pytest.mark.quiet
def test_the_default_length_is_five_seconds_and_thirty_for_go(shared_app):
    scrape = shared_app.begin_capture("/debug/pprof/profile")
    assert [capture["seconds"] for capture in shared_app.captures()] == [30]
    assert shared_app.profile("/profile/cpu").seconds == pytest.approx(5, abs=0.5)
    scrape.disconnect()


def test_threads_can_be_merged(shared_app):
    by_query = shared_app.profile("/profile/cpu?seconds=1&threads=merge")
    by_body = shared_app.post("/cpu", data={"seconds": 1, "hz": 99, "merge_threads": True})
    for profile in by_query, by_body.profile():
        assert set(profile.by_label("thread")) == set(profile.by_label("tid")) == {None}


def test_without_names_a_profile_still_says_where_to_find_them(busy_app):
    profile = busy_app.profile("/profile/cpu?seconds=1&symbolize=0")
    executable = profile.mappings[0]
    assert executable.build_id and not executable.has_functions
    assert "burn_sixty" not in profile.names()
    own = [place for place in profile.locations if place.mapping is executable]
    assert own and all(executable.start <= place.address < executable.limit for place in own)
    assert busy_app.status()["names_resolved"] is False

    assert busy_app.profile("/profile/cpu?seconds=1").mappings[0].has_functions
    assert busy_app.status()["names_resolved"] is True


@pytest.mark.quick
def test_status(launch):
    app = launch([program("burn.c"), "idle"])
    response = app.get("/status")
    assert response.headers.get_content_type() == "application/json"
    status = response.json()
    assert status["version"][0].isdigit()
    assert (status["pid"], status["name"]) == (app.pid, "burn")
    assert os.path.samefile(status["executable"], app.argv[0])
    assert "jemalloc" in status["allocator"]
    assert (status["heap_unavailable"], status["cpu_enabled"]) == (None, True)
    assert 0 <= status["uptime_seconds"] < 30 and 0 <= status["cpu_seconds"] < 5
    assert status["resident_bytes"] > 100_000 and status["threads"] >= 1
    assert (status["captures"], status["names_memory_bytes"]) == ([], 0)


@pytest.mark.parametrize("path", ["/debug/pprof/cmdline", "/pprof/cmdline"])
def test_the_command_line(shared_app, path):
    assert shared_app.get(path).ok().text.rstrip("\0").split("\0") == shared_app.argv
