"""The times of samples: who gets them, the files that hold them, and format=speedscope."""

import base64
import gzip
import json
from collections import Counter
from itertools import groupby

import pytest

from support import pprof
from support.command import SAMPLES, converted, profhttp
from support.made_up import HOSTILE_NAMES, made_up_pprof
from support.places import ROOT
from support.programs import program
from support.tools import run
from support.waiting import wait_until

S = 10**9
SAVED = SAMPLES / "cpu-times.pb.gz"


@pytest.mark.parametrize("path", [
    "/debug/pprof/profile?seconds=1", "/debug/pprof/profile?seconds=1&pid=all",
    "/debug/pprof/heap", "/debug/pprof/allocs", "/profile/cpu?seconds=1",
    "/profile/wall?seconds=1"])
def test_profiles_for_scrapers_are_summed_and_hold_only_the_fields_of_pprof(launch, path):
    body = launch([program("burn.c"), "shares"]).get(path).ok().body
    samples = pprof.parse(body).samples
    assert samples or "seconds" not in path
    alike = Counter((*map(id, sample.locations), *sample.labels.items()) for sample in samples)
    assert set(alike.values()) <= {1}
    assert {key for sample in samples for key in sample.labels} <= {
        "thread", "tid", "state", "syscall", "pid", "process"}
    assert pprof.sample_fields(body) <= {1, 2, 3}


def test_times_are_all_that_a_profile_with_times_adds(tmp_path):
    profhttp("convert", SAVED, "--no-times", "-o", tmp_path / "summed.pb.gz")
    timed, summed = SAVED.read_bytes(), (tmp_path / "summed.pb.gz").read_bytes()
    assert pprof.sample_fields(timed) - pprof.sample_fields(summed) == {1000}
    assert len(gzip.decompress(summed)) < len(gzip.decompress(timed))
    assert ([(s.stack, s.values, s.labels) for s in pprof.parse(summed).samples]
            == [(s.stack, s.values, s.labels) for s in pprof.parse(timed).samples])


def test_a_saved_profile_with_times_still_opens():
    """A promise to users: never write this file again."""
    start = 1_700_000_000 * S
    assert {sample.stack[0]: [((at - start) / S, weight / S) for at, weight in sample.moments]
            for sample in converted(SAVED).samples} == {
        "parse": [(0.25, 0.25), (1.5, 0.5)], "render": [(1, 0.25)], "flush": [(2, 1.5)],
        "[lost]": []}


def in_order(document):
    """By the name of each thread, its stacks as text with their weights."""
    names = [frame["name"] for frame in document["shared"]["frames"]]
    return {thread["name"]: [(" ".join(names[frame] for frame in stack), weight) for stack, weight
                             in zip(thread["samples"], thread["weights"], strict=True)]
            for thread in document["profiles"]}


@pytest.fixture
def speedscope(browser, tmp_path):
    """Has speedscope itself import a file, and returns what it exports of that."""
    page = ROOT / "assets/node_modules/speedscope/dist/release/index.html"
    if not page.exists():
        run(["npm", "--prefix", ROOT / "assets", "ci", "--no-audit", "--no-fund"])

    def import_and_export(content, title):
        # As its own command hands it a file.
        script = tmp_path / "profile.js"
        encoded = base64.b64encode(content).decode()
        script.write_text(f"speedscope.loadFileFromBase64('profile.json', '{encoded}')")
        browser.visit(f"{page.as_uri()}#localProfilePath={script}")
        browser.wait_for_text("body", title)
        export = wait_until(lambda: [
            element for element in browser.driver.find_elements("xpath", "//div[text()='Export']")
            if element.is_displayed()], "the Export button")
        export[0].click()
        return json.loads(browser.downloaded("*.speedscope.json").read_text())
    return import_and_export


def leaves_in_order(document):
    """The same as in_order, for the innermost functions in a file of speedscope's own."""
    names = [frame["name"] for frame in document["shared"]["frames"]]
    threads = {}
    for thread in document["profiles"]:
        stack, spans, since = [], [], 0
        for event in thread["events"]:
            if event["at"] > since:
                spans.append((names[stack[-1]], event["at"] - since))
            since = event["at"]
            stack = stack + [event["frame"]] if event["type"] == "O" else stack[:-1]
        threads[thread["name"]] = [(name, sum(weight for _, weight in alike))
                                   for name, alike in groupby(spans, lambda span: span[0])]
    return threads


def test_speedscope_shows_each_thread_in_the_order_of_time(speedscope, tmp_path):
    output = tmp_path / "out.speedscope.json"
    profhttp("convert", SAVED, "-o", output)
    exported = speedscope(output.read_bytes(), "writer, tid 12")
    assert {thread["unit"] for thread in exported["profiles"]} == {"nanoseconds"}
    assert leaves_in_order(exported) == {
        "Any thread": [("[lost]", S / 4)],
        "reader, tid 11": [("parse", S / 4), ("render", S / 4), ("parse", S / 2)],
        "writer, tid 12": [("flush", 1.5 * S)]}


def test_speedscope_opens_a_capture_of_a_real_program(speedscope, launch):
    answer = launch([program("burn.c"), "shares"]).get("/profile/cpu?seconds=2&format=speedscope")
    assert answer.ok().headers.get_content_type() == "application/json"
    threads = leaves_in_order(speedscope(answer.body, ", tid "))
    leaves = [name for name, _ in max(threads.values(), key=len)]
    assert leaves.count("burn_sixty") > 1, "it comes round again, as the capture has times"


def test_speedscope_opens_hostile_names_and_an_empty_profile(speedscope, shared_app):
    def through(samples):
        profile = made_up_pprof(samples, types=[("inuse_space", "bytes")])
        answer = shared_app.post("/convert?format=speedscope", profile).ok()
        return leaves_in_order(speedscope(answer.body, "Any thread"))

    assert through([([name], 5) for name in HOSTILE_NAMES]) == {
        "Any thread": [(name.decode(errors="replace"), 5) for name in HOSTILE_NAMES]}
    assert through([]) == {"Any thread": []}


def test_speedscope_keeps_processes_apart_and_a_renamed_thread_whole(shared_app):
    profile = made_up_pprof([
        ("main work", 2, {"pid": 1, "tid": 1, "thread": "new"}, [(2, 2)]),
        ("main start", 1, {"pid": 1, "tid": 1, "thread": "old"}, [(1, 1)]),
        ("main work", 4, {"pid": 2})])
    document = json.loads(shared_app.post("/convert?format=speedscope", profile).ok().body)
    assert in_order(document) == {"new, tid 1, pid 1": [("main start", 1), ("main work", 2)],
                                  "Any thread, pid 2": [("main work", 4)]}


def test_speedscope_cannot_hold_a_difference(shared_app):
    answer = shared_app.post("/convert?format=speedscope", made_up_pprof([("main", -1)]))
    assert "negative values" in answer.error(400)
