"""Who is let in: the address, the token, Host, and requests that another site makes."""

import base64
import json

import pytest

from support.client import Client
from support.process import OWN_NETWORK, in_namespaces
from support.programs import program
from support.tools import go_pprof

pytestmark = pytest.mark.quick

TOKEN = "open-sesame-4f9c"
ROUTES = ["/", "/mode", "/status", "/metrics", "/heap", "/processes", "/targets", "/memory",
          "/debug/pprof/", "/debug/pprof/cmdline", "/static/nothing.js", "/nothing"]
# An address that is not loopback, and exists only in the test's own network namespace.
OUTER = "192.0.2.1"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


@pytest.fixture(scope="module")
def locked(module_launch):
    return module_launch([program("heap.c")], {"PROFHTTP_TOKEN": TOKEN, "PROFHTTP_LOG": "debug"})


def test_every_route_needs_the_token(locked):
    for path in [*ROUTES, "/profiler/start", f"/mode?token={TOKEN}"]:
        response = locked.get(path)
        response.error(401)
        # Or a browser would not ask for it.
        assert "Basic" in " ".join(response.headers.get_all("WWW-Authenticate"))
    locked.set_heap_active(False).error(401)
    mode = Client(locked.url, bearer(TOKEN)).mode()
    assert mode["memory_active"] and not mode["cpu_active"]


@pytest.mark.parametrize("headers", [
    bearer(TOKEN), {"authorization": f"bearer {TOKEN}"}, basic("", TOKEN), basic("anyone", TOKEN),
])
def test_the_token_as_bearer_or_password(locked, headers):
    locked.get("/mode", headers=headers).ok()


@pytest.mark.parametrize("headers", [
    bearer(""), bearer(TOKEN[:-1]), bearer(TOKEN + "x"), bearer(TOKEN.upper()), bearer(TOKEN * 200),
    basic(TOKEN, ""), basic("anyone", TOKEN + "\0x"), {"Authorization": "Basic %%%="},
    {"Authorization": "Basic"}, {"Authorization": TOKEN},
])
def test_what_is_nearly_the_token(locked, headers):
    locked.get("/mode", headers=headers).error(401)


def test_go_passes_the_token_from_its_url(locked):
    locked.ask(f"keep a 1 {32 << 20}")
    url = locked.url_of("/heap").replace("//", f"//pprof:{TOKEN}@")
    assert "site_a" in go_pprof("-top", url).stdout


def test_the_token_is_never_logged_or_served(locked):
    for path in ROUTES:
        response = locked.get(path, headers=bearer(TOKEN))
        assert TOKEN not in response.text + str(response.headers)
    assert TOKEN not in locked.stderr() + locked.address_file.read_text()


def test_the_token_from_a_file(launch, workdir):
    (workdir / "token").write_text(f"{TOKEN}\n")
    app = launch([program("heap.c")], {"PROFHTTP_TOKEN_FILE": workdir / "token"})
    app.get("/mode").error(401)
    app.get("/mode", headers=bearer(TOKEN)).ok()


@pytest.mark.parametrize("name, value", [
    ("PROFHTTP_BIND", "0.0.0.0"),
    ("PROFHTTP_BIND", "::"),
    ("PROFHTTP_BIND", "127.0.0.1.5"),
    ("PROFHTTP_BIND", "127.0.0.1:80,0.0.0.0"),
    ("PROFHTTP_TOKEN_FILE", "/no/such/file"),
    ("PROFHTTP_TOKEN_FILE", "/dev/null"),
    ("PROFHTTP_ALLOWED_HOSTS", "http://proxy.test/a path"),
])
def test_a_bad_access_setting_means_no_server(launch, name, value):
    app = launch([program("burn.c"), "idle"], {name: value}, server=False, wrapper=OWN_NETWORK)
    app.wait_for_output("ready")
    assert name in app.stderr()
    assert len(app.proc("net/tcp").read_text().splitlines()) == 1, "only the heading"
    assert not app.address_file.exists()


@pytest.mark.parametrize("env, options, reached", [
    ({}, [], False),
    ({"PROFHTTP_BIND": OUTER, "PROFHTTP_INSECURE": 1}, [], True),
    ({"PROFHTTP_BIND": "0.0.0.0", "PROFHTTP_TOKEN": TOKEN}, [], False),
    ({"PROFHTTP_BIND": "0.0.0.0", "PROFHTTP_TOKEN": TOKEN}, ["--oauth2-bearer", TOKEN], True),
    ({"PROFHTTP_BIND": "::", "PROFHTTP_TOKEN": TOKEN}, ["--oauth2-bearer", TOKEN], True),
    ({"PROFHTTP_BIND": "::", "PROFHTTP_INSECURE": 1}, ["--connect-to", "::[::1]:"], True),
], ids=["default", "insecure", "without-token", "with-token", "ipv4-to-both", "ipv6-to-both"])
def test_an_address_other_than_loopback(launch, env, options, reached):
    # Nothing outside the namespace can connect, so curl asks its own server.
    network = in_namespaces("--net", f"ip link set lo up && ip address add {OUTER} dev lo")
    app = launch(["curl", "--silent", "--fail", *options, f"http://{OUTER}:6060/status"],
                 {"PROFHTTP_PORT": 6060, **env}, server=False, wrapper=network)
    assert (app.wait() == 0) == reached
    assert app.address_file.exists()
    if reached:
        assert json.loads(app.stdout())["pid"] == app.pid


@pytest.mark.parametrize("host", [
    "localhost", "LOCALHOST:6060", "127.0.0.1", "127.0.0.1:16060", "[::1]:6060",
])
def test_loopback_hosts_are_accepted_at_any_port(shared_app, host):
    shared_app.get("/mode", headers={"Host": host}).ok()


@pytest.mark.parametrize("host", [
    "elsewhere.test", "localhost.elsewhere.test", "127.0.0.1.elsewhere.test", "notlocalhost",
    "localhost:80@elsewhere.test", OUTER,
])
def test_other_hosts_are_refused(shared_app, host):
    assert "PROFHTTP_ALLOWED_HOSTS" in shared_app.get("/mode", headers={"Host": host}).error(403)


def test_allowed_hosts(launch):
    app = launch([program("heap.c")], {"PROFHTTP_ALLOWED_HOSTS": "one.test, Two.test"})
    for host in "one.test", "two.test:8443", "localhost":
        app.get("/mode", headers={"Host": host}).ok()
    for host in "one.tes", "sub.one.test", "one.test.elsewhere.test":
        app.get("/mode", headers={"Host": host}).error(403)
    # The page's own requests, through a proxy that ends TLS.
    app.post("/mode", data={}, headers={"Host": "one.test", "Origin": "https://one.test"}).ok()


def test_with_a_token_any_host_will_do(locked):
    locked.get("/mode", headers={"Host": "elsewhere.test", **bearer(TOKEN)}).ok()


@pytest.mark.parametrize("headers", [
    {"Origin": "https://elsewhere.test"},
    {"Origin": "null"},
    {"Origin": "http://127.0.0.1:1"},
    {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors", "Sec-Fetch-Dest": "image"},
    {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"},
    {"Sec-Fetch-Site": "same-site"},
], ids=["origin", "null", "other-port", "image", "link", "same-site"])
def test_another_site_can_neither_start_nor_change_anything(shared_app, locked, headers):
    # A browser sends a password that it remembers, whoever asks.
    for url, credentials in (shared_app.url, {}), (locked.url, basic("anyone", TOKEN)):
        site = Client(url, {**headers, **credentials})
        for path in ["/profiler/start", "/profiler/stop", "/profile/cpu?seconds=1",
                     "/profile/wall?seconds=1", "/debug/pprof/profile?seconds=1",
                     "/pprof/profile?seconds=1", "/heap"]:
            site.get(path).error(403)
        site.set_heap_active(False).error(403)
        site.post("/", form={"action": "deactivate"}).error(403)
        site.post("/convert", "main 1\n").error(403)
        mode = Client(url, credentials).mode()
        assert mode["memory_active"] and not mode["cpu_active"]


def test_a_link_from_another_site_may_choose_a_process_and_nothing_more(shared_app):
    link = Client(shared_app.url, {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"})
    script = Client(shared_app.url, {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "cors"})
    pid = f"pid={shared_app.pid}"
    for path in "/", f"/?{pid}", "/?pid=all", f"/debug/pprof/?{pid}":
        link.get(path).ok()
        script.get(path).error(403)
    for path in [f"/?{pid}&action=dump_stats", f"/?action=dump_stats&{pid}", "/?pid=all&x",
                 "/?pid=", f"/?{pid}%26action=dump_stats", f"/heap?{pid}", f"/status?{pid}"]:
        link.get(path).error(403)
    link.post(f"/?{pid}", form={"action": "deactivate"}).error(403)


def test_the_page_itself_and_the_address_bar_are_let_in(shared_app):
    own = {"Origin": shared_app.url.rstrip("/"), "Sec-Fetch-Site": "same-origin"}
    shared_app.post("/mode", data={}, headers=own).ok()
    shared_app.get("/heap", headers={"Sec-Fetch-Site": "none"}).ok()


@pytest.mark.parametrize("path", ["/", "/profile/heap?format=html", "/profile/heap?format=svg"])
def test_pages_carry_a_strict_policy(shared_app, path):
    headers = shared_app.get(path).ok().headers
    policy = {name: sources for name, *sources in
              (rule.split() for rule in headers["Content-Security-Policy"].split(";") if rule)}
    assert policy["default-src"] in (["'none'"], ["'self'"])
    assert "frame-ancestors" in policy or headers["X-Frame-Options"] == "DENY"
    assert not {"*", "'unsafe-inline'", "'unsafe-eval'"} & set(policy.get("script-src", []))
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Access-Control-Allow-Origin"] is None
