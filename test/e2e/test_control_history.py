"""The history on the control page: choosing ranges in its charts, in a real browser."""

import re
import time
from collections import namedtuple

import pytest
from selenium.webdriver import ActionChains, Keys

from support.control_page import (capture, chart_point, drag, drag_to_second, in_viewer, swipe,
                                  viewed_table, wait_for_functions)
from support.programs import program
from support.waiting import wait_until

FIRST, SECOND = ["spike_first"], ["spike_second"]

# `calm` is a whole Unix second between the spikes.
Story = namedtuple("Story", "app calm worker")


@pytest.fixture(scope="module")
def story(module_launch):
    """A spike, a calm, and another spike. Then a worker is forked, with a spike of its own."""
    app = module_launch([program("spikes.c")])
    app.ask("first 0.8")
    app.ask("keep 64")
    calm = int(time.time()) + 1
    time.sleep(2)
    app.ask("second 0.5")
    return Story(app, calm, int(app.ask("fork 1")))


def visit(browser, url):
    browser.visit(url)
    browser.wait_for_text("#history-hint", "Drag across a spike")


def drag_across(browser, chart="#cpu-chart"):
    drag(browser, chart_point(browser, 0, chart), chart_point(browser, 1, chart))


def milliseconds(table, function):
    number, unit = re.match(r"(\S+) (m?s)", table[function][1]).groups()
    return float(number.replace("−", "-")) * {"ms": 1, "s": 1000}[unit]


@pytest.mark.quick
def test_a_drag_shows_a_spike_and_a_second_drag_compares(story, browser):
    visit(browser, story.app.url)
    drag_to_second(browser, 0, story.calm)
    table = wait_for_functions(browser, FIRST, SECOND)
    assert milliseconds(table, "spike_first") == pytest.approx(800, abs=160)
    assert f"spikes ({story.app.pid})" in browser.text("#viewer-title")
    with in_viewer(browser):
        assert browser.text("#timeline")

    browser.wait_for_text("#history-hint", "to compare")
    drag_to_second(browser, 1, story.calm)
    table = wait_for_functions(browser, FIRST + SECOND)
    assert milliseconds(table, "spike_first") < 0 < milliseconds(table, "spike_second")

    browser.click("#swap")
    wait_until(lambda: milliseconds(viewed_table(browser), "spike_first") > 0, "the swap")
    browser.driver.back()
    browser.driver.back()
    wait_for_functions(browser, FIRST, SECOND)
    browser.driver.refresh()
    wait_for_functions(browser, FIRST, SECOND)
    assert story.app.captures() == []


def test_a_drag_over_the_shown_range_corrects_it(story, browser):
    visit(browser, story.app.url)
    drag_to_second(browser, 0, story.calm)
    wait_for_functions(browser, FIRST, SECOND)
    drag_across(browser)
    wait_for_functions(browser, FIRST + SECOND)
    with in_viewer(browser):
        assert browser.text("#comparison") == ""


def test_help_opens_with_its_close_button_in_the_window(story, browser):
    visit(browser, story.app.url)
    drag_across(browser)
    wait_for_functions(browser, FIRST)
    run = browser.driver.execute_script
    with in_viewer(browser):
        browser.click("#help")
        bottom = run("return document.querySelector('#help-dialog').getBoundingClientRect().bottom")
    wait_until(lambda: run("""return document.querySelector('iframe').getBoundingClientRect().top
                              + arguments[0] <= innerHeight + 1""", bottom), "the page to scroll")


def test_the_memory_chart_shows_who_allocated(story, browser):
    visit(browser, story.app.url)
    drag_across(browser, "#memory-chart")
    wait_for_functions(browser, ["spike_keep"], FIRST)
    browser.click("#kinds [value=cpu]")
    wait_for_functions(browser, FIRST)
    browser.click("#kinds [value=wall]")
    browser.wait_for_text("#history-error", "PROFHTTP_HISTORY_WALL")


def test_a_worker_has_its_own_history_and_the_tree_has_all(story, browser):
    visit(browser, story.app.url_of(f"?pid={story.worker}"))
    drag_across(browser)
    table = wait_for_functions(browser, SECOND, FIRST)
    assert milliseconds(table, "spike_second") == pytest.approx(1000, abs=160)
    assert f"spikes ({story.worker})" in browser.text("#viewer-title")

    visit(browser, story.app.url_of("?pid=all"))
    assert "the sum of the 2 processes" in browser.text("#history-facts")
    drag_across(browser)
    table = wait_for_functions(browser, FIRST + SECOND)
    assert milliseconds(table, "spike_second") == pytest.approx(1500, abs=250)
    assert "all processes" in browser.text("#viewer-title")

    browser.click("#scopes button")
    browser.wait_for_text("#viewer-title", f"spikes ({story.app.pid})")


def test_an_idle_wrapper_opens_on_the_history_of_its_tree(launch, browser):
    shell = launch(["sh", "-c", f"{program('burn.c')} light; exit"])
    visit(browser, shell.url)
    browser.wait_for_text("#history-facts", "the sum of the 2 processes")
    # The notice moves the charts down, and may come after the tree is chosen.
    browser.wait_for_text("#busier", "This process is idle")
    drag_across(browser)
    wait_for_functions(browser, ["burn_sixty"])


def test_a_master_with_a_dear_start_opens_on_its_tree_after_the_spike(launch, browser):
    app = launch(["python3", "-c", """import os, time
def work(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
work(0.3)
if os.fork() == 0:
    work(0.6)
    print("done", flush=True)
time.sleep(600)"""])
    app.wait_for_output("done")
    visit(browser, app.url)
    browser.wait_for_text("#history-facts", "the sum of the 2 processes")


def test_the_trees_profile_names_a_worker_that_began_after_the_range(story, browser):
    visit(browser, story.app.url_of("?pid=all"))
    drag_to_second(browser, 0, story.calm)
    wait_for_functions(browser, FIRST, SECOND)
    with in_viewer(browser):
        assert f"process {story.worker}: the history has nothing" in browser.text(".warning")


def test_a_range_is_chosen_by_a_button_by_keys_or_by_a_finger(story, browser):
    visit(browser, story.app.url)
    browser.click("#spans [value='900']")
    wait_for_functions(browser, FIRST + SECOND)
    browser.click("#close-viewer")

    browser.find("#cpu-chart").send_keys(Keys.HOME)
    keys = ActionChains(browser.driver).key_down(Keys.SHIFT).send_keys(Keys.END)
    keys.key_up(Keys.SHIFT).send_keys(Keys.ENTER).perform()
    wait_for_functions(browser, FIRST + SECOND)
    browser.press(Keys.ESCAPE)
    browser.wait_for_text("#cpu .primary")

    browser.resize(360, 740)
    swipe(browser, chart_point(browser, 0), chart_point(browser, 1))
    wait_for_functions(browser, FIRST + SECOND)
    assert browser.script("return document.documentElement.scrollWidth") <= 360


def test_without_a_history_the_page_says_what_to_do(launch, browser):
    app = launch([program("burn.c"), "light"], env={"PROFHTTP_HISTORY": 0})
    browser.visit(app.url)
    notes = browser.wait_for_text("#history-notes", "There is no history")
    assert "start the program without that setting" in notes and "take a capture" in notes
    drag_across(browser)
    assert browser.text("#history-hint, #history-tools, #viewer, .error") == ""
    capture(browser, "cpu", 1)
    assert "burn_sixty" in viewed_table(browser)
