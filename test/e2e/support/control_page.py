"""What a user does on the control page. Each function takes a Browser."""

import re
import time
from contextlib import contextmanager

from .waiting import wait_until

AXIS_WIDTH = 58
DAY = 86400


def capture(browser, card, seconds=None):
    if seconds:
        browser.fill(f"#{card} [name=seconds]", seconds)
    browser.click(f"#{card} .row button")


def choose_option(browser, card, name, value):
    browser.click(f"#{card} summary")
    browser.choose(f"#{card} [name={name}]", value)


@contextmanager
def in_viewer(browser):
    """Within it, the browser's selectors are of the viewer that the page has opened."""
    browser.driver.switch_to.frame(browser.find("#viewer-frame"))
    try:
        browser.wait_for_graph()
        yield
    finally:
        browser.driver.switch_to.default_content()


def viewed_table(browser):
    with in_viewer(browser):
        return browser.table()


def wait_for_functions(browser, present, absent=()):
    """Until the viewer, which may still show another profile, lists these and not those."""
    def listed():
        table = browser.table()
        return set(present) <= table.keys() and table.keys().isdisjoint(absent) and table

    with in_viewer(browser):
        return wait_until(listed, f"{present} without {absent} in the viewer", 30)


def child_of(shell, name):
    return wait_until(lambda: [entry["pid"] for entry in shell.get("/processes").json()
                               if entry["name"].startswith(name)], name)[0]


def chart_point(browser, share, chart="#cpu-chart"):
    """In the window, at a share of the chart's time."""
    area = browser.area(chart)
    return (area["x"] + AXIS_WIDTH + share * (area["width"] - AXIS_WIDTH - 1),
            area["y"] + area["height"] / 3)


def drag(browser, start, end):
    """With the mouse, between two points of the window."""
    browser.mouse("mousePressed", start, button="left", clickCount=1)
    browser.mouse("mouseMoved", end, button="left", buttons=1)
    browser.mouse("mouseReleased", end, button="left", clickCount=1)


def drag_to_second(browser, edge, second):
    """From an edge of the CPU chart (0 or 1), until the words below it name that Unix second."""
    wanted = time.strftime("%H:%M:%S", time.localtime(second))
    browser.wait_for_text("#history-hint", "Drag")
    browser.mouse("mousePressed", chart_point(browser, edge), button="left", clickCount=1)
    low, high = 0, 1
    for _ in range(12):
        share = (low + high) / 2
        point = chart_point(browser, share)
        browser.mouse("mouseMoved", point, button="left", buttons=1)
        reached = re.findall(r"\d\d:\d\d:\d\d", browser.text("#history-cursor"))[1 - edge]
        if reached == wanted:
            browser.mouse("mouseReleased", point, button="left", clickCount=1)
            return
        is_before = (seconds_of_day(reached) - seconds_of_day(wanted)) % DAY > DAY / 2
        low, high = (share, high) if is_before else (low, share)
    raise AssertionError(f"the chart does not hold {wanted}")


def seconds_of_day(clock):
    hours, minutes, seconds = map(int, clock.split(":"))
    return 3600 * hours + 60 * minutes + seconds


def swipe(browser, start, end):
    """With a finger."""
    middle = ((start[0] + end[0]) / 2, start[1])
    for kind, points in [("touchStart", [start]), ("touchMove", [middle]), ("touchMove", [end]),
                         ("touchEnd", [])]:
        browser.devtools("Input.dispatchTouchEvent", type=kind,
                         touchPoints=[{"x": x, "y": y} for x, y in points])
