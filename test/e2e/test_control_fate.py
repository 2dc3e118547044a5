"""The control page keeps its evidence, and says what has become of the program."""

import os
import signal

from selenium.webdriver import ActionChains

from support import pprof
from support.control_page import capture, child_of, choose_option, in_viewer, viewed_table
from support.programs import program
from support.waiting import wait_until


def take_and_close(browser, card):
    capture(browser, card)
    browser.wait_for_text("#viewer-title")
    browser.click("#close-viewer")


def test_captures_open_after_the_program_has_ended(heap_app, browser):
    heap_app.ask("keep a 16 4194304")
    browser.visit(heap_app.url)
    take_and_close(browser, "heap")
    capture(browser, "cpu", 600)
    wait_until(heap_app.captures, "the capture")
    heap_app.kill()

    browser.wait_for_text("#connection", f"heap ({heap_app.pid}) has ended")
    browser.wait_for_text("#cpu .error", "No profile")
    browser.click("#earlier button")
    assert "site_a" in pprof.parse(browser.downloaded("*.pb.gz").read_bytes()).names()
    browser.click("#earlier a")
    assert "site_a" in viewed_table(browser)
    with in_viewer(browser):
        browser.click("#save")
        browser.click("#formats [value=html]")
    browser.visit(browser.downloaded("*.html"))
    browser.wait_for_graph()
    assert "site_a" in browser.table()


def test_a_stopped_program_is_called_stopped_until_it_goes_on(heap_app, browser):
    browser.visit(heap_app.url)
    take_and_close(browser, "threads")
    os.kill(heap_app.pid, signal.SIGSTOP)
    browser.wait_for_text("#connection", "is stopped")
    browser.click("#earlier a")
    assert "main" in viewed_table(browser)
    os.kill(heap_app.pid, signal.SIGCONT)
    wait_until(lambda: browser.text("#connection") == "", "the banner to go")


def test_a_program_that_executes_another_is_not_mistaken_for_it(launch, browser):
    shell = launch(["sh", "-c", f"read line; exec {program('heap.c')}"])
    browser.visit(shell.url)
    browser.wait_for_text("#memory-now")
    shell.send("go")
    browser.wait_for_text("#connection", f"has executed another program, {program('heap.c')}")
    assert browser.text("#cpu-now") == ""
    browser.click("#connection a")
    browser.wait_for_text("h1", "heap")


def test_a_dead_workers_page_leads_on(launch, browser):
    shell = launch(["sh", "-c", f"{program('burn.c')} light; read line"])
    worker = child_of(shell, "burn")
    browser.visit(shell.url_of(f"?pid={worker}"))
    browser.wait_for_text("#memory-now")
    os.kill(worker, signal.SIGKILL)
    browser.wait_for_text("#connection", f"burn ({worker}) has ended")
    browser.wait_for_text("#connection a", "other processes")

    browser.driver.refresh()
    browser.wait_for_text("h2", f"Process {worker} has ended")
    browser.click("main a")
    browser.wait_for_text("#identity", f"pid {shell.pid}")
    assert str(worker) in shell.get(f"/?pid={worker}").error(404)


def test_a_link_does_not_end_a_running_capture(busy_app, browser):
    browser.visit(busy_app.url)
    capture(browser, "cpu", 600)
    wait_until(busy_app.captures, "the capture")
    page = browser.driver.current_window_handle
    browser.click("#threads .as-text")
    tab, = wait_until(lambda: set(browser.driver.window_handles) - {page}, "a new tab")
    browser.driver.switch_to.window(tab)
    try:
        browser.wait_for_text("body", "main")
    finally:
        browser.driver.close()
        browser.driver.switch_to.window(page)
    browser.click("#open-saved")
    browser.click("#close-viewer")
    assert browser.text("#cpu .progress") and len(busy_app.captures()) == 1


def test_a_double_click_removes_one_capture(heap_app, browser):
    browser.visit(heap_app.url)
    for card in "heap", "threads":
        take_and_close(browser, card)
    wait_until(lambda: len(browser.texts("#earlier tr")) == 2, "both captures")
    remove = browser.find("#earlier button:last-child")
    ActionChains(browser.driver).move_to_element(remove).perform()
    area = browser.area("#earlier button:last-child")
    # Between the two clicks, the next row moves under the pointer.
    for count in 1, 2:
        for kind in "mousePressed", "mouseReleased":
            browser.mouse(kind, (area["x"] + 5, area["y"] + 5), button="left", clickCount=count)
        wait_until(lambda: len(browser.texts("#earlier tr")) < 2, "the row to go")
    browser.driver.refresh()
    assert browser.wait_for_text("#earlier a") == f"Heap · heap ({heap_app.pid})"


def test_a_capture_that_was_cut_short_says_so(busy_app, browser):
    browser.visit(busy_app.url)
    choose_option(browser, "cpu", "guard", "1")
    capture(browser, "cpu", 600)
    wait_until(busy_app.captures, "the capture")
    busy_app.get("/profile/cpu?seconds=1&force=true").ok()
    browser.click("#close-viewer")
    listed = browser.wait_for_text("#earlier a")
    assert "cut short at" in listed and "of 600 s" in listed
