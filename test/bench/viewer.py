"""Times the viewer, in headless Chromium, on a profile of 100,000 distinct stacks, each seen
twice in 15 minutes.

usage: viewer.py PROFHTTP

Opening runs from the start of the navigation, zooming from the click, and selecting a range of time
from the release of the mouse, to the end of the frame that shows the result.
Exits with 1 if a target is missed.
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from support.browser import Browser  # noqa: E402
from support.made_up import made_up_pprof  # noqa: E402
from support.tools import run  # noqa: E402

STACKS = 100_000
FUNCTIONS = 10_000
SECONDS = 900
ROUNDS = 5
OPEN_TARGET_MS = 2000
ZOOM_TARGET_MS = 50
RANGE_TARGET_MS = 100

NOTE_OPENING = """
    new MutationObserver((_, observer) => {
        if (document.body?.dataset.stage !== 'profile') return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => window.openedAt = performance.now()));
    }).observe(document, {subtree: true, attributeFilter: ['data-stage']})"""
OPENED_AT = """
    const check = () => window.openedAt ? arguments[0](window.openedAt) : setTimeout(check, 10);
    check()"""
TIME_CLICK = """
    const [clientX, clientY, done] = arguments;
    const [start, before] = [performance.now(), location.hash];
    document.querySelector('#graph canvas').dispatchEvent(
        new MouseEvent('click', {clientX, clientY}));
    requestAnimationFrame(() => setTimeout(
        () => done(location.hash === before ? null : performance.now() - start)))"""
TIME_NEXT_RELEASE = """
    window.released = new Promise((done) => addEventListener('pointerup', ({timeStamp}) =>
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp))),
        {capture: true, once: true}))"""


def make_profile():
    """Walks of 20 to 40 frames through a call graph in which some callees are far likelier."""
    chance = random.Random(1)
    names = [f"space::Class{i // 10}::method{i}(std::vector<int> const&)" for i in range(FUNCTIONS)]
    callees = {name: chance.sample(names, 6) for name in names}
    stacks = {}
    while len(stacks) < STACKS:
        stack = [names[0]]
        for choice in chance.choices(range(6), [64, 16, 4, 2, 1, 1], k=chance.randint(19, 39)):
            stack.append(callees[stack[-1]][choice])
        stacks[tuple(stack)] = chance.randint(1, 9) * 10**7
    samples = [(stack, value, {"thread": f"worker {i % 8}"},
                [(chance.uniform(0, SECONDS), value // 2) for _ in range(2)])
               for i, (stack, value) in enumerate(stacks.items())]
    return made_up_pprof(samples, seconds=SECONDS, start=1_700_000_000)


def time_zooms(browser, chance):
    """Clicks all over the graph, and now and then on its root."""
    times = []
    while len(times) < 20:
        row = chance.randint(0, 3) and chance.randint(1, 16)
        position = browser.box_position(row, chance.random())
        if elapsed := browser.driver.execute_async_script(TIME_CLICK, *position):
            times.append(elapsed)
    return times


def time_ranges(browser, chance):
    """Drags over anything from a twentieth of the time to all of it, with the graph zoomed out."""
    browser.click_box(0, 0.5)
    times = []
    for _ in range(10):
        length = chance.uniform(0.05, 1)
        start = chance.uniform(0, 1 - length)
        before = browser.text("#total")
        browser.script(TIME_NEXT_RELEASE)
        browser.drag("#whole canvas", (start, 0.5), (start + length, 0.5))
        times.append(browser.driver.execute_async_script("window.released.then(arguments[0])"))
        assert browser.text("#total") != before
    return times


def report(what, times, target):
    median = statistics.median(times)
    print(f"{what}: median {median:.0f} ms ({min(times):.0f} to {max(times):.0f}, "
          f"{len(times)} times); target {target} ms {'met' if median < target else 'MISSED'}")
    return median < target


def main(profhttp):
    openings, zooms, ranges = [], [], []
    with tempfile.TemporaryDirectory() as folder, Browser() as browser:
        profile, page = Path(folder, "big.pb.gz"), Path(folder, "big.html")
        profile.write_bytes(make_profile())
        run([profhttp, "convert", "-o", page, profile])
        browser.resize(1920, 1080)
        browser.devtools("Page.addScriptToEvaluateOnNewDocument", source=NOTE_OPENING)
        for seed in range(ROUNDS):
            browser.visit(page)
            openings.append(browser.driver.execute_async_script(OPENED_AT))
            zooms += time_zooms(browser, random.Random(seed))
            ranges += time_ranges(browser, random.Random(seed))
    met = [report("open", openings, OPEN_TARGET_MS), report("zoom", zooms, ZOOM_TARGET_MS),
           report("range", ranges, RANGE_TARGET_MS)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
