"""The control page's main paths in Firefox."""

import time

from support.control_page import capture, drag_to_second, viewed_table, wait_for_functions
from support.firefox import Firefox
from support.programs import program


def test_find_a_spike_compare_capture_and_outlive_the_program(conda, launch):
    geckodriver = conda.install("geckodriver") / "bin" / "geckodriver"
    app = launch([program("spikes.c")])
    app.ask("first 0.5")
    app.ask("keep 64")
    calm = int(time.time()) + 1
    time.sleep(2)
    app.ask("second 0.5")

    with Firefox(geckodriver) as firefox:
        firefox.visit(app.url)
        drag_to_second(firefox, 0, calm)
        wait_for_functions(firefox, ["spike_first"], ["spike_second"])
        drag_to_second(firefox, 1, calm)
        wait_for_functions(firefox, ["spike_first", "spike_second"])
        firefox.driver.back()
        wait_for_functions(firefox, ["spike_first"], ["spike_second"])
        firefox.click("#close-viewer")

        capture(firefox, "wall", 1)
        assert "main" in viewed_table(firefox)
        firefox.driver.back()
        capture(firefox, "heap")
        firefox.click("#close-viewer")
        app.kill()
        firefox.wait_for_text("#connection", "has ended")
        firefox.click("#earlier a")
        assert "spike_keep" in viewed_table(firefox)
