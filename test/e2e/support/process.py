"""Runs programs under the library, as an ordinary user, and ends them afterwards."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from .client import Client
from .places import IS_ROOT, USER, library, user_folder
from .waiting import wait_until

LOG_PREFIX = "profhttp: "
PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def in_namespaces(kind, setup):
    """A wrapper that runs the shell command `setup` as the root of new namespaces."""
    return ["unshare", "--map-root-user", kind, "sh", "-c", f'{setup} && exec "$@"', "sh"]


# No port is taken in here, and nothing outside can connect: not even the test.
OWN_NETWORK = in_namespaces("--net", "ip link set lo up")


class Process(Client):
    """A running program, and a client of its server."""

    def __init__(self, argv, env, cwd, root):
        super().__init__()
        self.folder = user_folder()
        self.address_file = self.folder / "address"
        self.argv = [str(word) for word in argv]
        env = {"PROFHTTP_ADDRESS_FILE": self.address_file, **env}
        identity = {}
        if IS_ROOT and not root:
            identity = {"user": USER.pw_uid, "group": USER.pw_gid, "extra_groups": []}
        with open(self.folder / "stdout", "ab") as out, open(self.folder / "stderr", "ab") as err:
            self.popen = subprocess.Popen(
                self.argv, stdin=subprocess.PIPE, stdout=out, stderr=err, cwd=cwd,
                env={name: str(value) for name, value in env.items() if value is not None},
                start_new_session=True, **identity)
        self.pid = self.popen.pid

    def stdout(self):
        return (self.folder / "stdout").read_text(errors="replace")

    def stderr(self):
        return (self.folder / "stderr").read_text(errors="replace")

    def log(self):
        """The library's lines on stderr."""
        return [line for line in self.stderr().splitlines() if line.startswith(LOG_PREFIX)]

    def running(self):
        return self.popen.poll() is None

    def _wait_for(self, condition, what, timeout=60):
        wait_until(lambda: condition() or not self.running(), what, timeout)
        assert condition(), f"ended with {self.popen.returncode} before {what}:\n{self.stderr()}"

    def wait_for_server(self, timeout=20):
        self._wait_for(self.address_file.exists, "the address file", timeout)
        self.url = self.address_file.read_text().strip()

    def wait_for_output(self, text):
        self._wait_for(lambda: text in self.stdout(), f"{text!r} on stdout")

    def send(self, line):
        self.popen.stdin.write(f"{line}\n".encode())
        self.popen.stdin.flush()

    def ask(self, line):
        """Sends a line to the program, and returns the line that it prints next."""
        seen = self.stdout().count("\n")
        self.send(line)
        self._wait_for(lambda: self.stdout().count("\n") > seen, f"an answer to {line!r}")
        return self.stdout().splitlines()[seen]

    def wait(self, timeout=60):
        """Closes the program's input and returns its exit status, or minus a signal's number."""
        with contextlib.suppress(BrokenPipeError):
            self.popen.stdin.close()
        return self.popen.wait(timeout)

    def proc(self, name):
        return Path(f"/proc/{self.pid}/{name}")

    def of_threads(self, file, tids=None):
        """The text of a file in /proc for these threads, or all, by id. Some may end meanwhile."""
        texts = {}
        for tid in map(int, os.listdir(self.proc("task"))) if tids is None else tids:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                texts[tid] = self.proc(f"task/{tid}/{file}").read_text(errors="replace")
        return texts

    def threads(self):
        """The names of its threads, by id."""
        return {tid: name.rstrip("\n") for tid, name in self.of_threads("comm").items()}

    def own_threads(self):
        """Those of its threads that are the library's."""
        return {tid: name for tid, name in self.threads().items() if name.startswith("profhttp")}

    def own_cpu_ns(self):
        """The CPU time of the library's threads that live now."""
        return sum(int(text.split()[0])
                   for text in self.of_threads("schedstat", self.own_threads()).values())

    def own_wakeups(self):
        """How often the library's threads that live now have been woken."""
        return sum(int(text.partition("\nvoluntary_ctxt_switches:")[2].split()[0])
                   for text in self.of_threads("status", self.own_threads()).values())

    def cpu_seconds(self):
        """The CPU time that the process has used, by the kernel's account."""
        fields = self.proc("stat").read_bytes().rpartition(b")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def profile_of_cpu_time(self, seconds, hz):
        """A CPU profile that lasts until the process has used this much, however long it takes."""
        self.get(f"/profiler/start?hz={hz}").ok()
        end = self.cpu_seconds() + seconds
        self._wait_for(lambda: self.cpu_seconds() >= end, f"{seconds} s of CPU time")
        return self.profile("/profiler/stop?format=pprof")

    def kill(self):
        """Ends the program and what it left in its process group."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()


class Launcher:
    """Starts programs in one working directory, and ends them when its `with` block does."""

    def __init__(self):
        self.workdir = user_folder()
        self.processes = []

    def __call__(self, argv, env=None, *, preload=True, server=True, root=False, cwd=None,
                 wrapper=()):
        """Starts `argv` in a small, clean environment, with the server on a free port.

        env      more variables; None as a value removes one
        preload  False: without the library
        server   False: do not wait for the server
        root     True: stay root, if the tests are
        wrapper  a command that prepares the ground, without the library, and then executes `argv`
        """
        defaults = {"PATH": PATH, "HOME": self.workdir, "TMPDIR": self.workdir, "LANG": "C.UTF-8"}
        if preload:
            defaults.update(LD_PRELOAD=library(), PROFHTTP_PORT=0)
        env = {**defaults, **(env or {})}
        if wrapper:
            argv = [*wrapper, "env", f"LD_PRELOAD={env.pop('LD_PRELOAD', '')}", *argv]
        process = Process(argv, env, cwd or self.workdir, root)
        self.processes.append(process)
        if preload and server:
            process.wait_for_server()
        return process

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.kill()
            # pytest shows this only for a test that failed; the benchmarks have no use for it.
            if "pytest" in sys.modules and (stderr := process.stderr()):
                print(f"stderr of {process.argv}:\n{stderr[-4000:]}")
            shutil.rmtree(process.folder, ignore_errors=True)
        shutil.rmtree(self.workdir, ignore_errors=True)
