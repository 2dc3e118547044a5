"""Tools that stand between a program and libc or the kernel work as they do without us."""

import time

import pytest

from support.places import library

LOOP = "for i in $(seq 100); do touch f; chown 5 f; owner=$(stat -c %u f); done; echo $owner"


def under(launch, tool, script, order, **options):
    """The tool sets LD_PRELOAD for a shell, which adds ours for the script."""
    preloads = {"alone": "$LD_PRELOAD", "ours first": f"{library()}:$LD_PRELOAD",
                "ours last": f"$LD_PRELOAD:{library()}"}[order]
    return launch([*tool, "sh", "-c", f'LD_PRELOAD={preloads} exec sh -c "$0"', script],
                  {"PROFHTTP_PORT": 0}, preload=False, **options)


ORDERS = pytest.mark.parametrize("order", ["alone", "ours first", "ours last"])


@ORDERS
@pytest.mark.parametrize("fakeroot", ["fakeroot-sysv", "fakeroot-tcp"])
def test_a_script_under_fakeroot(launch, fakeroot, order):
    app = under(launch, [fakeroot], LOOP, order)
    assert (app.wait(), app.stdout()) == (0, "5\n"), app.stderr()
    assert app.stderr().splitlines() == app.log() and len(app.log()) == (order != "alone")


@ORDERS
def test_a_script_under_faketime_ends_well_and_profiles_have_the_real_time(launch, order):
    app = under(launch, ["faketime", "-f", "@2020-01-01 00:00:00 i1,0"],
                "date +%Y; read line; exec sleep 0", order)
    app.wait_for_output("2020\n")
    if order != "alone":
        app.wait_for_server()
        assert app.profile("/profile/heap").time_nanos / 1e9 == pytest.approx(time.time(), abs=100)
    assert app.wait() == 0, app.stderr()


@pytest.mark.parametrize("preload", [False, True])
def test_ltrace_passes_our_ticks_on_as_signals_of_its_own(launch, preload):
    app = launch(["ltrace", "-o", "trace", "seq", "-f", "%g", "3000"],
                 {"PROFHTTP_HISTORY_HZ": 100}, preload=preload, server=False)
    assert (app.wait(), app.stdout().split()[-1:]) == (0, ["3000"]), app.stderr()
    trace = (launch.workdir / "trace").read_text()
    assert "exited (status 0)" in trace and ("SIGPROF" in trace) == preload
