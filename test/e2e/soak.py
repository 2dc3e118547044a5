"""Redis under load, with overlapping captures, dumps and dropped connections.

It takes minutes, so pytest does not collect it unless it is named, as scripts/soak does.
"""

import os
import random
import re
import socket
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from support.tools import free_port, run
from support.waiting import wait_until

SECONDS = int(os.environ.get("SOAK_SECONDS", 600))
ROUNDS = 10
KEYS = 20_000


def check_redis(port, deadline, generator):
    """Writes and reads back, so that a wrong answer counts as well as a failed one."""
    requests = 0
    with socket.create_connection(("127.0.0.1", port), timeout=10) as connection:
        answers = connection.makefile("rb")
        while time.monotonic() < deadline:
            value = generator.randbytes(generator.randint(1, 4000)).hex().encode()
            connection.sendall(b"SET checked %b\r\nGET checked\r\n" % value)
            expected = b"+OK\r\n$%d\r\n%b\r\n" % (len(value), value)
            assert answers.read(len(expected)) == expected
            requests += 2
            time.sleep(0.005)
    return Counter({"checked redis requests": requests})


def scrape(app, generator):
    profile = app.profile(f"/debug/pprof/profile?seconds=2&hz={generator.choice([99, 999])}")
    assert profile.check().share("aeMain") > 0.8


def capture(app, generator):
    kind = generator.choice(["cpu", "wall"])
    form = generator.choice(["pprof", "svg", "html", "folded", "mzfg", "top"])
    app.get(f"/profile/{kind}?seconds=1&hz=999&force=true&format={form}").ok()
    time.sleep(1)


def dump(app, generator):
    app.get(generator.choice(["/heap", "/profile/allocs", "/pprof/heap", "/metrics", "/"])).ok()
    time.sleep(0.2)


def look_back(app, generator):
    kind, seconds = generator.choice(["cpu", "allocs"]), generator.choice([10, 60, 900])
    profile = app.profile(f"/profile/{kind}?last={seconds}").check()
    assert kind != "cpu" or profile.seconds < 5 or profile.share("aeMain") > 0.8
    assert app.get("/history").json()["time"]
    time.sleep(1)


def drop(app, generator):
    path = generator.choice(["/debug/pprof/profile?seconds=60&hz=499", "/heap"])
    pending = app.begin("GET", path)
    time.sleep(generator.random() / 2)
    pending.disconnect()


def repeat(action, app, deadline, generator):
    done = Counter()
    while time.monotonic() < deadline:
        action(app, generator)
        done[action.__name__] += 1
    return done


def resources(app):
    """What the process holds once no request is in flight."""
    wait_until(lambda: not app.captures(), "the captures to end")
    wait_until(lambda: len(app.own_threads()) == 1, "the server's threads to end")
    time.sleep(1)  # the server closes its last descriptor after its threads have ended
    # The library's threads have a descriptor table of their own.
    descriptors = {(name, os.readlink(folder / name)) for tid in app.threads()
                   for folder in [app.proc(f"task/{tid}/fd")] for name in os.listdir(folder)}
    return {
        "resident KiB": int(re.search(r"RssAnon:\s*(\d+)", app.proc("status").read_text())[1]),
        "descriptors": len(descriptors),
        "timers": len(re.findall(r"^ID:", app.proc("timers").read_text(), re.MULTILINE)),
        "threads": len(app.threads()),
    }


def test_soak(launch):
    port = free_port()
    app = launch(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""])
    app.wait_for_output("Ready to accept connections")
    load = launch(["redis-benchmark", "-p", port, "--csv", "-r", KEYS, "-d", 200, "-P", 8,
                   "-n", 2_000_000_000, "-t", "set"], preload=False)

    actions = [scrape, scrape, capture, dump, drop, drop, look_back]
    done, history = Counter(), []
    for number in range(ROUNDS):
        deadline = time.monotonic() + SECONDS / ROUNDS
        with ThreadPoolExecutor(8) as pool:
            jobs = [pool.submit(repeat, action, app, deadline, random.Random(f"{number} {index}"))
                    for index, action in enumerate(actions)]
            jobs.append(pool.submit(check_redis, port, deadline, random.Random(number)))
        done += sum((job.result() for job in jobs), Counter())
        history.append(resources(app))
        print(f"\nround {number + 1} of {ROUNDS}: {history[-1]}", end="", flush=True)

    info = dict(re.findall(r"(\w+):(\d+)", run(["redis-cli", "-p", port, "info"]).stdout))
    print(f"\n{info['total_commands_processed']} redis commands, and {dict(done)}")
    assert load.running() and load.stderr() == ""
    assert info["total_error_replies"] == info["rejected_connections"] == "0"

    # The first two rounds fill redis and the caches.
    for name, allowance in ("resident KiB", 8192), ("descriptors", 0), ("threads", 0):
        early, late = (statistics.median(held[name] for held in part)
                       for part in (history[2:5], history[-3:]))
        assert late <= early + allowance, f"{name} grew"
    # The history's: one for each of redis's threads.
    assert {held["timers"] for held in history} == {len(app.threads()) - len(app.own_threads())}
