"""Clients other than the usual ones: IPv6, bare sockets, proxies, and strict readers."""

import gzip
import os
import shutil
import socket
from http.client import HTTPResponse

import pytest

from support.client import Client
from support.command import converted, profhttp
from support.programs import program
from support.waiting import wait_until


def exchange(app, text, ends_sending=False):
    """Sends the bytes as they are, and returns all that comes back."""
    with app.connect() as connection:
        connection.sendall(text.encode())
        if ends_sending:
            connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def test_a_tree_on_ipv6(launch):
    app = launch(["sh", "-c", '"$0" light; exit', program("burn.c")], {"PROFHTTP_BIND": "::1"})
    assert app.url == f"http://[::1]:{app.port}/"
    wait_until(lambda: len(app.get("/processes").json()) == 2, "the child")
    assert {target["targets"][0] for target in app.get("/targets").json()} == {f"[::1]:{app.port}"}
    assert "burn_sixty" in profhttp("top", "-s", "1", app.url + "?pid=all").stdout
    assert app.url in profhttp("list", "--all").stdout
    app.get("/status", headers={"Host": "other.example"}).error(403)
    app.get("/status", headers={"Host": "[2001:db8::1]"}).error(403)
    with pytest.raises(ConnectionRefusedError):
        Client(f"http://127.0.0.1:{app.port}/").get("/status")


@pytest.mark.parametrize("query", ["", "&pid=all"])
def test_a_client_may_end_its_sending_early(shared_app, query):
    path = f"/profile/cpu?seconds=1&guard=0&format=top{query}"
    answer = exchange(shared_app, f"GET {path} HTTP/1.0\r\n\r\n", ends_sending=True)
    assert answer.startswith(b"HTTP/1.1 200 ") and b"burn_sixty" in answer


@pytest.mark.parametrize("url, status", [
    ("http://127.0.0.1:{port}/profile/threads?format=text", 200),
    ("http://localhost:1/profile/threads?format=text", 200),
    ("HTTP://localhost/profile/threads?format=text", 200),
    ("http://[::1]:{port}/profile/threads?format=text", 200),
    ("http://[2001:db8::1]/status", 403),
    ("http://other.example", 403),
    ("http://other.example/status", 403),
    ("http://localhost/nowhere", 404),
])
def test_a_request_may_give_a_whole_url(shared_app, url, status):
    with shared_app.connect() as connection:
        connection.sendall(
            f"GET {url.format(port=shared_app.port)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        response = HTTPResponse(connection)
        response.begin()
        assert response.status == status
        assert status != 200 or b"threads profile" in response.read()


def test_http_1_0_gets_no_interim_answer(shared_app):
    answer = exchange(shared_app, "POST /convert?format=folded HTTP/1.0\r\nExpect: 100-continue\r\n"
                                  "Content-Length: 6\r\n\r\na;b 1\n")
    assert answer.startswith(b"HTTP/1.1 200 ") and answer.endswith(b"\r\n\r\na;b 1\n")


@pytest.mark.parametrize("query", ["{0}+0x1", "{0}%2B0x1", "{0}+0x1&pid={1}", "pid={1}&0x1+{0}"])
def test_addresses_in_the_query_are_named(shared_app, query):
    place = next(place for place in shared_app.profile("/profile/threads").locations
                 if place.lines and place.lines[-1].function.name == "main")
    query = query.format(hex(place.address), shared_app.pid)
    assert shared_app.get(f"/debug/pprof/symbol?{query}").ok().text == (
        f"num_symbols: 1\n{place.address:#x} main\n")


def test_a_path_that_is_not_utf8_is_escaped_and_can_still_be_opened(launch, workdir, tmp_path):
    path = workdir / os.fsdecode(b"caf\xe9")
    shutil.copy(program("burn.c"), path)
    app = launch([path, "idle"])
    app.wait_for_output("ready")
    response = app.get("/profile/threads?symbolize=0")
    for text in response.profile().strings:
        text.encode()  # fails for what was not UTF-8
    assert b"caf\\351" in gzip.decompress(response.body)
    (tmp_path / "unnamed").write_bytes(response.body)
    assert "main" in converted(tmp_path / "unnamed").names()
    assert "main" in app.profile("/profile/threads?pid=all").names()


def test_the_variables_of_a_kubernetes_service_are_no_settings(launch):
    link = "tcp://10.0.0.7:6060"
    app = launch(["env", f"PROFHTTP_PORT={link}", "PROFHTTP_SERVICE_HOST=10.0.0.7",
                  "PROFHTTP_SERVICE_PORT=6060", "PROFHTTP_SERVICE_PORT_HTTP=6060",
                  f"PROFHTTP_PORT_6060_TCP={link}", "PROFHTTP_PORT_6060_TCP_ADDR=10.0.0.7",
                  "PROFHTTP_PORT_6060_TCP_PORT=6060", "PROFHTTP_PORT_6060_TCP_PROTO=tcp",
                  f"PROFHTTP_WEB_PORT={link}", "PROFHTTP_PROT=1", "true"], server=False)
    assert app.wait() == 0
    complaints = [line for line in app.log() if "http://" not in line]
    assert len(complaints) == 1 and "PROFHTTP_PROT" in complaints[0]
