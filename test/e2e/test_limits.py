"""Clients that send too much, too little or nonsense do not keep the others out."""

import contextlib
import random
import socket

import pytest

from support.waiting import wait_until

HEAD = b"HTTP/1.1\r\nHost: localhost\r\n"
STALLED = {
    "silent": b"",
    "in-headers": b"GET /mode " + HEAD + b"X-Slow: ",
    "in-body": b"POST /convert " + HEAD + b"Content-Length: 1000\r\n\r\nmain",
    "kept-alive": b"GET /mode " + HEAD + b"Connection: keep-alive\r\n\r\n",
}


def send(app, data):
    """Opens a connection and sends `data`, unless the server hangs up first."""
    connection = app.connect()
    with contextlib.suppress(ConnectionError):
        connection.sendall(data)
    return connection


def read_to_end(connection):
    answer = b""
    with contextlib.suppress(ConnectionError):
        while chunk := connection.recv(65536):
            answer += chunk
    return answer


def assert_answers(app):
    for path in "/mode", "/metrics":
        app.get(path, timeout=5).ok()


@pytest.mark.parametrize("path", ["/", "/mode", "/cpu", "/convert", "/pprof/symbol"])
def test_a_huge_body_is_refused_unread(shared_app, path):
    shared_app.post(path, headers={"Content-Length": str(1 << 40)}, timeout=5).error(413)


def test_a_chunked_body_has_a_limit_too(shared_app):
    chunk = b"100000\r\n" + b"a 1\n" * (1 << 18) + b"\r\n"
    start = b"POST /convert " + HEAD + b"Transfer-Encoding: chunked\r\n\r\n"
    with send(shared_app, start + chunk * 33) as connection:
        # The reset that unread data causes may overtake the answer.
        assert read_to_end(connection)[:12] in (b"HTTP/1.1 413", b"")
    assert_answers(shared_app)


@pytest.mark.parametrize("how", STALLED)
def test_stalled_clients_do_not_lock_out_mode_and_metrics(heap_app, how):
    with contextlib.ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(send(heap_app, STALLED[how]))
        assert_answers(heap_app)
        assert len(heap_app.own_threads()) < 100


@pytest.mark.quiet
def test_clients_that_never_read_do_not_lock_out_mode_and_metrics(heap_app):
    # Too large for the kernel's buffers, so that the server waits to write.
    body = b"".join(b"%s%d 1\n" % (b"f" * 2000, n) for n in range(3000))
    start = b"POST /convert?format=folded %bContent-Length: %d\r\n\r\n" % (HEAD, len(body))
    with contextlib.ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(send(heap_app, start + body))
        assert_answers(heap_app)


def test_idle_connections_are_closed(heap_app):
    for connection in [send(heap_app, data) for data in STALLED.values()]:
        with connection:
            connection.settimeout(45)
            read_to_end(connection)


def test_nonsense_gets_no_profile_and_leaves_nothing_behind(heap_app):
    generator = random.Random(1)
    for data in [
        b"\r\n\r\n", b"GET\r\n\r\n", b"GET /heap HTTP/9.9\r\n\r\n", b"\x16\x03\x01\x02\x00\x01",
        b"GET /" + b"x" * 100_000 + b" " + HEAD + b"\r\n",
        b"GET /heap " + HEAD + b"X-Long: " + b"x" * 100_000 + b"\r\n\r\n",
        b"GET /profile/cpu?seconds=%&%zz=%f&=&& " + HEAD + b"\r\n",
        b"POST /mode " + HEAD + b"Content-Length: -5\r\n\r\n{}",
        b"POST /convert " + HEAD + b"Transfer-Encoding: chunked\r\n\r\nffffffffffffffff\r\n",
        b"POST /convert " + HEAD + b"Content-Length: 1000\r\n\r\nmain 1\n",
        *(generator.randbytes(300) + b"\r\n\r\n" for _ in range(50)),
    ]:
        with send(heap_app, data) as connection:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_WR)
            assert b" 200 " not in read_to_end(connection)[:20], data[:60]
    assert_answers(heap_app)
    wait_until(lambda: not heap_app.captures(), "no capture")
    assert len(heap_app.stderr().splitlines()) == 1


def test_a_request_that_cannot_be_read_is_told_what_to_send(heap_app):
    def answer(request_line, header_bytes):
        data = request_line + HEAD + b"X-Long: " + b"x" * header_bytes + b"\r\n\r\n"
        with send(heap_app, data) as connection:
            return read_to_end(connection)

    assert answer(b"GET /mode ", 16_000).startswith(b"HTTP/1.1 200 ")
    for refusal in answer(b"FETCH /mode ", 1), answer(b"GET /mode ", 16_384):
        assert b"X-Go-Pprof: 1" in refusal and b"at most 16 KiB" in refusal


def test_a_client_that_leaves_during_the_answer_raises_no_sigpipe(heap_app):
    for _ in range(50):
        heap_app.begin("GET", "/?action=dump_stats").disconnect()
    assert_answers(heap_app)
    assert heap_app.wait() == 0
