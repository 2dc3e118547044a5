"""Commands that the tests call, without the library. A missing one fails the test."""

import os
import socket
import subprocess

from .places import stage

# Below the range from which the kernel gives ports to clients, and to servers that ask for any.
PORTS = range(20000, 30000)
_port_claims = []


def run(argv, *, check=True, env=None, timeout=150, **options):
    """Runs a command to its end, and returns the CompletedProcess with its output as text."""
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    # Go refuses to work without a cache folder, and CI may have no home.
    cache = {} if "HOME" in os.environ else {"GOCACHE": str(stage() / "go")}
    done = subprocess.run(
        [str(word) for word in argv], capture_output=True, text=True, errors="replace",
        env={**os.environ, **cache, **(env or {})}, timeout=timeout, **options)
    if check:
        assert done.returncode == 0, f"{argv} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def _profiler_client(argv, check):
    # Both keep a copy of each profile that they fetch, by default in the home folder.
    folder = str(stage())
    env = {"PPROF_TMPDIR": folder, "JEPROF_TMPDIR": folder, "no_proxy": "127.0.0.1"}
    return run(argv, check=check, env=env, cwd=folder)


def go_pprof(*arguments, check=True):
    """Runs `go tool pprof`."""
    return _profiler_client(["go", "tool", "pprof", *arguments], check)


def jeprof(*arguments, check=True):
    """Runs jemalloc's `jeprof`."""
    return _profiler_client(["jeprof", *arguments], check)


def _can_bind(listener, address):
    try:
        listener.bind(address)
    except OSError:
        return False
    return True


def free_port():
    """A loopback port for a server that cannot choose its own. No other test gets it meanwhile."""
    for port in PORTS:
        # An abstract socket's name stands for the port among all runs of the tests, until this
        # process ends.
        claim = socket.socket(socket.AF_UNIX)
        with socket.socket() as probe:
            if (_can_bind(claim, f"\0profhttp-test-port-{port}")
                    and _can_bind(probe, ("127.0.0.1", port))):
                _port_claims.append(claim)
                return port
        claim.close()
    raise AssertionError(f"no port is free in {PORTS}")
