"""Functions found through a handle, by version, with RTLD_NEXT or under another name."""

import pytest

from support.places import library
from support.programs import program, shared_object
from support.tools import run

WAYS = ["handle", "other-handle", "next", "version", "next-of-library", "deepbind"]
STATES = [{}, {"PROFHTTP_OUTPUT": "%p.pb.gz"}, {"PROFHTTP_HEAP": 0}, {"PROFHTTP_ENABLE": 0}]


def lookups(*arguments, finder=()):
    linked = shared_object("lookups/finder.c", *finder)
    return [program("lookups/lookups.c", "-Wl,--no-as-needed,-z,now", linked), *arguments]


def outcome(launch, argv, env, preload=True):
    plugin = shared_object("lookups/finder.c", "-DPLUGIN")
    app = launch(argv, {"PLUGIN": plugin, "PROFHTTP_LOG": "off", **env}, preload=preload,
                 server=False)
    return app.wait(), app.stdout(), app.stderr()


def assert_unharmed(launch, argv):
    expected = outcome(launch, argv, {}, preload=False)
    assert expected[0] == 0
    for state in STATES:
        assert outcome(launch, argv, state) == expected, state


def functions_of(path):
    """The names of those that have a default version."""
    rows = [line.split() for line in run(["nm", "-D", "--defined-only", path]).stdout.splitlines()]
    return {name.partition("@@")[0] for _, kind, name in rows if kind in "TW"}


@pytest.mark.parametrize("way", WAYS)
def test_a_block_can_be_freed_and_resized_by_any_way(launch, way):
    assert_unharmed(launch, lookups("blocks", way))


@pytest.mark.parametrize("arguments", ["linked-aliases", "reset-signals handle",
                                       "enter-namespace handle", "dlmopen", "other-namespace",
                                       "no-mprotect handle", "no-mprotect next",
                                       "no-mprotect version"])
def test_other_functions_behave_as_usual(launch, arguments):
    assert_unharmed(launch, lookups(*arguments.split()))


def test_another_namespaces_block_can_grow(launch):
    argv = ["python3", "-c", """if True:
        import ctypes
        libc = ctypes.CDLL(None)
        for name in "dlmopen", "dlsym", "realloc":
            getattr(libc, name).restype = ctypes.c_void_p
        other = ctypes.c_void_p(libc.dlmopen(ctypes.c_long(-1), b"libc.so.6", 2))
        strdup = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(libc.dlsym(other, b"strdup"))
        print(ctypes.string_at(libc.realloc(ctypes.c_void_p(strdup(b"text")), 5000)))"""]
    assert outcome(launch, argv, {}) == (0, "b'text'\n", "")


def test_a_constructor_that_runs_before_ours_finds_our_free(launch):
    assert_unharmed(launch, lookups("blocks", "handle", finder=["-DEARLY"]))


@pytest.mark.parametrize("way", sorted(set(WAYS) - {"version"}))
def test_every_function_that_we_interpose_is_found(launch, way):
    libc = run(["gcc", "-print-file-name=libc.so.6"]).stdout.strip()
    names = sorted(functions_of(library()) & functions_of(libc))
    assert {"free", "unshare", "signal", "__fork"} <= set(names)
    status, output, _ = outcome(launch, lookups("print-files", way, *names), {})
    assert status == 0
    assert output.splitlines() == [*(f"{name} libprofhttp.so" for name in names), "done"]


@pytest.mark.parametrize("flags", ["-DFIND=NEXT", "-DFIND=HANDLE", "-DFIND=NEXT -DALLOCATOR"])
@pytest.mark.parametrize("order", ["{wrapper} {ours}", "{ours} {wrapper}"])
def test_another_wrapper_reaches_the_real_function(launch, order, flags):
    wrapper = shared_object("lookups/wrapper.c", *flags.split())
    env = {"LD_PRELOAD": order.format(wrapper=wrapper, ours=library())}
    assert outcome(launch, lookups("blocks", "handle"), env) == (0, "done\n", "")


def test_python_frees_through_ctypes_and_is_then_profiled(launch):
    app = launch(["python3", "-uc", """if True:
        import ctypes
        libc = ctypes.CDLL("libc.so.6")
        libc.strdup.restype = libc.malloc.restype = ctypes.c_void_p
        libc.free(ctypes.c_void_p(libc.strdup(b"text")))
        libc.malloc(64 << 20)
        print("ready")
        input()"""])
    app.wait_for_output("ready")
    assert app.profile("/heap").check().total("ffi_call") >= 64 << 20
    assert app.profile("/profile/wall?seconds=1").check().total()
    app.send("")
    assert app.wait() == 0
