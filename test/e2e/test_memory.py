"""/memory: each part, against a program that makes it on purpose."""

import re

import pytest

from support.process import in_namespaces
from support.programs import program

MIB = 1 << 20


@pytest.fixture(params=[[], ["-ljemalloc"]], ids=["built-in", "shared-jemalloc"])
def app(launch, request):
    # Freed pages would otherwise go back to the kernel while the test looks.
    return launch([program("resident.c", *request.param)], {"MALLOC_CONF": "dirty_decay_ms:-1"})


def parts_of(app):
    """In MiB, after checking their sum against the kernel."""
    memory = app.get("/memory").json()
    kernel = int(re.search(r"Rss:\s*(\d+)", app.proc("smaps_rollup").read_text())[1]) * 1024
    assert sum(memory["parts"].values()) == memory["resident_bytes"]
    assert memory["resident_bytes"] == pytest.approx(kernel, rel=0.05, abs=MIB)
    return {name: size / MIB for name, size in memory["parts"].items()}


@pytest.mark.parametrize("commands, growth", [
    (["live 128"], {"live": 128}),
    (["holes 128"], {"live": 16, "fragmentation": 112}),
    (["freed 128"], {"dirty": 128}),
    (["stacks 128"], {"stacks": 128}),
    (["file 128"], {"files": 128}),
    (["mapped 128"], {"anonymous": 128}),
    (["shared 128"], {"anonymous": 128}),
    (["untouched 512"], {}),
    (["live 64", "mapped 64", "stacks 64"], {"live": 64, "anonymous": 64, "stacks": 64}),
    (["untouched 512", "mapped 128"], {"anonymous": 128}),
], ids=lambda value: "+".join(value) if isinstance(value, list) else "")
def test_memory_lands_in_its_part(app, commands, growth):
    before = parts_of(app)
    for command in commands:
        app.ask(command)
    change = {name: size - before[name] for name, size in parts_of(app).items()}
    assert all(abs(change[name] - growth.get(name, 0)) < 10 for name in change), change


def test_metadata_and_our_own_memory(app):
    before = parts_of(app)
    assert before["profiler"] > 0.3 and before["unexplained"] + before["anonymous"] < 3
    app.ask("live 256")
    assert 4 < parts_of(app)["metadata"] - before["metadata"] < 16


def test_without_jemalloc_the_heap_is_unexplained(launch):
    app = launch([program("resident.c")], {"PROFHTTP_HEAP": "0"})
    app.ask("live 64")
    parts = parts_of(app)
    assert parts["unexplained"] == pytest.approx(64, abs=8) and parts["live"] == 0
    assert "Without jemalloc" in app.get("/memory").json()["notes"][0]


@pytest.mark.parametrize("value, expected", [("268435456", 256 * MIB), ("max", None)])
def test_the_cgroups_limit(launch, value, expected):
    """In a private mount namespace, with files that stand in for those of both versions."""
    setup = ("mount -t tmpfs none /sys/fs/cgroup && mkdir /sys/fs/cgroup/memory && "
             f"echo {value} | tee /sys/fs/cgroup/memory.max "
             "> /sys/fs/cgroup/memory/memory.limit_in_bytes")
    app = launch([program("resident.c")], wrapper=in_namespaces("--mount", setup))
    assert app.get("/memory").json()["cgroup_limit_bytes"] == expected
