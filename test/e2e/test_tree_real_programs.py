"""Trees as they come: nginx, gunicorn, PostgreSQL, a start script and make."""

import contextlib
import grp
import os
import signal
from collections import Counter
from pathlib import Path

import pytest

from support.places import IS_ROOT, USER
from support.programs import program
from support.tools import free_port, run
from support.trees import (WSGI_APP, children_of, is_alive, is_listening, members, traffic,
                           wait_for_members, wait_for_workers)
from support.waiting import wait_until

NGINX_CONF = """
daemon on;
user {user} {group};
worker_processes 2;
pid nginx.pid;
error_log error.log notice;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    gzip on; gzip_types *; gzip_comp_level 9;
    server {{ listen 127.0.0.1:{port}; root .; }}
}}
"""


@pytest.fixture
def nginx(launch, workdir):
    port, pid_file = free_port(), workdir / "nginx.pid"
    (workdir / "page").write_text(os.urandom(200_000).hex())
    (workdir / "nginx.conf").write_text(NGINX_CONF.format(
        user=USER.pw_name, group=grp.getgrgid(USER.pw_gid).gr_name, port=port))
    app = launch(["nginx", "-p", workdir, "-c", "nginx.conf", "-e", "error.log"], root=True)
    assert app.wait() == 0
    master = int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the pid file"))
    yield app, master, port
    with contextlib.suppress(ProcessLookupError):
        os.killpg(master, signal.SIGKILL)


@pytest.mark.quiet
def test_nginx_through_a_reload_and_a_quit(nginx, workdir):
    app, master, port = nginx
    old = wait_for_workers(app, master, 2)
    assert app.status()["pid"] == master
    wait_until(lambda: not IS_ROOT or all(
        f"Uid:\t{USER.pw_uid}" in Path(f"/proc/{pid}/status").read_text() for pid in old),
        "the workers to drop root")
    assert wait_for_workers(app, master, 2) == old
    assert members(app)[min(old)]["cmdline"] == "nginx: worker process"

    with traffic(port, "/page"):
        assert "pid=all" in app.profile("/profile/cpu?seconds=1").warnings[0]
        pending = app.begin_capture("/profile/cpu?seconds=3&pid=all")
        wall = app.profile("/profile/wall?seconds=1&pid=all")
        os.kill(master, signal.SIGHUP)
        new = wait_for_workers(app, master, 2, unlike=old)
        cpu = pending.response().profile().check()
    assert cpu.share("ngx_process_events_and_timers") > 0.9
    compressing = cpu.total(lambda s: {"deflate", "ngx_process_events_and_timers"} <= set(s.stack))
    assert compressing >= 0.99 * cpu.total("deflate") > 0
    assert cpu.warnings == []
    assert old & set(cpu.by_label("pid")) and new & set(cpu.by_label("pid"))
    assert wall.total("ngx_master_process_cycle") == pytest.approx(3e9, rel=0.2)
    app.get(f"/heap?pid={min(new)}").ok()

    os.kill(master, signal.SIGQUIT)
    wait_until(lambda: not any(map(is_alive, [master, *new])), "nginx to quit", 5)
    wait_until(lambda: not is_listening(app.port), "the port to be free")
    assert not (workdir / "nginx.pid").exists()
    log = (workdir / "error.log").read_text()
    assert log.count("exited with code 0") == 4 and "[alert]" not in log and "profhttp" not in log
    assert len(app.log()) == 1


def test_gunicorn(launch, workdir):
    port = free_port()
    (workdir / "site_app.py").write_text(WSGI_APP)
    app = launch(["gunicorn", "-w", "2", "-b", f"127.0.0.1:{port}", "site_app"])
    workers = wait_for_workers(app, app.pid, 2)
    with traffic(port, "/"):
        cpu = app.profile("/profile/cpu?seconds=2&pid=all")
    assert cpu.share("application") > 0.8
    assert cpu.share(lambda sample: sample.labels["pid"] in workers) > 0.9
    assert set(app.profile("/heap?pid=all").by_label("pid")) >= workers

    os.kill(min(workers), signal.SIGKILL)
    wait_for_workers(app, app.pid, 2, unlike={min(workers)})
    app.popen.terminate()
    assert app.wait() == 0 and len(app.log()) == 1 and not is_listening(app.port)


@pytest.fixture
def postgres(launch, workdir):
    tools, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    setup = [tools / "initdb", "--no-sync", "-A", "trust", "-U", "test", "data"]
    assert launch(setup, preload=False).wait() == 0
    app = launch([tools / "pg_ctl", "start", "-D", "data", "-l", "log", "-o",
                  f"-p {port} -h 127.0.0.1 -k '' -c fsync=off"])
    status = app.wait()
    master = int((workdir / "data" / "postmaster.pid").read_text().split()[0])
    try:
        assert status == 0
        yield app, master, [tools / "psql", "-XAt", "-h", "127.0.0.1", "-p", port, "-U", "test",
                            "postgres", "-c"]
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(master, signal.SIGQUIT)
        wait_until(lambda: not is_alive(master), "PostgreSQL to end")


def test_postgresql_started_by_pg_ctl(postgres, workdir):
    app, master, psql = postgres
    wait_until(lambda: set(members(app)) == {master, *children_of(master)}, "its processes")
    assert app.status()["pid"] == master
    assert any("checkpointer" in entry["cmdline"] for entry in members(app).values())

    pending = app.begin_capture("/profile/cpu?seconds=60&pid=all")
    query = "select pg_backend_pid(), count(md5(i::text)) from generate_series(1, 500000) i"
    backend = int(run([*psql, query]).stdout.partition("|")[0])
    wait_until(lambda: not is_alive(backend), "the backend to end")
    app.get("/profile/cpu?seconds=1&force=true").ok()
    cpu = pending.response().profile()
    assert cpu.share(lambda sample: sample.labels["pid"] == backend) > 0.8
    assert cpu.share("PostgresMain") > 0.8 and cpu.total("md5_text")
    assert "WaitEventSetWait" in app.get("/debug/pprof/goroutine?debug=1&pid=all").ok().text

    os.kill(master, signal.SIGINT)
    wait_until(lambda: not is_alive(master), "a clean shutdown")
    log = (workdir / "log").read_text()
    assert "database system is shut down" in log and "profhttp" not in log
    wait_until(lambda: not is_listening(app.port), "the port to be free")
    assert len(app.log()) == 1


def test_stacks_pass_through_postgresqls_jit(postgres):
    app, master, psql = postgres
    wait_until(lambda: set(members(app)) == {master, *children_of(master)}, "its processes")
    pending = app.begin_capture("/profile/cpu?seconds=60&pid=all")
    query = "select count(md5(i::text)), sum(i % 7) from generate_series(1, 1500000) i"
    assert "JIT:" in run([*psql, f"set jit_above_cost = 0; explain analyze {query}"]).stdout
    app.get("/profile/cpu?seconds=1&force=true").ok()
    samples = pending.response().profile().samples
    generated = [sample for sample in samples
                 if any(at.mapping and at.mapping.file == "[anon]" for at in sample.locations)]
    assert generated and all("PostgresMain" in sample.stack for sample in generated), generated


@pytest.mark.parametrize("last_line", ["exec {} light", "{} light", "{} light &"])
def test_a_start_script(launch, workdir, last_line):
    script = workdir / "start.sh"
    script.write_text(f"#!/bin/bash\ncd $(dirname $0)\n{last_line.format(program('burn.c'))}\n")
    script.chmod(0o755)
    app = launch(["./start.sh"])
    wait_until(lambda: "ready" in app.stdout(), "the program")
    (pid,) = wait_until(lambda: [pid for pid, entry in members(app).items()
                                 if entry["name"] == "burn"], "it to be listed")
    wait_for_members(app, [pid] if "&" in last_line else {pid, app.pid})
    assert app.profile("/profile/cpu?seconds=1&pid=all").total("light")
    assert len(app.stderr().splitlines()) == 1


@pytest.mark.quiet
def test_the_jobs_of_make_get_their_share(launch, workdir):
    """One long job and thirty short ones use the same CPU time, all within the capture."""
    for name in ["long", "short"]:
        (workdir / name).symlink_to(program("job.c"))
    shorts = " ".join(f"short{i}" for i in range(30))
    (workdir / "Makefile").write_text(
        f"all: long0 {shorts}\ngo:\n\t@read line\n"
        f"long0: go\n\t@./long 0.9\n{shorts}: go\n\t@./short 0.03\n")
    app = launch(["make", "-j2"], {"JOB_LOG": workdir / "used"})
    pending = app.begin_capture("/profile/cpu?seconds=60&hz=250&pid=all")
    app.send("go")
    cpu = pending.response().profile().check()
    assert app.wait() == 0 and app.stdout() == "done\n" * 31
    # Starting a process adds to its time, by an amount that depends on the processor.
    used = Counter()
    for name, nanoseconds in map(str.split, (workdir / "used").read_text().splitlines()):
        used[name] += int(nanoseconds)
    by_name = cpu.by_label("process")
    assert by_name["long"] == pytest.approx(used["long"], rel=0.1)
    assert by_name["short"] == pytest.approx(used["short"], rel=0.2)
    assert cpu.total("crunch") > 0.6 * 1.8e9
    assert len(app.stderr().splitlines()) == 1
