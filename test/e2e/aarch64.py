"""The aarch64 build, under qemu-user. scripts/cross runs this file."""

import functools

import pytest

from support.places import BUILD, stage
from support.pprof import CUT
from support.programs import SOURCES, program
from support.tools import run

MIB = 1 << 20
# Most distributions build with the second: it signs return addresses.
FLAGS = pytest.mark.parametrize("flags", [[], ["-mbranch-protection=standard"]],
                                ids=["plain", "signed"])


@functools.cache
def root():
    """A public copy of the sysroot's libraries, with the build at its top."""
    folder = stage() / "aarch64"
    (folder / "usr").mkdir(parents=True)
    run(["cp", "-a", BUILD / "sysroot" / "lib", folder])
    run(["cp", "-a", BUILD / "sysroot" / "usr" / "lib", folder / "usr"])
    run(["cp", *(BUILD / "aarch64" / name for name in
                 ["libprofhttp.so", "libprofhttp-core.so", "profhttp"]), folder])
    return folder


def cross_compile(source, flags):
    compiler, sysroot = "aarch64-linux-gnu-gcc", f"--sysroot={BUILD}/sysroot"
    if not source.endswith(".go"):
        return program(source, sysroot, *flags, compiler=compiler)
    binary = root() / "go-program"
    run(["env", "GOARCH=arm64", "CGO_ENABLED=1", f"CC={compiler} {sysroot}",
         "go", "build", "-o", binary, SOURCES / source])
    return binary


@pytest.fixture
def emulate(launch):
    def emulate(source, *arguments, flags=(), page_size=4096, env=None, **options):
        binary = cross_compile(source, flags)
        qemu = ["qemu-aarch64", "-L", root(), "-p", page_size,
                "-E", f"LD_PRELOAD={root()}/libprofhttp.so"]
        return launch([*qemu, binary, *arguments], {"LD_PRELOAD": None, **(env or {})}, **options)
    return emulate


@FLAGS
def test_cpu_profiles_have_whole_stacks(emulate, flags):
    app = emulate("burn.c", "shares", flags=flags)
    app.wait_for_output("ready")
    profile = app.profile("/profile/cpu?seconds=8").check()
    for function, share in ("burn_sixty", 0.6), ("burn_thirty", 0.3), ("burn_ten", 0.1):
        assert profile.share(function) == pytest.approx(share, abs=0.1), profile
    assert profile.share(lambda sample: sample.stack[-1] == "_start") > 0.99, profile
    assert profile.share("shares") > 0.99 and CUT not in profile.names()


@FLAGS
def test_heap_profiles_have_whole_stacks(emulate, flags):
    app = emulate("heap.c", flags=flags)
    app.ask(f"keep a 8 {16 * MIB}")
    app.ask("keep b 32768 4096")
    profile = app.profile("/heap").check()
    assert profile.by_leaf()["site_a"] == pytest.approx(128 * MIB, rel=0.02), profile
    assert profile.by_leaf()["site_b"] == pytest.approx(128 * MIB, rel=0.25)
    assert profile.share(lambda sample: sample.stack[-1] == "_start") > 0.99, profile


@pytest.mark.parametrize("leaf", ["main.direct", "main.(*summer).indirect"])
def test_a_go_leaf_without_a_frame_keeps_its_callers(emulate, leaf):
    profile = emulate("unwind/leaves.go", leaf).profile_of_cpu_time(2, hz=250)
    in_leaf = profile.total(leaf)
    assert in_leaf > 0.5 * profile.total()
    assert profile.total(
        lambda sample: f"{leaf} main.main runtime.main" in " ".join(sample.stack)) > 0.95 * in_leaf


def test_the_child_of_a_raw_clone_may_return_on_a_new_stack(emulate):
    assert emulate("new_stack.c", server=False).wait() == 7


# With pages of 64 KiB, qemu 7.2 crashes in any jemalloc, Debian's own included.
@pytest.mark.parametrize("page_size", [4096, 16384])
def test_the_malloc_family_is_as_glibcs(emulate, page_size):
    for topic in "sizes", "default-alignment", "overflow", "alignment", "contents", "libc":
        ours, glibc = (emulate("malloc_family.c", topic, page_size=page_size, server=False,
                               env={"PROFHTTP_HEAP": heap}) for heap in (1, 0))
        assert ours.wait() == glibc.wait() == 0
        assert ours.stdout() == glibc.stdout() != ""


def test_the_command_converts_a_recorded_run(emulate, workdir):
    job = emulate("job.c", "1", env={"PROFHTTP_OUTPUT": "run.pb.gz"}, server=False)
    assert job.wait() == 0
    folded = run(["qemu-aarch64", "-L", root(), root() / "profhttp", "convert", "--format=folded",
                  "-o", "-", workdir / "run.pb.gz"]).stdout
    assert ";main;work;crunch" in folded
