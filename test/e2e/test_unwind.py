"""Stacks that are hard to walk, and what the walk may do to the thread that it runs on."""

import os
import re
import shutil

import pytest

from support.pprof import CUT
from support.programs import program, shared_object
from support.waiting import wait_until

MIB = 1 << 20
DEEP = "[deep]"

# The functions of hard_frames.c. Those of libc have other names from one release to the next.
OWN = re.compile(r"case_\w+|by_\w+|leaf|wide|between|realigned|on_signal|main|_start")


def check_paths(launch, case, path, *flags, env=None, cut=0.0):
    """Profiles a case, and returns the profile. Every stack must be a part of the path of calls."""
    app = launch([program("unwind/hard_frames.c", *flags), case], env)
    app.wait_for_output("ready")
    profile = app.profile_of_cpu_time(1, hz=999).check()
    whole = f"_start main case_{case} {path} "
    for sample in profile.samples:
        calls = "".join(f"{name} " for name in reversed(sample.stack) if OWN.fullmatch(name))
        if sample.stack[-1] == CUT:
            assert calls in whole, sample.stack
        else:
            assert calls and whole.startswith(calls), sample.stack
    assert profile.share(CUT) <= cut, profile
    return profile


@pytest.mark.parametrize("case, path, leaves", [
    ("expression", "by_expression leaf", "by_expression leaf"),
    ("rbx", "by_rbx leaf", "by_rbx leaf"),
    ("nested", "by_expression between by_rbx leaf", "by_expression by_rbx leaf"),
    ("far_expression", "by_expression wide leaf", "by_expression leaf"),
    ("realigned", "realigned leaf", "realigned leaf"),
    ("signal", "on_signal leaf", "leaf"),
    ("signal_stack", "on_signal leaf", "leaf"),
    ("signal_rbx", "on_signal between by_rbx leaf", "by_rbx leaf"),
])
def test_hard_frames_give_whole_stacks(launch, case, path, leaves):
    by_leaf = check_paths(launch, case, path, cut=0.01).by_leaf()
    assert all(by_leaf[name] for name in leaves.split()), by_leaf


@pytest.mark.parametrize("case, path", [
    ("far_rbx", "by_rbx wide leaf"),
    ("signal_stack_rbx", "on_signal between by_rbx leaf"),
])
def test_what_the_copy_of_the_stack_lacks_is_cut_and_not_guessed(launch, case, path):
    profile = check_paths(launch, case, path, cut=1)
    assert profile.total("by_rbx") and profile.warnings


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_a_sample_in_the_plt_has_its_caller(launch, linker):
    profile = check_paths(launch, "in_plt", "", f"-fuse-ld={linker}", cut=0.01)
    assert profile.share(lambda s: s.stack[:2] == ["rand_r@plt", "case_in_plt"]) > 0.95, profile


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
def test_lazy_binding_has_its_caller(launch, linker):
    # With LD_BIND_NOT the loader looks the function up at every call.
    profile = check_paths(launch, "plt", "", f"-fuse-ld={linker}", "-Wl,-z,lazy",
                          env={"LD_BIND_NOT": 1}, cut=1)
    # How the time divides between the lookup and the saving of registers around it is up to the
    # processor.
    in_loader = [sample for sample in profile.samples
                 if "/ld-linux" in sample.locations[0].mapping.file]
    assert any("_dl_fixup" in sample.stack for sample in in_loader), profile
    assert all(sample.stack[-1] == "_start" for sample in in_loader), profile
    # case_plt makes 4,000 such calls for each dozen that run_behaviour makes.
    assert (profile.total(lambda sample: sample in in_loader and "case_plt" in sample.stack)
            > 0.95 * profile.total(lambda sample: sample in in_loader))
    # Only bfd gives unwind data to the part of a stub that leads to the loader.
    for stack in (sample.stack for sample in profile.samples if CUT in sample.stack):
        assert linker != "bfd" and re.fullmatch(r"\w+@plt|hard_frames\+0x\w+", stack[0]), stack


@pytest.mark.quiet
def test_512_frames_are_whole_and_513_lose_their_middle(launch):
    profile = launch([program("unwind/depths.c")]).profile("/profile/cpu?seconds=2&hz=999")
    samples = [sample for sample in profile.samples if sample.stack[0] == "descend"]
    outer = next(len(s.locations) - s.stack.count("descend")
                 for s in samples if DEEP not in s.stack)
    seen = set()
    for sample in samples:
        # On the way down or up, a sample has fewer frames than the thread's name says.
        depth = int(sample.labels["thread"]) + outer
        assert sample.stack[-1] == "_start"
        if DEEP in sample.stack:
            assert depth > 512 and sample.stack.index(DEEP) == 256
            assert len(sample.locations) == 256 + 1 + 128
            seen.add(("cut", depth))
        else:
            seen.add(("whole", len(sample.locations)))
    assert {("whole", 512), ("cut", 513)} <= seen and ("whole", 513) not in seen


@pytest.mark.parametrize("depth, root", [(5000, "_start"), (30000, CUT)])
def test_a_deep_stack_keeps_both_ends_for_time_and_memory(launch, depth, root):
    app = launch([program("unwind/deep.c"), depth])
    app.wait_for_output("ready")
    for profile in app.profile_of_cpu_time(0.2, hz=250), app.profile("/profile/heap"):
        # Reading the clock takes three frames.
        assert profile.share(lambda sample: "at_bottom" in sample.stack[:4] and DEEP in sample.stack
                             and sample.stack[-1] == root) > 0.9


@pytest.mark.parametrize("depth, flags, root", [
    (600, [], "_start"),
    (600, ["-O0"], "_start"),
    (5000, ["-DPADDING=1000"], "_start"),
    (5000, ["-DPADDING=1000", "-fno-omit-frame-pointer"], "_start"),
    (400, ["-DPADDING=4000"], "_start"),
    (30000, [], CUT),
])
def test_a_deep_stack_keeps_both_ends_while_it_is_blocked(launch, depth, flags, root):
    app = launch([program("unwind/deep.c", *flags), depth, "sleep"])
    app.wait_for_output("ready")
    wait_until(lambda: "pause" in app.get("/profile/threads?format=text").text, "the sleep")
    for path in "/profile/threads", "/profile/wall?seconds=1":
        (stack,) = {tuple(sample.stack) for sample in app.profile(path).samples}
        assert "at_bottom" in stack[:3] and stack[-1] == root
        assert root == CUT or "main" in stack[-5:]
        if depth > 512:
            assert stack.index(DEEP) == 256 and stack.count(DEEP) == 1
        else:
            assert DEEP not in stack and stack.count("descend") == depth + 1
    assert DEEP in app.get("/profile/threads?format=text").text or depth <= 512


@pytest.mark.parametrize("leaf", ["main.direct", "main.(*summer).indirect"])
def test_a_go_leaf_without_a_frame_keeps_its_caller(launch, leaf):
    profile = launch([program("unwind/leaves.go"), leaf]).profile_of_cpu_time(0.5, hz=250)
    in_leaf = profile.total(leaf)
    assert in_leaf > 0.5 * profile.total()
    assert profile.total(
        lambda sample: f"{leaf} main.main runtime.main" in " ".join(sample.stack)) > 0.95 * in_leaf


def test_the_stack_of_a_librarys_constructor_is_whole(launch):
    # libstdc++ sets aside a pool for exceptions.
    app = launch([program("names/namesakes.cc", "-Wl,--no-as-needed", "-lstdc++")],
                 {"PROFHTTP_HEAP_SAMPLE_BYTES": 1000})
    profile = app.profile("/profile/heap")
    assert profile.total(lambda sample: any(
        place.mapping and "libstdc++" in place.mapping.file for place in sample.locations))
    assert CUT not in profile.names() and profile.warnings == []


def test_stacks_pass_through_pythons_perf_trampolines(launch, conda):
    python = conda.public("python=3.12") / "bin" / "python3"
    app = launch([python, "-X", "perf", program("busy.py")])
    app.wait_for_output("ready")
    try:
        profile = app.profile("/profile/cpu?seconds=1&frames=native")
    finally:
        os.unlink(f"/tmp/perf-{app.pid}.map")
    assert any(name.startswith("py::") for name in profile.names())
    assert profile.share(CUT) < 0.1


class Twins:
    """Two libraries, alpha and omega, that a program loads in turn at one address."""

    def __init__(self, launch, same_path, *flags):
        self.app = launch([program("unwind/swap.c")])
        self.path = launch.workdir / "libtwin.so" if same_path else None
        # Left to choose, the kernel takes the first gap, and our own mappings come and go.
        placed = [*flags, "-Wl,-Ttext-segment=0x1000000000"]
        self.builds = {
            "first": shared_object("unwind/twin.c", "-DNAME=alpha", *placed),
            "second": shared_object("unwind/twin.c", "-DNAME=omega", "-DFRAME_BYTES=512", *placed)}
        # The file must still be there, and have a build id to be checked by.
        self.keeps_names = not same_path and not flags
        self.addresses = set()

    def run(self, caller, seconds=0, size=0):
        if self.path:
            os.replace(shutil.copy(self.builds[caller], f"{self.path}.new"), self.path)
        library = self.path or self.builds[caller]
        self.addresses.add(self.app.ask(f"{caller} {library} {seconds} {size}"))

    def check(self, profile):
        """`second` ran last. Returns the shares of the two callers."""
        assert len(self.addresses) == 1, "the libraries were not loaded at the same address"
        assert not profile.total(lambda s: "from_first" in s.stack and "omega" in s.stack)
        assert not profile.total(lambda s: "from_second" in s.stack and "alpha" in s.stack)
        assert profile.total("omega") >= 0.9 * profile.total("from_second")
        if self.keeps_names:
            assert profile.total("alpha") >= 0.9 * profile.total("from_first")
        return profile.share("from_first"), profile.share("from_second")


@pytest.fixture(params=[(False,), (True,), (False, "-Wl,--build-id=none"),
                        (True, "-Wl,--build-id=none")],
                ids=["two-paths", "one-path", "two-paths-no-id", "one-path-no-id"])
def twins(launch, request):
    return Twins(launch, *request.param)


@pytest.mark.quiet
def test_a_library_swapped_during_a_capture_keeps_its_own_names(twins):
    twins.app.get("/profiler/start?hz=999").ok()
    for caller in ["first", "second"] * 3:
        twins.run(caller, seconds=0.1)
    profile = twins.app.profile("/profiler/stop?format=pprof")
    assert twins.check(profile) == pytest.approx((0.5, 0.5), abs=0.15)


def test_a_library_swapped_before_a_heap_dump_keeps_its_own_names(twins):
    twins.app.mode()
    for caller in ["first", "second"] * 2:
        twins.run(caller, size=32 * MIB)
    for path in "/profile/heap", "/profile/allocs":
        assert twins.check(twins.app.profile(path)) == pytest.approx((0.5, 0.5), abs=0.05)


@pytest.mark.quick
def test_the_handler_uses_under_1_kib_of_stack(launch):
    # Without the history, the first figure shows that the measure sees only the handler.
    app = launch([program("unwind/hard_frames.c"), "measure", shared_object("awkward/plugin.c")],
                 env={"PROFHTTP_HISTORY": "0"})
    app.wait_for_output("ready")
    assert int(app.ask("before")) < 0
    # The faster rate comes from perf events, where they are allowed.
    for hz in 100, 4000:
        profile = app.profile(f"/profile/cpu?seconds=1&hz={hz}")
    assert {"plugin_work", "by_expression", "on_signal"} <= profile.names()
    assert 0 < int(app.ask("after")) < 1024


@pytest.mark.quick
@pytest.mark.parametrize("flags, env", [
    ([], {}),
    ([], {"PROFHTTP_MODE": "object", "PROFHTTP_INTERVAL": 3, "PROFHTTP_OUTPUT": "objects.pb.gz"}),
    (["-ljemalloc"], {}),
], ids=["builtin", "objects", "shared-jemalloc"])
def test_errno_survives_the_handler_and_the_allocation_hook(launch, flags, env):
    env = {"PROFHTTP_HEAP_SAMPLE_BYTES": 64, **env}
    app = launch([program("unwind/keep_errno.c", *flags)], env)
    capture = app.begin_capture("/profile/cpu?seconds=1&hz=999&guard=0")
    assert app.ask(1) == "done"
    for profile in capture.response().profile(), app.profile("/profile/allocs"):
        assert profile.total(lambda sample: sample.stack[-2:] == ["misleading", CUT])
        assert profile.total(lambda sample: {"allocate", "_start"} <= set(sample.stack))
