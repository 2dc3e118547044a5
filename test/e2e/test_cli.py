"""The command on files, pipes and URLs."""

import base64
import contextlib
import gzip
import http.server
import os
import pty
import re
import subprocess
import tarfile
import threading
import time

import pytest

from support.command import COMMAND, SAMPLES, converted, folded, profhttp
from support.made_up import made_up_pprof
from support.places import ROOT
from support.tools import free_port, go_pprof

pytestmark = pytest.mark.quick

CPU = SAMPLES / "cpu.pb.gz"
COMMANDS = ["run", "list", "top", "postmortem", "convert", "diff"]


def failure(status, *arguments, **options):
    done = profhttp(*arguments, check=False, **options)
    assert (done.returncode, done.stdout) == (status, "")
    return done.stderr


def on_terminal(*arguments):
    """The exit status, and what the command shows on a terminal."""
    master, slave = pty.openpty()
    with os.fdopen(master, "rb", buffering=0) as screen:
        done = subprocess.run([COMMAND, *arguments], stdin=slave, stdout=slave, stderr=slave,
                              env={"TERM": "xterm"}, timeout=60)
        os.close(slave)
        shown = b""
        # One read may return before the last write has arrived. The end is told by an error.
        with contextlib.suppress(OSError):
            while more := screen.read(4096):
                shown += more
        return done.returncode, shown.decode()


PARSE = "parse<[u8: 4]>"
NAMED = {("main", "serve", PARSE): 60, ("main", "serve", PARSE, "deflate"): 30, ("[lost]",): 1}
SAVED = {
    "cpu.pb.gz": {**NAMED, ("[cut]", "libzip.so.1+0x1340"): 9},
    "cpu.folded": {**NAMED, ("[cut]", "libzip.so.1+0x1340"): 9},
    "cpu.mzfg": {**NAMED, ("[cut]", "0x7f0000001340"): 9},
    "cpu.legacy": {("shop+0x1010", "shop+0x1120"): 60, ("[cut]", "libzip.so.1+0x1340"): 9,
                   ("shop+0x1010", "shop+0x1120", "libzip.so.1+0x1230"): 30, ("[lost]",): 1},
    **dict.fromkeys(["heap.pb.gz", "heap.mzfg"], {
        ("main", "serve", PARSE): 8 << 20, ("[cut]", "deflate"): 16 << 20}),
    **dict.fromkeys(["heap.heap", "heap.text"], {
        ("shop+0x1010", "shop+0x1120"): 8 << 20, ("[cut]", "libzip.so.1+0x1230"): 16 << 20}),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_saved_by_version_0_1_still_open(name):
    """A promise to users: add sample files, but never write these again."""
    assert folded("convert", SAMPLES / name) == SAVED[name]


def test_help_and_version():
    assert re.fullmatch(r"profhttp \d+\.\d+\.\d+\n", profhttp("--version").stdout)
    overview = profhttp("--help").stdout
    assert all(f"  {name} " in overview for name in COMMANDS)
    assert failure(2) == overview
    assert profhttp("help", "diff").stdout == profhttp("diff", "-h").stdout


def test_the_manual_has_every_option():
    manual = (ROOT / "docs" / "profhttp.1").read_text().replace("\\-", "-")
    options = {option for name in COMMANDS
               for option in re.findall(r"--[a-z][a-z-]+", profhttp(name, "--help").stdout)}
    assert set(re.findall(r"--[a-z][a-z-]+", manual)) == options | {"--version"}


@pytest.mark.parametrize("arguments, cause", [
    (["frobnicate"], 'no command "frobnicate"'),
    (["top", "--colour"], "no option --colour"),
    (["top", "-xq"], "no option -x"),
    (["top", "-n"], "-n needs a value"),
    (["top", "-s", "0"], "from 1 to 3600"),
    (["convert", "-f", "pdf"], "pprof, svg"),
    (["convert", "--strip", "a("], "offset 2"),
    (["diff", CPU], "needs BEFORE AFTER"),
    (["diff", CPU, CPU, "third"], '"third" is one argument too many'),
    (["run"], "PROGRAM"),
    (["run", "-f", "svg", "true"], "Add -o FILE"),
])
def test_a_wrong_command_line(arguments, cause):
    assert cause in failure(2, *arguments)


@pytest.mark.parametrize("arguments, cause", [
    (["top", "/nonexistent"], "/nonexistent: No such file"),
    (["top", SAMPLES], "Is a directory"),
    (["top", "localhost:6060"], "must start with http://"),
    (["top"], "standard input: The profile is empty"),
    (["top", "/dev/zero"], "limit of 32 MiB. Use --large"),
    (["top", COMMAND], "not a profile"),
    (["top", CPU, "-t", "alloc_space"], "It has: samples, cpu"),
    (["convert", CPU, "-f", "jemalloc"], "only heap profiles"),
    (["convert", CPU, "-o", "/nonexistent/out"], "Cannot write /nonexistent/out"),
    (["convert", CPU, "-o", "/dev/full"], "No space left"),
    (["diff", CPU, SAMPLES / "heap.pb.gz"], "different things"),
])
def test_a_failure_names_its_cause(arguments, cause):
    assert cause in failure(1, *arguments)


def test_a_tar_archive_is_told_from_a_profile_that_has_its_magic_word(tmp_path):
    for style in tarfile.GNU_FORMAT, tarfile.PAX_FORMAT:
        with tarfile.open(tmp_path / "profiles.tar", "w", format=style) as archive:
            archive.add(CPU, "cpu.pb.gz")
        assert "is a tar archive" in failure(1, "top", tmp_path / "profiles.tar")
    files = [gzip.decompress(made_up_pprof([(["x" * shift + "mustard" * 100], 1)]))
             for shift in range(7)]
    [lookalike] = [data for data in files if data[257:262] == b"ustar"]
    (tmp_path / "mustard.pb").write_bytes(lookalike)
    assert "mustard" in profhttp("top", tmp_path / "mustard.pb").stdout


def test_input_cannot_steer_the_terminal():
    assert "\x1b" not in failure(1, "top", input="a long first line 1\n\x1b[2Jb")
    assert "\x1b" not in profhttp("top", input="a long first line 1\n\x1b[2Jb 1").stdout


@pytest.mark.parametrize("name, start", [
    ("out.prof", b"\x1f\x8b"), ("out.svg", b"<"), ("out.HTML", b"<!"), ("out.mzfg", b"mz_fg"),
    ("out.folded", b"[cut];"), ("out.txt", b"Type: cpu"), ("out.legacy", b"\0" * 8 + b"\3"),
])
def test_the_ending_picks_the_format(tmp_path, name, start):
    profhttp("convert", CPU, "-o", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)
    assert os.listdir(tmp_path) == [name]


def test_a_failure_leaves_the_old_output(tmp_path):
    (tmp_path / "out.heap").write_text("precious")
    failure(1, "convert", CPU, "-o", tmp_path / "out.heap")
    assert (tmp_path / "out.heap").read_text() == "precious"


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    profhttp("convert", "-f", "folded", "-o", tmp_path / "pipe", input="a;b 1\n")
    assert os.read(reader, 100) == b"a;b 1\n"
    os.close(reader)


def test_inputs_add_up_and_strip():
    assert folded("convert", CPU, CPU, "--strip-mapping", "libzip", "--strip", "^serve$",
                  "--strip-below", "lost") == {
        ("main", PARSE): 180, ("[cut]",): 18, ("[stripped]",): 2}


def test_large_raises_the_limit():
    assert folded("convert", "--large", input="a 1\n" + " " * (33 << 20)) == {("a",): 1}


def test_top_by_type_and_rows():
    table = profhttp("top", "-n1", "-t", "alloc_objects", SAMPLES / "heap.pb.gz").stdout
    assert table.endswith("65536  100.0%       65536  100.0%  parse<[u8; 4]>\n(and 4 more)\n")


def test_diff_is_a_table_and_go_reads_it(tmp_path):
    (tmp_path / "before").write_text("main;a 10\nmain;b 5\nmain;c 1\n")
    after = "main;a 4\nmain;b 7\nmain;c 1\n"
    table = profhttp("diff", tmp_path / "before", "-", input=after).stdout
    assert re.search(r"-6 +-75.0% .* a\n +2 +25.0% .* b\n.* main\n$", table)
    profhttp("diff", tmp_path / "before", "-", "-o", tmp_path / "change", input=after)
    assert re.search(r"-6 .* a\n +2 .* b\n", go_pprof("-top", tmp_path / "change").stdout)


def test_a_terminal_gets_no_binary_and_is_not_read():
    status, shown = on_terminal("convert", CPU)
    assert status == 2 and "not for a terminal" in shown
    status, shown = on_terminal("top")
    assert status == 1 and "Name a file" in shown


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        status, body = 200, CPU.read_bytes()
        if self.path.startswith("/slow"):
            time.sleep(1.2)
        if self.path == "/busy":
            status, body = 409, b"CPU profiling is\nalready running\n"
        self.send_response(status)
        self.send_header("Content-Length", str(len(body) + (self.path == "/cut")))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def server():
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as instance:
        instance.requests = []
        instance.url = f"http://127.0.0.1:{instance.server_port}"
        threading.Thread(target=instance.serve_forever, args=[0.01]).start()
        yield instance
        instance.shutdown()


def test_urls_and_seconds(server):
    assert converted(server.url).total() == 1e9
    profhttp("top", "-s", "3", server.url + "/?pid=all")
    profhttp("top", "-s", "3", server.url + "/profile/wall?seconds=9&hz=5")
    assert [path for path, _ in server.requests] == [
        "/profile/cpu?guard=0", "/profile/cpu?pid=all&seconds=3&guard=0",
        "/profile/wall?hz=5&seconds=3"]


def test_tokens(server, tmp_path):
    (tmp_path / "token").write_text("filed\n")
    profhttp("top", server.url, env={"PROFHTTP_TOKEN": "set"})
    profhttp("top", server.url, env={"PROFHTTP_TOKEN_FILE": str(tmp_path / "token")})
    profhttp("top", server.url.replace("//", "//:own@"), env={"PROFHTTP_TOKEN": "set"})
    assert [base64.b64decode(header.split()[1]) for _, header in server.requests] == [
        b":set", b":filed", b":own"]


def test_server_failures_are_shown_without_the_token(server):
    message = failure(1, "top", server.url.replace("//", "//me:secret@") + "/busy")
    assert "409: CPU profiling is already running\n" in message and "secret" not in message
    assert "remaining" in failure(1, "top", server.url + "/cut")
    assert "profhttp list" in failure(1, "top", f"http://127.0.0.1:{free_port()}")


def test_progress_only_on_a_terminal(server):
    status, shown = on_terminal("top", server.url + "/slow?seconds=2")
    assert status == 0 and "Capturing [" in shown and "\r\x1b[KType: cpu" in shown
    assert "\x1b" not in on_terminal("top", "-q", server.url)[1]
    assert profhttp("top", server.url).stderr == ""
