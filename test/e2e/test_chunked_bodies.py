"""Request bodies with Transfer-Encoding: chunked."""

import socket
import time
from http.client import HTTPResponse

import pytest

from support.programs import program

REST_OF_HEAD = b" HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: Chunked\r\n\r\n"
HEAD = b"POST /convert?format=folded" + REST_OF_HEAD
PLAIN = b"5\r\nmain;\r\n4\r\nf 7\n\r\n0\r\n\r\n"
EXTENDED = b'5;name=value\r\nmain;\r\n04 ;a;b="c;d"\r\nf 7\n\r\n0;last\r\nSum: 1\r\nMore: 2\r\n\r\n'
ANSWER = 200, "main;f 7\n"


def ask(app, *pieces, ends_sending=False):
    """The status and the text of the answer."""
    with app.connect() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(8)  # less than the server waits for a silent client
        for piece in pieces:
            connection.sendall(piece)
            time.sleep(0.002)
        if ends_sending:
            connection.shutdown(socket.SHUT_WR)
        response = HTTPResponse(connection)
        response.begin()
        answer = response.status, response.read().decode()
        assert connection.recv(1) == b""
        return answer


@pytest.mark.parametrize("pieces", [
    pytest.param([HEAD + EXTENDED], id="at-once"),
    pytest.param([HEAD, EXTENDED], id="head-first"),
    pytest.param([bytes([byte]) for byte in HEAD + EXTENDED], id="byte-by-byte"),
    pytest.param([HEAD[:-2] + b"Expect: 100-continue\r\n\r\n", EXTENDED], id="expect"),
    pytest.param([HEAD[:-2] + b"Content-Length: 3\r\n\r\n" + EXTENDED], id="with-a-length"),
    pytest.param([b"POST http://localhost/convert?format=folded" + REST_OF_HEAD + EXTENDED],
                 id="whole-url"),
])
def test_extensions_and_trailers_are_ignored(shared_app, pieces):
    assert ask(shared_app, *pieces) == ANSWER


def test_a_long_body_arrives_whole(shared_app):
    chunks = (b"%X;n=%d\r\n%b\r\n" % (4 * n, n, b"a 1\n" * n) for n in range(1, 1001))
    assert ask(shared_app, HEAD + b"".join(chunks) + b"0\r\n\r\n") == (200, "a 500500\n")


def test_a_json_body_ends_with_its_data(shared_app):
    assert ask(shared_app, b"POST /mode" + REST_OF_HEAD + b"2;a\r\n{}\r\n", b"0\r\n\r\n")[0] == 200


@pytest.mark.parametrize("body, cause", [
    (b"main;f 7\n", "chunk 1 of the body is malformed: its size is not a hexadecimal number"),
    (b"1\r\na\r\n\r\n", "chunk 2 of the body is malformed: its size is not"),
    (b";a\r\n", "not a hexadecimal"), (b"-1\r\n", "not a hexadecimal"),
    (b"0x5\r\n", "not a hexadecimal"), (b"1 1\r\n", "not a hexadecimal"),
    (b"1" + b"0" * 16 + b"\r\n", "more than 16 digits"),
    (b"4\na 1\n\n0\n\n", "CR LF"), (b"4;a\rb\r\n", "CR LF"),
    (b"2\r\nmain 1\r\n0\r\n\r\n", "does not end where its size says"),
    (b"4;\0\r\n", "control character"),
    pytest.param(b"4;" + b"x" * (8 << 20), "over 1 MiB", id="endless-extension"),
    pytest.param(b"0\r\n" + b"A: b\r\n" * (1 << 19), "over 1 MiB", id="endless-trailers"),
])
def test_a_malformed_chunk_is_named(shared_app, body, cause):
    status, text = ask(shared_app, HEAD + body)
    assert status == 400 and cause in text


def test_a_body_is_whole_only_with_its_last_chunk(shared_app):
    for size in range(PLAIN.index(b"0\r\n") + 3):
        status, text = ask(shared_app, HEAD + PLAIN[:size], ends_sending=True)
        assert status == 400 and "before its end" in text
    assert ask(shared_app, HEAD + PLAIN[:-2], ends_sending=True) == ANSWER


def test_a_program_with_its_own_civetweb_takes_plain_chunks(launch):
    app = launch([program("burn.c", "-Wl,--no-as-needed", "-lcivetweb"), "idle"])
    assert ask(app, HEAD + PLAIN) == ANSWER
    status, text = ask(app, HEAD + EXTENDED)
    assert status == 400 and "without chunk extensions" in text
