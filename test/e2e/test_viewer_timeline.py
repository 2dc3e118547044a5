"""The viewer's timeline in a real browser."""

import re

import pytest
from selenium.webdriver import ActionChains, Keys

from support.command import profhttp
from support.made_up import HOSTILE_NAMES, made_up_pprof
from support.programs import program
from support.waiting import wait_until

S = 10**9
START = 1_700_000_000  # 22:13:20 UTC
READER, WRITER = {"thread": "reader", "tid": 11}, {"thread": "writer", "tid": 12}
WHOLE, HEAT = "#whole canvas", "#heat canvas"


def busy(stack, labels, *spans):
    """A sample that uses a whole core from and to these seconds, seen every 10 ms."""
    moments = [(tick / 100 + 0.005, S // 100)
               for start, end in spans for tick in range(round(start * 100), round(end * 100))]
    return stack, len(moments) * S // 100, labels, moments


# Ten seconds. The writer flushes in the fourth tenth of each of them.
SHOP = [busy("main parse", READER, (0, 4)), busy("main spike", READER, (6, 8)),
        busy("main flush", WRITER, *[(second + 0.3, second + 0.4) for second in range(10)])]


@pytest.fixture
def show(browser, tmp_path):
    def show_saved(samples, fragment="", **options):
        source, page = tmp_path / "profile.pb.gz", tmp_path / "page.html"
        source.write_bytes(made_up_pprof(samples, **{"seconds": 10, "start": START, **options}))
        profhttp("convert", source, "-o", page)
        browser.visit(page.as_uri() + fragment)
        browser.wait_for_graph()

    browser.devtools("Emulation.setTimezoneOverride", timezoneId="UTC")
    return show_saved


def own_times(browser):
    return {name: own.split("s")[0] + "s" for name, (own, _) in browser.table().items()
            if name != "main"}


def lanes(browser):
    return [" ".join(text.split()) for text in browser.texts("#parts .name")]


def is_coloured(color):
    return max(color) - min(color) > 60


def test_a_profile_without_times_has_no_timeline(browser, show):
    show([("main work", S, READER)], f"#range={START}-{START + 1}")
    assert browser.text("#timeline") == ""
    assert browser.text("#total") == "CPU time 1.00 s"


def test_a_few_samples_do_not_pass_for_bursts_of_load(browser, show):
    show([busy("main tick", READER, *[(second, second + 0.01) for second in range(10)])])
    assert browser.text("#peak") == "samples: only 10"


def test_no_time_on_the_axis_is_cut_off(browser, show):
    show([busy("main work", READER, (0, 10))], seconds=61)
    for width in 1200, 900, 700:
        browser.resize(width, 800)
        wait_until(lambda: browser.script("const axis = document.querySelector('#axis');"
                                          "return axis.scrollWidth <= axis.clientWidth"), "room", 5)
        assert browser.texts("#axis span")


def test_dragging_on_a_strip_filters_the_graph_and_the_table(browser, show):
    show(SHOP)
    assert lanes(browser) == ["reader 11 85.7%", "writer 12 14.3%"]
    assert browser.text("#peak") == "up to 2.0 cores"
    assert "22:13:25" in browser.texts("#axis span")
    assert [is_coloured(browser.color_at("#parts canvas", across, 0.9))
            for across in (0.2, 0.5, 0.7, 0.9)] == [True, False, True, False]

    for strip, start, end in (WHOLE, 0.5, 0.9), ("#parts .lane:last-child canvas", 0.9, 0.5):
        browser.drag(strip, (start, 0.5), (end, 0.5))
        assert browser.text("#total") == "CPU time 2.40 s"
        assert own_times(browser) == {"spike": "2.00 s", "flush": "400 ms"}
        assert browser.hover_box(2, 0.1) == "spike"
        assert browser.text("#range").startswith(("22:13:25.0", "22:13:24.9"))
        browser.click("#clear-range")
        assert (browser.text("#total"), browser.text("#range")) == ("CPU time 7.00 s", "")


def test_a_range_leaves_no_trace_of_other_times_in_any_arrangement(browser, show):
    show([busy(["main", ("work", "app", 1), "early"], READER, (0, 4)),
          busy(["main", ("work", "app", 2), "late"], WRITER, (6, 8))], "#function=work")
    assert browser.hover_box(2, 0.1) == "early"
    browser.drag(WHOLE, (0.5, 0.5), (0.9, 0.5))
    assert [browser.hover_box(2, across) for across in (0.01, 0.99)] == ["late", "late"]
    browser.hover_box(1, 0.5)
    assert browser.texts("#tooltip dd") == ["2.00 s (100.0%)", "0 (0.0%)", "app", "src/code.c:2"]
    browser.choose("#group", "thread")
    browser.drag(WHOLE, (0.1, 0.5), (0.3, 0.5))
    assert [browser.hover_box(row, 0.99) for row in (1, 3)] == ["thread: reader", "early"]


def test_the_heat_map_shows_and_selects_parts_of_a_second(browser, show):
    show(SHOP)
    browser.click("#show-heat")
    assert [is_coloured(browser.color_at(HEAT, 0.55, down))
            for down in (0.22, 0.32, 0.37, 0.42)] == [False, True, True, False]
    browser.mouse("mouseMoved", browser.position_on(HEAT, 0.55, 0.32))
    assert browser.texts("#tooltip strong, #tooltip dd") == [
        "22:13:25.300 – 22:13:25.350 (50.0 ms)", "50.0 ms"]

    browser.drag(HEAT, (0.55, 0.32), (0.65, 0.22))
    assert browser.text("#range") == "22:13:25.300 – 22:13:26.250 (950 ms)"
    assert own_times(browser) == {"spike": "250 ms", "flush": "100 ms"}
    browser.drag(HEAT, (0.55, 0.82), (0.55, 0.82))
    assert browser.text("#nothing") == "No sample lies in this range of time."


def test_the_range_is_in_the_url_and_in_a_saved_page(browser, show):
    show(SHOP, f"#range={START + 6}-{START + 6.25}")
    first = "22:13:26.000 – 22:13:26.250 (250 ms)"
    assert browser.text("#range") == first
    browser.drag(WHOLE, (0.1, 0.5), (0.2, 0.5))
    assert "parse" in browser.table()
    browser.driver.back()
    browser.wait_for_text("#range", first)

    browser.click("#save")
    browser.click("#formats [value=html]")
    browser.visit(browser.downloaded("*.html"))
    browser.wait_for_text("#range", first)
    assert own_times(browser) == {"spike": "250 ms"}
    browser.click("#clear-range")
    assert browser.text("#total") == "CPU time 7.00 s"


@pytest.mark.parametrize("text", ["5-1", "soon", "1.2.3-4", "1-" + "9" * 30])
def test_a_range_that_makes_no_sense_selects_nothing(browser, show, text):
    show(SHOP, f"#range={text}&window={text}")
    assert browser.text("#total, #range, #error") == "CPU time 7.00 s"


def test_the_keyboard_moves_stretches_zooms_and_clears(browser, show):
    show(SHOP)
    browser.press("r", *[Keys.RIGHT] * 7)
    ActionChains(browser.driver).key_down(Keys.SHIFT).send_keys(Keys.RIGHT, Keys.UP).key_up(
        Keys.SHIFT).perform()
    assert browser.text("#range") == "22:13:26.000 – 22:13:27.950 (1.95 s)"
    assert own_times(browser) == {"spike": "1.95 s", "flush": "200 ms"}
    browser.press(Keys.ENTER)
    assert browser.texts("#axis span")[:2] == ["22:13:26.000", "22:13:26.200"]
    browser.press(Keys.BACKSPACE, Keys.ESCAPE)
    assert browser.texts("#axis span")[0] == "22:13:20"
    assert browser.text("#total") == "CPU time 7.00 s"


def test_a_name_picks_its_thread_or_process(browser, show):
    first, second = {"pid": 11, "process": "master"}, {"pid": 20, "process": "worker"}
    show([(stack, value, labels | first, moments) for stack, value, labels, moments in SHOP]
         + [busy("main serve", {"tid": 20, "thread": "worker"} | second, (0, 3))])
    everything = ["master 11 70.0%", "reader 11 60.0%", "writer 12 10.0%", "worker 20 30.0%"]
    assert (browser.text("#whole-name"), lanes(browser)) == ("All processes", everything)
    browser.click("#parts .lane:nth-child(3) .name")
    assert (own_times(browser), lanes(browser)) == ({"flush": "1.00 s"}, everything)
    browser.click("#parts .lane:nth-child(4) .name")
    assert (own_times(browser), browser.text("#whole-name")) == ({"serve": "3.00 s"}, "pid 20")
    browser.press(Keys.SPACE)
    assert browser.text("#total") == "CPU time 10.0 s"


def test_many_threads_with_any_names_all_count(browser, show):
    names = HOSTILE_NAMES + [f"pool {i}" for i in range(124)]
    show([busy("main work", {"thread": name}, (0, 0.01)) for name in names])
    assert lanes(browser)[0] == f"{HOSTILE_NAMES[0].decode()} 0.8%"
    assert lanes(browser)[-1] == "30 more threads 23.1%"


def test_a_search_shows_when_its_matches_ran(browser, show):
    show(SHOP)
    browser.press("/", "spike", Keys.ENTER)
    browser.wait_for_text("#timeline-note", "Matches are in colour")
    assert [is_coloured(browser.color_at(WHOLE, across, 0.9)) for across in (0.2, 0.7)] == [
        False, True]


def test_a_wait_is_cut_to_the_range(browser, show):
    show([("main sleep", 8 * S, {"state": "sleeping"}, [(8, 8 * S)]),
          ("main work", 2 * S, {"state": "running"}, [(10, 2 * S)])],
         f"#range={START + 5}-{START + 8.5}", types=[("wall", "nanoseconds")])
    assert own_times(browser) == {"sleep": "3.00 s", "work": "500 ms"}
    assert [is_coloured(browser.color_at(WHOLE, across, 0.9)) for across in (0.2, 0.9)] == [
        False, True]


def test_every_type_divides_by_weight_and_what_has_no_time_is_named(browser, show):
    show([("main grow", [40, 4096], {}, [(7, 3072), (1, 1024)]), ("[lost]", [10, 1024])],
         f"#range={START}-{START + 2}",
         types=[("alloc_objects", "count"), ("alloc_space", "bytes")])
    assert browser.text("#total") == "Memory allocated 1.00 KiB"
    assert browser.text("#timeline-note") == "20.0% has no time, and is in no range."
    browser.choose("#type", "alloc_objects")
    assert browser.text("#total") == "Objects allocated 10"


def test_a_baseline_is_scaled_to_the_length_of_the_range(browser, show, tmp_path):
    show(SHOP, f"#range={START + 6}-{START + 8}")
    (tmp_path / "old.pb.gz").write_bytes(made_up_pprof([("main spike", 5 * S)], seconds=20))
    browser.pick(tmp_path / "old.pb.gz", "#baseline-file")
    browser.wait_for_text("#comparison", "old.pb.gz")
    browser.choose("#scale", "duration")
    assert browser.table()["spike"][0] == "+1.50 s"


def test_a_finger_selects_on_a_dark_phone(browser, show):
    browser.resize(380, 740)
    browser.set_theme("dark")
    show(SHOP)
    for step, across in ("touchStart", 0.5), ("touchMove", 0.7), ("touchMove", 0.9):
        x, y = browser.position_on(WHOLE, across, 0.5)
        browser.devtools("Input.dispatchTouchEvent", type=step, touchPoints=[{"x": x, "y": y}])
    browser.devtools("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
    browser.wait_for_text("#total", "2.40 s")
    browser.click("#show-heat")
    assert max(browser.color_at(HEAT, 0.55, 0.8)) < 90, "an empty cell is dark"
    assert not browser.scrolls_sideways()
    assert browser.area("#graph")["height"] >= 200 and browser.area("#graph")["bottom"] <= 740


def test_the_history_and_a_capture_of_a_real_program_have_a_timeline(browser, launch):
    app = launch([program("burn.c"), "shares"])
    wait_until(lambda: app.profile("/profile/cpu?last=1m").total() > S / 2, "some history")
    for query in "last=1m", "seconds=1&pid=all":
        browser.visit(app.url_of(f"/profile/cpu?{query}&format=html"))
        whole = browser.wait_for_text("#total")
        browser.drag(WHOLE, (0.3, 0.5), (1.2, 0.5))
        assert browser.text("#range") and browser.text("#total") != whole
        assert "main" in browser.table()


def test_a_recorded_run_has_a_timeline(browser, tmp_path):
    profhttp("run", "-o", tmp_path / "run.pb.gz", program("job.c"), 0.5)
    profhttp("convert", tmp_path / "run.pb.gz", "-o", tmp_path / "run.html")
    browser.visit(tmp_path / "run.html")
    whole = browser.wait_for_text("#total")
    assert not re.match(r"up to (1\.[3-9]|[2-9])", browser.text("#peak")), "it has one thread"
    browser.drag(WHOLE, (0.1, 0.5), (0.6, 0.5))
    assert browser.text("#range") and browser.text("#total") != whole
    assert "crunch" in browser.table()
