"""Python programs as they come: Flask under gunicorn, and difflib as py-spy sees it."""

import re
from collections import Counter
from pathlib import Path

import pytest

from support.client import Client
from support.programs import program
from support.pythons import DEBIAN, line_of, python_lines
from support.tools import free_port, run
from support.trees import wait_for_workers

SHOP = "python/shop.py"


@pytest.fixture
def shop(launch):
    """The master process, and the port of the service."""
    port = free_port()
    app = launch(["gunicorn", "--workers", 2, "--threads", 2, "--bind", f"127.0.0.1:{port}",
                  "--chdir", program(SHOP).parent, "shop:app"])
    wait_for_workers(app, app.pid, 2)
    return app, port


def top_rows(app, path):
    """Of each row: its total share, its function, and its place."""
    text = app.get(f"{path}&pid=all&format=top").ok().text
    return [(float(share), name, place) for share, name, place
            in re.findall(r"^.*% .* ([\d.]+)%  (\S+)(?:  (\S+))?", text, re.M)]


def place_of(comment):
    return f"{program(SHOP).parent.name}/shop.py:{line_of(SHOP, comment)}"


def test_one_request_finds_the_slow_view_of_a_flask_service(shop):
    app, port = shop
    service = Client(f"http://127.0.0.1:{port}/")
    for _ in range(100):
        service.get("/report").ok()
        service.get("/").ok()
    rows = top_rows(app, "/profile/cpu?last=5m")
    assert rows[0][1:] == ("count_neighbours", place_of("slow"))
    shares = {name: share for share, name, _ in rows}
    assert shares["report"] > shares.get("front_page", 0)
    assert not any(name.startswith(("_PyEval", "PyObject_Vectorcall")) and share > 10
                   for share, name, _ in rows)


def test_one_request_finds_the_leaking_line_of_a_flask_service(shop):
    app, port = shop
    service = Client(f"http://127.0.0.1:{port}/")
    for _ in range(600):  # about 60 MiB, in objects of under 200 bytes
        service.get("/search?q=product").ok()
    assert top_rows(app, "/profile/heap?type=inuse_space")[0][1:] == ("search", place_of("leak"))


def shares_of(weights, key):
    shares = Counter()
    for place, weight in weights.items():
        shares[key(place)] += weight / weights.total()
    return shares


def start_comparing(launch, preload):
    app = launch([DEBIAN, program("python/compare.py")], preload=preload)
    app.wait_for_output("ready")
    return app


def test_the_hottest_functions_and_lines_are_those_of_py_spy(launch, conda, tmp_path):
    """Each profiler gets a run of its own."""
    ours, theirs = Counter(), Counter()  # by the innermost Python frame's file, function and line
    app = start_comparing(launch, preload=True)
    for sample in app.profile_of_cpu_time(6, hz=250).samples:
        for line in python_lines(sample)[:1]:
            name = line.function.name.rpartition(".")[2]
            ours[Path(line.function.file).name, name, line.line] += sample.values[0]
    app.kill()

    plain = start_comparing(launch, preload=False)
    run([conda.install("py-spy") / "bin/py-spy", "record", "--pid", plain.pid, "--rate", 250,
         "--duration", 8, "--format", "raw", "--output", tmp_path / "stacks"], timeout=300)
    for name, file, line, count in re.findall(r"([^;\s]+) \(([^;:]+):(\d+)\) (\d+)$",
                                              (tmp_path / "stacks").read_text(), re.M):
        theirs[Path(file).name, name, int(line)] += int(count)
    assert min(ours.total(), theirs.total()) > 500

    for key in (lambda place: place[:2]), (lambda place: place):
        mine, other = shares_of(ours, key), shares_of(theirs, key)
        my_hottest, other_hottest = ([place for place, _ in shares.most_common(5)]
                                     for shares in (mine, other))
        assert set(my_hottest[:2]) <= set(other_hottest)
        assert set(other_hottest[:2]) <= set(my_hottest)
        for place in my_hottest + other_hottest:
            share = (mine[place] + other[place]) / 2
            error = (share * (1 - share) * (1 / ours.total() + 1 / theirs.total())) ** 0.5
            # Beyond chance, they differ a little: py-spy goes by the clock, and stops the program.
            assert mine[place] == pytest.approx(other[place], abs=4 * error + share / 8), place
