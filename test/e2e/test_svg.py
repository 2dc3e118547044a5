"""The SVG flame graph, as XML and in a real browser."""

import random
from collections import Counter
from xml.etree import ElementTree

import pytest

from support.made_up import HOSTILE_NAMES, made_up_pprof
from support.programs import program

COUNTS = [("samples", "count")]
SHOP = [("main parse scan", 40), ("main parse copy", 20), ("main render copy", 30), ("main", 10)]


@pytest.fixture(scope="module")
def app(module_launch):
    return module_launch([program("heap.c")])


def draw(app, samples, **options):
    profile = made_up_pprof(samples, **{"types": COUNTS, **options})
    return app.post("/convert?format=svg", profile).ok().body


def boxes(svg):
    """By title."""
    frames = ElementTree.fromstring(svg).find("{*}svg")
    return {box.find("{*}title").text: box for box in frames}


@pytest.fixture
def show(app, browser, tmp_path):
    def show_file(samples, **options):
        (tmp_path / "graph.svg").write_bytes(draw(app, samples, **options))
        browser.visit(tmp_path / "graph.svg")
    return show_file


def frame(browser, name):
    return browser.script("""
        return [...document.querySelectorAll('#frames svg')]
            .find((box) => box.firstChild.textContent.startsWith(arguments[0] + ' ('))
            .querySelector('rect')""", name)


def search(browser, text):
    browser.click("#search")
    browser.driver.switch_to.alert.send_keys(text)
    browser.driver.switch_to.alert.accept()


@pytest.mark.parametrize("seed", range(5))
def test_every_box_has_its_weight_and_stands_on_its_caller(app, seed):
    chance = random.Random(seed)
    samples, weights = [], Counter()
    for _ in range(100):
        path = "".join(chance.choices("abc", k=chance.randint(1, 6)))
        stack = [path[:end] for end in range(1, len(path) + 1)]
        samples.append((stack, chance.randint(1, 50)))
        weights.update(dict.fromkeys([*stack, "all"], samples[-1][1]))

    spans = {}
    for title, box in boxes(draw(app, samples)).items():
        name = title.split()[0]
        x, width = (float(box.get(key).rstrip("%")) for key in ("x", "width"))
        assert title.startswith(f"{name} ({weights[name]}, ")
        assert width == pytest.approx(100 * weights[name] / weights["all"], abs=1e-4)
        spans[name] = (x, x + width, int(box.get("y")))
    assert spans.keys() == weights.keys()
    for name in spans.keys() - {"all"}:
        (left, right, y), caller = spans[name], spans[name[:-1] or "all"]
        assert caller[0] - 1e-4 < left < right < caller[1] + 1e-4 and y < caller[2]


def test_a_difference_is_red_and_blue(app):
    drawn = boxes(draw(app, [("main grew", 3 << 20), ("main shrank", -1 << 20)],
                       types=[("inuse_space", "bytes")]))
    grew, shrank = (bytes.fromhex(drawn[title].find("{*}rect").get("fill")[1:])
                    for title in ["grew (+3.00 MiB, 75.00%)", "shrank (-1.00 MiB, 25.00%)"])
    assert grew[0] > grew[2] and shrank[2] > shrank[0]


def test_an_empty_profile_says_so(browser, show):
    show([], comments=["Warning: idle"])
    assert "no samples" in browser.text("#heading")
    assert browser.text(".warning") == "Warning: idle"


@pytest.mark.parametrize("depth", [0, 100])
def test_zoom(browser, show, depth):
    show([*SHOP[:-1], ("main" + " deep" * depth, 10)])
    assert frame(browser, "all").location["y"] < 200, "the root is on the first screen"
    whole = frame(browser, "all").size["width"]
    frame(browser, "parse").click()
    assert frame(browser, "scan").size["width"] == pytest.approx(whole * 2 / 3, abs=2)
    assert sorted(browser.texts("#frames svg:not(.hidden) text")) == [
        "all", "copy", "main", "parse", "scan"]
    browser.click("#reset")
    assert frame(browser, "scan").size["width"] == pytest.approx(whole * 0.4, abs=2)


def test_search_counts_nested_matches_once(browser, show):
    show(SHOP)
    search(browser, "parse|copy")
    assert browser.text("#matched") == "Matched 90.0%"
    assert len(browser.all(".match")) == 3


def test_search_admits_that_narrow_boxes_are_left_out(browser, show):
    show([("main copy", 10**6), ("main rare copy", 1)])
    search(browser, "copy")
    assert browser.text("#matched") == "Matched at least 100.0%"


def test_hostile_names_stay_text(browser, show):
    show([([name], 1) for name in HOSTILE_NAMES], comments=HOSTILE_NAMES,
         executable=HOSTILE_NAMES[1], types=[(HOSTILE_NAMES[0], "count")])
    names = [name.decode(errors="replace") for name in HOSTILE_NAMES]
    assert sorted(browser.texts("#frames text")) == sorted([*names, "all"])
    assert browser.texts(".comment") == names
    assert not browser.all("img, [onload], parsererror")


def test_it_runs_under_the_servers_policy(app, browser):
    app.ask("keep a 64 1048576")
    assert "unsafe" not in app.get("/profile/heap?format=svg").headers["Content-Security-Policy"]
    browser.visit(app.url_of("profile/heap?format=svg"))
    search(browser, "site_a")
    assert float(browser.text("#matched").split()[-1].rstrip("%")) > 90
