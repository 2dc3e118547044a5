"""Reading a Python that changes under us neither harms it nor gives a stale name."""

import re

from support import pprof
from support.programs import program, shared_object
from support.pythons import DEBIAN, each_version, interpreter, python_lines

CHURN = "python/churn.py"


def assert_no_stale_name(profile):
    """Returns how many of the short-lived functions the profile has."""
    seen = set()
    for sample in profile.samples:
        fresh = [line for line in python_lines(sample)
                 if re.fullmatch(r"(f|call)\d+", line.function.name)]
        if not fresh:
            continue
        number = int(re.search(r"\d+", fresh[0].function.name)[0])
        seen.add(number)
        first = number % 50 + 1
        expected = [(f"f{number}", first), (f"call{number}", first + 2)][-len(fresh):]
        assert [(line.function.name, line.function.start_line) for line in fresh] == expected
        for line in fresh:
            assert line.function.file == f"f{number}.py"
            assert line.line - line.function.start_line in (0, 1)
        names = {line.function.name for line in python_lines(sample)}
        for work, remainder in ("count", 0), ("allocate", 1), ("compress", 2):
            assert work not in names or number % 4 == remainder
    return len(seen)


@each_version
def test_churn_and_shutdown_at_the_highest_rates(launch, version):
    plain = launch([interpreter(version), program(CHURN), 0], preload=False)
    app = launch([interpreter(version), program(CHURN), 1], {"PROFHTTP_HEAP_SAMPLE_BYTES": 16384})
    app.wait_for_output("ready")
    app.send("go")
    seen = 0
    while app.stdout() == "ready\n":
        wall = app.begin("GET", "/profile/wall?seconds=1&hz=1000&guard=0")
        seen += assert_no_stale_name(app.profile("/profile/cpu?seconds=1&hz=10000&guard=0"))
        assert_no_stale_name(wall.response().profile())
    assert seen > 10 and assert_no_stale_name(app.profile("/profile/allocs")) > 10

    app.begin_capture("/profile/cpu?seconds=60&hz=10000&guard=0")
    assert (app.wait(), app.stdout()) == (plain.wait(), plain.stdout())
    assert plain.wait() == 7 and app.stderr().splitlines() == app.log()


@each_version
def test_no_stack_is_made_of_frames_that_are_left_over(launch, workdir, version):
    # Without the site module, whose imports take a tenth of the run on a busy machine.
    app = launch([interpreter(version), "-S", program("python/calls.py"), 1],
                 {"PROFHTTP_INTERVAL": 100, "PROFHTTP_OUTPUT": "calls.pb.gz"}, server=False)
    assert app.wait() == 0
    profile = pprof.parse((workdir / "calls.pb.gz").read_bytes())
    for sample in profile.samples:
        names = [line.function.name for line in reversed(python_lines(sample))]
        if any(re.fullmatch("r[abc]*", name) for name in names):
            assert names[:2] == ["<module>", "r"]
            assert [name[:-1] for name in names[2:]] == names[1:-1]
    assert profile.share("r") > 0.9 and profile.share(pprof.CUT) < 0.005


def test_the_handler_uses_under_1_kib_of_stack(launch):
    app = launch([DEBIAN, "-c", """if True:
        import ctypes, runpy, sys
        stack, jobs = ctypes.CDLL(sys.argv[1]), runpy.run_path(sys.argv[2])
        def work():
            stack.prepare()
            jobs["shapes"]()
            print(stack.used(), flush=True)
        input()
        jobs["in_thread"](work).join()
        input()""", shared_object("python/small_stack.c"), program("python/jobs.py")],
                 {"PROFHTTP_HISTORY_HZ": 250})
    app.get("/profiler/start?hz=4000").ok()
    used = int(app.ask(""))
    assert {"deflate", "compress", "produce"} <= app.profile("/profiler/stop?format=pprof").names()
    assert 0 < used < 1024
