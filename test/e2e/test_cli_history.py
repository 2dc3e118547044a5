"""The profhttp command reads the history, and leaves heap sampling on."""

import json
import time
from datetime import datetime, timedelta, timezone

import pytest

from support.command import SAMPLES, converted, profhttp
from support.programs import program


@pytest.fixture
def app(launch):
    return launch([program("spikes.c")])


def test_a_part_of_the_history_is_chosen(app):
    began = time.time()
    app.ask("first 0.4")
    between = time.time()
    app.ask("second 0.4")

    def spikes(*arguments):
        return {name for name in converted(*arguments).names() if name.startswith("spike_")}

    assert "spike_first" in profhttp("top", "--last", "2m", app.url).stdout
    assert spikes("--last", "2m", app.url) == {"spike_first", "spike_second"}
    assert spikes("--from", f"{began}", "--to", f"{between}", app.url) == {"spike_first"}
    with_a_plus = datetime.fromtimestamp(between, timezone(timedelta(hours=2))).isoformat()
    assert spikes("--from", with_a_plus, app.url) == {"spike_second"}
    # The options replace what contradicts them in the URL, and keep the rest.
    url = app.url_of(f"profile/cpu?seconds=600&from={between}&to={between}")
    assert spikes("--last", "2m", url) == {"spike_first"}


def test_the_series_are_printed(app):
    app.ask("first 0.3")
    series = json.loads(profhttp("history", app.url).stdout)
    assert series["pid"] == app.pid and max(series["cpu_cores"]) > 0
    part = json.loads(profhttp("history", "--last", "100ms", app.url).stdout)
    assert part["to"] - part["from"] == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("arguments, status, words", [
    (["top", "--last", "soon", "URL"], 2, "--last takes a duration"),
    (["top", "--to", "noon", "URL"], 2, "--to takes Unix seconds"),
    (["top", "--last", "1m", "--from", "5", "URL"], 2, "not both"),
    (["top", "--last", "1m", "-s", "5", "URL"], 2, "one or the other"),
    (["top", "--from", "5", "--to", "6", "URL"], 1, "nothing of that range"),
    (["top", "--last", "1m", str(SAMPLES)], 1, "need its URL"),
    (["history", "cpu.pb.gz"], 2, "needs a URL"),
    (["history", "URLmetrics"], 1, "not that of /history")])
def test_a_mistake_is_named(shared_app, arguments, status, words):
    arguments = [argument.replace("URL", shared_app.url) for argument in arguments]
    done = profhttp(*arguments, check=False)
    assert done.returncode == status and words in done.stderr


@pytest.mark.parametrize("path, pauses", [
    ("", False), ("profile/cpu?hz=50", False), ("profile/cpu?guard=1", True)])
def test_a_capture_leaves_heap_sampling_on_unless_asked(app, path, pauses):
    profhttp("top", "-s", "1", app.url + path)
    assert ("was paused" in app.get("/profile/heap?format=top").text) == pauses
