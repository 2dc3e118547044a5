"""Finding a spike in real servers, after it is over."""

import os
import time

from support.tools import free_port, run
from support.trees import WSGI_APP, traffic, wait_for_workers
from support.waiting import wait_until

# How long after the spike it is looked for.
LATER = float(os.environ.get("HISTORY_LATER_SECONDS", 2))


def busiest_span(app, query=""):
    """From the series alone: the run of points around the one with the most CPU."""
    series = app.get(f"/history{query}").json()
    times, cores = [series["from"], *series["time"]], series["cpu_cores"]
    used = [share * (end - start) for share, start, end in zip(cores, times, times[1:])]
    first = last = used.index(max(used))
    while first > 0 and cores[first - 1] > cores[last] / 4:
        first -= 1
    while last + 1 < len(cores) and cores[last + 1] > cores[first] / 4:
        last += 1
    return f"from={times[first]}&to={times[last + 1]}"


def keep_busy(app, seconds, action):
    until = app.cpu_seconds() + seconds
    while app.cpu_seconds() < until:
        action()


def test_a_storm_of_keys_in_redis(launch):
    port = free_port()
    app = launch(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                  "--enable-debug-command", "local"])
    app.wait_for_output("Ready to accept connections")
    run(["redis-cli", "-p", port, "debug", "populate", 100_000])
    time.sleep(2)
    keep_busy(app, 3, lambda: run(["redis-cli", "-p", port, "-r", 20, "keys", "*absent*"]))
    time.sleep(LATER)

    profile = app.profile(f"/profile/cpu?{busiest_span(app)}").check()
    assert profile.share("keysCommand") > 0.8 and profile.share("aeMain") > 0.95
    assert profile.warnings == []
    assert app.captures() == [] and "keysCommand" in app.get("/profile/cpu?last=5m&format=top").text


def test_a_burst_across_the_workers_of_gunicorn(launch, workdir):
    port = free_port()
    (workdir / "shop.py").write_text(WSGI_APP)
    app = launch(["gunicorn", "--workers", 2, "--bind", f"127.0.0.1:{port}", "shop"])
    workers = wait_for_workers(app, app.pid, 2)

    def used():
        return sum(row["cpu_seconds"] for row in app.get("/processes").json())

    with traffic(port, "/"), traffic(port, "/"):
        before = used()
        wait_until(lambda: used() > before + 1, "the workers to start", timeout=60)
        began, before = time.time(), used()
        wait_until(lambda: used() > before + 3, "the burst", timeout=120)
        ended, spent = time.time(), used() - before
    time.sleep(LATER)

    assert not any("libprofhttp-core" in open(f"/proc/{pid}/maps").read() for pid in workers)
    profile = app.profile(f"/profile/cpu?from={began}&to={ended}&pid=all").check()
    assert workers <= set(profile.by_label("pid"))
    assert profile.total("application") / 1e9 > 0.75 * spent
    heaviest, _ = profile.by_label("pid").most_common(1)[0]
    assert any(comment.startswith("Heaviest processes: ") and f"pid={heaviest} (" in comment
               for comment in profile.comments)
    master = app.profile(f"/profile/cpu?from={began}&to={ended}")
    assert master.total() < 0.1 * profile.total()
