"""/metrics, as Prometheus and its linter see it."""

import json

import pytest

from support import formats
from support.client import Client
from support.tools import free_port, run
from support.waiting import wait_until

MIB = 1 << 20


def scrape(app):
    return formats.metrics(app.get("/metrics").ok().text)


def test_the_gauges_are_fresh_and_consistent(heap_app):
    before = scrape(heap_app)["jemalloc_allocated"]
    heap_app.ask(f"keep a 8 {16 * MIB}")
    now = scrape(heap_app)
    assert now["jemalloc_allocated"] - before == pytest.approx(128 * MIB, rel=0.05)
    assert now["jemalloc_allocated"] <= now["jemalloc_active"] <= now["jemalloc_resident"]
    assert now["jemalloc_metadata"] > 0 and now["jemalloc_retained"] >= 0
    heap_app.ask("free")
    assert scrape(heap_app)["jemalloc_allocated"] < 32 * MIB


def test_the_profiler_counts_its_own_samples(busy_app):
    def samples():
        return sum(value for series, value in scrape(busy_app).items()
                   if series.startswith("profhttp_") and "samples" in series)

    before = samples()
    busy_app.profile("/profile/cpu?seconds=1")
    assert samples() > before + 5


def test_promtool_finds_no_fault(shared_app):
    response = shared_app.get("/metrics").ok()
    assert response.headers.get_content_type() == "text/plain"
    assert "# TYPE jemalloc_allocated gauge\n" in response.text
    run(["promtool", "check", "metrics"], input=response.text)


def test_prometheus_scrapes_it(launch, heap_app, workdir):
    heap_app.ask(f"keep a 8 {16 * MIB}")
    # JSON is YAML too.
    (workdir / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "app", "scrape_interval": "1s",
        "static_configs": [{"targets": [f"127.0.0.1:{heap_app.port}"]}]}]}))
    address = f"127.0.0.1:{free_port()}"
    server = launch(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                     f"--web.listen-address={address}"], preload=False)
    wait_until(lambda: "Server is ready" in server.stderr(), "Prometheus", timeout=60)

    def query():
        answer = Client(f"http://{address}/").get("/api/v1/query?query=jemalloc_allocated")
        return answer.json()["data"]["result"]

    [series] = wait_until(query, "a scrape", timeout=60)
    assert float(series["value"][1]) == pytest.approx(128 * MIB, rel=0.1)
