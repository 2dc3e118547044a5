"""Real programs, each with a fixed amount of work: a few seconds of CPU time.

A workload is a function of a Launcher, in whose working directory it prepares what it needs."""

from dataclasses import dataclass, field
from pathlib import Path

from measure import cc1plus_command
from support.programs import program
from support.tools import free_port


@dataclass
class Work:
    command: list
    port: int = 0  # of a server, which is ended once its clients have run in turn
    clients: list = field(default_factory=list)


def ab(port, path, requests):
    return ["ab", "-q", "-c", 4, "-n", requests, f"http://127.0.0.1:{port}{path}"]


def redis(launch):
    port = free_port()
    return Work(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], port,
                [["redis-benchmark", "-p", port, "-q", "-P", 16, "-r", 300000, "-d", 100,
                  "-n", 400000, "-t", "set,get,hset,lpush,lpop"]])


def flask(launch):
    port = free_port()
    return Work(["gunicorn", "-b", f"127.0.0.1:{port}", "--pythonpath",
                 program("python/shop.py").parent, "shop:app"], port,
                [ab(port, "/", 1200), ab(port, "/search?q=17", 2000), ab(port, "/report", 100)])


def cc1plus(launch):
    return Work(cc1plus_command(launch.workdir, functions=12))


def node(launch):
    port = free_port()
    return Work(["node", program("bench/service.cjs"), port], port, [ab(port, "/", 8000)])


def mariadb(launch):
    port = free_port()
    return Work(["mariadbd", "--no-defaults", f"--datadir={launch.workdir}", "--socket=socket",
                 "--bind-address=127.0.0.1", f"--port={port}", "--skip-grant-tables",
                 "--innodb-flush-log-at-trx-commit=0"], port,
                [["mariadb-slap", "--no-defaults", "-h", "127.0.0.1", "-P", port, "--concurrency=4",
                  "--auto-generate-sql", "--auto-generate-sql-add-autoincrement",
                  "--number-of-queries=40000"]])


def postgresql(launch):
    tools, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    setup = [tools / "initdb", "--no-sync", "-A", "trust", "-U", "test", "data"]
    assert launch(setup, preload=False).wait() == 0
    pgbench = [tools / "pgbench", "-h", "127.0.0.1", "-p", port, "-U", "test"]
    return Work([tools / "postgres", "-D", "data", "-p", port, "-h", "127.0.0.1", "-k", "",
                 "-c", "fsync=off"], port,
                [["sh", "-c", f"until {tools}/pg_isready -h 127.0.0.1 -p {port}; do :; done"],
                 [*pgbench, "-i", "postgres"], [*pgbench, "-c", 4, "-t", 1200, "postgres"]])


WORKLOADS = {workload.__name__: workload
             for workload in (redis, flask, cc1plus, node, mariadb, postgresql)}
