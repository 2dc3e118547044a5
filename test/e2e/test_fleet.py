"""Prometheus, Parca and Alloy, and the files of docs/examples."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from support.client import Client
from support.places import ROOT
from support.programs import program
from support.scrapers import BLOCK, CPU, MEMORY, MUTEX, PATHS, THREADS, Alloy, Parca
from support.tools import free_port, run
from support.waiting import wait_until

EXAMPLES = ROOT / "docs" / "examples"
TOKEN = "a-token-for-the-fleet"
WORKERS = 3
NGINX = f"daemon off; worker_processes {WORKERS}; pid nginx.pid; error_log stderr; events {{}}"


def family(app):
    """The pids of a program and its children, by the kernel's account."""
    return {str(app.pid), *app.proc(f"task/{app.pid}/children").read_text().split()}


@pytest.fixture
def nginx(launch, workdir):
    (workdir / "token").write_text(TOKEN + "\n")
    (workdir / "nginx.conf").write_text(NGINX)
    app = launch(["nginx", "-e", "stderr", "-p", workdir, "-c", "nginx.conf"],
                 {"PROFHTTP_TOKEN_FILE": workdir / "token"})
    app.headers["Authorization"] = f"Bearer {TOKEN}"
    wait_until(lambda: len(app.get("/targets").json()) == 1 + WORKERS, "the workers")
    return app


def start_prometheus(launch, app):
    """Runs the example, with this test's port and token file, and in a hurry."""
    config = (EXAMPLES / "prometheus.yml").read_text().replace(":6060", f":{app.port}")
    config = config.replace("/etc/profhttp", str(launch.workdir))
    config = re.sub(r"interval: \d+s", "interval: 2s", config)
    (launch.workdir / "prometheus.yml").write_text(config)
    address = f"127.0.0.1:{free_port()}"
    server = launch(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                     f"--web.listen-address={address}"], preload=False)
    wait_until(lambda: "ready to receive web requests" in server.stderr(), "Prometheus", 60)
    return Client(f"http://{address}/")


def test_prometheus_finds_and_scrapes_every_nginx_worker(launch, nginx):
    prometheus = start_prometheus(launch, nginx)

    def series(query):
        answer = prometheus.get("/api/v1/query?" + urlencode({"query": query})).json()
        return {row["metric"]["pid"]: row for row in answer["data"]["result"]}

    def all_are_scraped():
        return series("up == 1").keys() == family(nginx) <= series("jemalloc_allocated > 0").keys()

    wait_until(all_are_scraped, "a scrape of each process", 60)
    rows = series("jemalloc_allocated")
    assert {row["metric"]["process"] for row in rows.values()} == {"nginx"}

    before = family(nginx)
    run(["nginx", "-e", "stderr", "-p", launch.workdir, "-c", "nginx.conf", "-s", "reload"])
    wait_until(lambda: family(nginx) & before == {str(nginx.pid)}, "new workers")
    wait_until(lambda: series("up == 1").keys() >= family(nginx), "their scrapes", 60)
    assert len(family(nginx)) == 1 + WORKERS
    Client(nginx.url).get("/targets").error(401)


@pytest.mark.parametrize("scraper", [Parca, Alloy])
def test_scrapers_accept_the_profiles_of_every_idle_worker(nginx, scraper):
    hurried = type("Hurried", (scraper,), {"cpu_seconds": 1})
    pids = [target["labels"]["__param_pid"] for target in nginx.get("/targets").json()]
    assert set(pids) == family(nginx)
    for pid in pids:
        profiles = {path: hurried(nginx, path, pid).scrape() for path in PATHS}
        assert pid in map(str, profiles[THREADS].by_label("tid"))


@pytest.mark.parametrize("scraper", [Parca, Alloy])
def test_scrapers_accept_lock_profiles_that_grow(launch, scraper):
    app = launch([program("locks/contend.c"), "mutex", 5000])
    for loop in scraper(app, MUTEX), scraper(app, BLOCK):
        wait_until(lambda: loop.scrape().total() > 0.5e9, "half a second of delay")


@pytest.mark.quiet
def test_a_minute_of_scraping_while_a_person_takes_guarded_captures(launch):
    app = launch([program("churn.c")])
    with ThreadPoolExecutor(2 * len(PATHS)) as pool:
        loops = {(scraper, path): pool.submit(scraper(app, path).run, 60)
                 for scraper in (Parca, Alloy) for path in PATHS}
        # The second spans the moment at which both scrapers end a capture and begin the next.
        for pause, seconds in (5, 3), (17, 10):
            time.sleep(pause)
            capture = app.begin("POST", "/cpu", data={"seconds": seconds, "hz": 499})
            wait_until(lambda: app.mode()["memory_suspended"], "the guard")
            assert capture.response().profile().share("churn") > 0.9
            assert not app.mode()["memory_suspended"]
        profiles = {key: loop.result() for key, loop in loops.items()}

    for scraper in Parca, Alloy:
        assert len(profiles[scraper, CPU]) == 60 // scraper.interval
        for profile in profiles[scraper, CPU]:
            assert profile.seconds == pytest.approx(scraper.cpu_seconds, abs=1)
            assert profile.share("churn") > 0.9
        allocated = [profile.total("churn") for profile in profiles[scraper, MEMORY]]
        assert allocated == sorted(allocated) and allocated[-1] > allocated[-2]


def test_the_examples_scrape_every_default_once(busy_app):
    for profile in "allocs", "block", "goroutine", "mutex":
        busy_app.profile(f"/debug/pprof/{profile}").check()
    assert "enabled: false" not in (EXAMPLES / "parca.yaml").read_text()

    # Alloy's has two scrapes, and each profile is off in one of them.
    alloy = (EXAMPLES / "config.alloy").read_text()
    assert sorted(re.findall(r"profile\.(\w+) \{\s+enabled = false", alloy)) == [
        "block", "goroutine", "memory", "mutex", "process_cpu"]
    limits = dict(re.findall(r'(\w+) = \["(\d+)"\]', alloy))
    response = busy_app.get(f"{CPU}?seconds=1&{urlencode(limits)}").ok()
    assert len(limits) == 2 and response.headers["Profhttp-Ignored-Parameters"] is None


def test_systemd_understands_the_drop_in(tmp_path):
    unit = tmp_path / "app.service"
    unit.write_text("[Service]\nExecStart=/bin/true\n" + (EXAMPLES / "systemd.conf").read_text())
    assert "app.service" not in run(["systemd-analyze", "verify", unit]).stderr


@pytest.mark.quick
def test_the_examples_name_only_settings_that_exist():
    known = (ROOT / "src" / "settings" / "settings.c").read_text()
    names = {name for example in EXAMPLES.iterdir()
             for name in re.findall(r"PROFHTTP_\w+", example.read_text())}
    assert names and all(f'"{name}"' in known for name in names)
