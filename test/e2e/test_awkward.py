"""Awkward programs do the same with the library, under pressure, as they do without it."""

import re
import signal
from dataclasses import dataclass, field
from typing import Callable

import pytest

from support import formats
from support.places import IS_ROOT, stage, user_folder
from support.pprof import LOST
from support.pressure import Pressure
from support.process import LOG_PREFIX, in_namespaces
from support.programs import program, shared_object
from support.tools import run

KEPT = 32 << 20


# What the endpoint must give afterwards, while the program is in burn_afterwards.

def true_profiles(app):
    cpu = app.profile("/profile/cpu?seconds=1&hz=999")
    assert cpu.share(lambda sample: {"burn_afterwards", "main"} <= set(sample.stack)) > 0.8
    assert app.profile("/heap").total("keep_afterwards") == pytest.approx(KEPT, rel=0.02)
    assert formats.metrics(app.get("/metrics").ok().text)["jemalloc_allocated"] > KEPT
    assert app.status()["pid"] == app.pid


def true_amounts(app):
    """For a process that cannot read its own files: its profiles may lack names."""
    cpu = app.profile("/profile/cpu?seconds=1&hz=999")
    assert 0.05e9 < cpu.total() < 1.5e9 and cpu.share(LOST) < 0.2
    assert app.profile("/heap").total() == pytest.approx(KEPT, rel=0.1)


def no_silent_loss(app):
    cpu = app.profile("/profile/cpu?seconds=1&hz=999")
    assert cpu.total("burn_afterwards") or any(LOST in warning for warning in cpu.warnings)
    assert app.profile("/heap").total("keep_afterwards") == pytest.approx(KEPT, rel=0.02)


def no_server(app):
    assert not app.own_threads()
    assert len([line for line in app.log() if "http://" not in line]) == 1


# What has to be built before a case can run.

def plugins():
    return [shared_object("awkward/plugin.c", f"-DFRAME_BYTES={size}") for size in (16, 4000)]


def german():
    folder = stage() / "de_DE"
    if not folder.exists():
        run(["localedef", "--inputfile=de_DE", "--charmap=ISO-8859-1", folder])
    return {"LOCPATH": stage(), "LC_ALL": "de_DE"}


def refusing(*calls):
    return lambda: [program("awkward/refuse.c", "-lseccomp"), *calls, "--"]


def mounting(setup):
    return lambda: in_namespaces("--mount", setup)


def limiting(limit):
    return lambda: ["prlimit", limit]


def as_root_of_a_namespace():
    return ["unshare", "--map-root-user"]


@dataclass
class Case:
    source: str  # in test/programs/awkward
    behaviour: str
    afterwards: Callable | None = true_profiles  # None: the program ends by itself
    status: int = 0
    interrupts: bool = False  # requests in flight may fail
    serves: bool = True  # there is a server at the start
    root: bool = False
    variant: str = ""
    wrapper: Callable = list
    env: Callable = dict
    flags: list = field(default_factory=list)

    def __str__(self):
        return f"{self.source.split('.')[0]}-{self.variant or self.behaviour}"

    def start(self, launch, preload, env=None):
        flags, arguments = self.flags, []
        if self.source == "loader.c":
            arguments = plugins()
            flags = [f"-Wl,-rpath,$ORIGIN/../{arguments[0].parent.name}"]
        elif self.source == "timing.c":
            flags = [shared_object("awkward/early.c")]
        return launch([program(f"awkward/{self.source}", *flags), self.behaviour, *arguments],
                      {**self.env(), **(env or {})}, preload=preload, server=self.serves,
                      root=self.root, wrapper=self.wrapper(), cwd=user_folder())


def each(source, behaviours, *positional, **options):
    return [Case(source, name, *positional, **options) for name in behaviours.split()]


def surrounded(variant, wrapper, *positional, **options):
    return Case("surroundings.c", "plain", *positional, variant=variant, wrapper=wrapper, **options)


CASES = [
    *each("loader.c", "storm deepbind caller"),
    *each("exceptions.cc", "throw cancel"),

    *each("descriptors.c", "list reuse-for-files reuse-for-sockets reuse-standard-streams"),
    *each("descriptors.c", "close-pipe wait-for-any-child lock-own-executable"),
    Case("descriptors.c", "die-of-sigpipe", None, -signal.SIGPIPE),

    *each("signals.c", "inspect sigwait signalfd reset-handlers no-retry keep-errno"),
    *each("signals.c", "own-itimer own-timer own-blocked-sigprof"),
    Case("signals.c", "die-of-sigprof", None, -signal.SIGPROF),

    *each("processes.c", "fork-from-threads fork-huge spawn exec-fails"),
    *each("processes.c", "exec-without-preload exec-with-signals-set main-exits-first", None),
    Case("processes.c", "exit-from-thread", None, 5),
    Case("processes.c", "crash", None, -signal.SIGSEGV),

    *each("privileges.c", "setuid setpriv", interrupts=True, root=True),
    *each("privileges.c", "not-dumpable unshare setns", interrupts=True),
    Case("privileges.c", "drop-capabilities", interrupts=True, wrapper=as_root_of_a_namespace),
    Case("privileges.c", "chroot", true_amounts, interrupts=True, wrapper=as_root_of_a_namespace),
    Case("privileges.c", "pid-namespace", None),

    Case("sandboxes.c", "forbid-a-few", interrupts=True, flags=["-lseccomp"]),
    *each("sandboxes.c", "forbid-the-network allow-a-few allow-only-its-own allow-fork", no_server,
          interrupts=True, flags=["-lseccomp"]),
    Case("sandboxes.c", "landlock", true_amounts, interrupts=True, flags=["-lseccomp"]),

    *each("surroundings.c", "change-environment overwrite-arguments hidden-state"),
    Case("surroundings.c", "decimal-comma", env=german),
    Case("surroundings.c", "use-every-descriptor", wrapper=limiting("--nofile=32")),
    surrounded("read-only", mounting("mount --bind -o ro . . && cd $PWD")),
    surrounded("no-proc", mounting("mount -t tmpfs none /proc"), true_amounts, interrupts=True),
    surrounded("few-pending-signals", limiting("--sigpending=1"), no_silent_loss, interrupts=True),
    surrounded("no-perf-events", refusing("perf_event_open")),
    surrounded("no-close-range", refusing("close_range")),
    surrounded("no-unshare", refusing("unshare")),
    surrounded("no-process-vm-readv", refusing("process_vm_readv")),
    surrounded("no-private-descriptors", refusing("close_range", "unshare"), no_server,
               serves=False),

    *each("stacks.c", "tiny-threads small-alternate-stack coroutines recursion many-threads"),
    Case("stacks.c", "outdated-alternate-stack", no_silent_loss),
    Case("unwind_data.c", "lie"),

    *each("timing.c", "slow-destructors fork-handlers fork-inside-the-loader large-handler"),
    Case("timing.c", "vanishing-neighbour"),
    Case("timing.c", "one-thread-drops-root", interrupts=True, root=True),
    Case("timing.c", "raw-exit", None, 3),

    *each("libraries.c", "civetweb libunwind-and-zlib gperftools",
          flags=["-lcivetweb", "-lunwind", "-lz", "-lprofiler"]),
    Case("namesakes.c", "plain", flags=["-rdynamic"]),
]


def privileges_of_threads(app):
    lines = r"^(?:Uid|Gid|Groups|Cap\w+|NoNewPrivs|Seccomp):.*"
    return {tuple(re.findall(lines, status, re.MULTILINE))
            for status in app.of_threads("status").values()}


def outcome(app):
    status = app.wait()
    # gperftools reports its own counts.
    noise = (LOG_PREFIX, "PROFILE: ")
    return status, app.stdout(), [line for line in app.stderr().splitlines()
                                  if not line.startswith(noise)]


def behave(case, app):
    app.send("go")
    if case.afterwards:
        app.wait_for_output("done\n")
    else:
        app.wait()


QUICK_CASES = {"loader-storm", "descriptors-list", "signals-inspect", "processes-fork-from-threads",
               "privileges-unshare", "sandboxes-forbid-the-network"}


@pytest.mark.parametrize("case", [
    pytest.param(case, marks=[pytest.mark.quick] if str(case) in QUICK_CASES else [])
    for case in CASES], ids=str)
def test_no_harm(launch, case):
    if case.root and not IS_ROOT:
        pytest.skip("only root can become another user")
    plain = case.start(launch, preload=False)
    plain.send("go")
    expected = outcome(plain)
    assert expected[0] == case.status, "the program fails without the library"

    app = case.start(launch, preload=True)
    if case.serves:
        with Pressure(app) as pressure:
            behave(case, app)
        if case.afterwards and not case.interrupts:
            assert pressure.failures == []
    else:
        behave(case, app)

    if case.afterwards:
        assert len(privileges_of_threads(app)) == 1
        case.afterwards(app)
    assert outcome(app) == expected


@pytest.mark.parametrize("case", CASES, ids=str)
def test_no_harm_while_recording(launch, case):
    """Here every thread is sampled from its birth, in the program and in all its children."""
    if case.root and not IS_ROOT:
        pytest.skip("only root can become another user")
    plain = case.start(launch, preload=False)
    app = case.start(launch, preload=True, env={"PROFHTTP_OUTPUT": user_folder() / "%p.pb.gz"})
    plain.send("go")
    app.send("go")
    assert outcome(app) == outcome(plain)


@pytest.mark.parametrize("heap", [1, 0])
def test_a_deepbind_plugin_can_free_libcs_memory(launch, heap):
    app = Case("loader.c", "deepbind-free").start(launch, preload=True, env={"PROFHTTP_HEAP": heap})
    app.send("go")
    assert outcome(app) == (0, "done\n", [])
    assert [line for line in app.log() if "http://" not in line] == []
