"""A child's memory has every lock as it was. We never make it wait for one whose holder is gone."""

import pytest

from support.programs import program


@pytest.mark.parametrize("heap", ["new", "busy"])
def test_the_child_of_a_raw_clone_allocates_whatever_our_threads_held(launch, heap):
    command = [program("raw_clone.c", "-rdynamic"), heap]
    alone = launch(command, preload=False)
    assert (alone.wait(), alone.stdout()) == (0, "ready\n1\n")
    app = launch(command)
    app.wait_for_output("ready")
    app.get("/?action=dump_stats").ok()
    assert app.wait() == 0, app.stderr()
    assert int(app.stdout().split()[1]) > 10


@pytest.mark.parametrize("env", [{}, {"PROFHTTP_ENABLE": 0}], ids=["on", "off"])
def test_a_fork_child_needs_the_list_of_objects_no_more_than_without_us(launch, env):
    command = [program("stuck_loader.c")]
    for preload in False, True:
        app = launch(command, env, preload=preload, server=False)
        assert (app.wait(20), app.stdout()) == (0, "closed\nregistered\n")
