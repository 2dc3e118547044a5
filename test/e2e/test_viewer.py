"""The viewer's graph, table and controls in a real browser."""

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from support.made_up import made_up_pprof
from support.viewer import EARLIER_SHOP, MEMCPY, SHOP, S, is_blue, is_red, row
from support.waiting import wait_until


def test_a_saved_page_shows_the_graph_and_the_table(browser, show):
    show(SHOP)
    assert browser.text("#total") == "CPU time 10.0 s"
    assert row(browser, 2) == ["parse", "render", "walk"]
    table = browser.table()
    assert list(table)[:3] == ["memcpy", "scan", "walk"]
    assert table["parse"] == ("00.0%", "6.00 s60.0%")
    assert table["walk"] == ("1.00 s10.0%", "1.00 s10.0%"), "recursion counts once"


def test_hovering_gives_module_and_lines(browser, show):
    show(SHOP)
    assert browser.hover_box(2, 0.1) == "parse"
    facts = list(zip(browser.texts("#tooltip dt"), browser.texts("#tooltip dd")))
    assert facts == [("Total", "6.00 s (60.0%)"), ("Self", "0 (0.0%)"), ("Module", "app"),
                     ("66.7%", "src/code.c:10"), ("33.3%", "src/code.c:20")]


def test_colours_follow_modules_and_the_theme(browser, show):
    show(SHOP)
    ours, libc = browser.box_color(3, 0.1), browser.box_color(3, 0.5)
    assert ours[0] > ours[2] and libc[2] > libc[0]
    assert "libc.so.6 50.0%" in browser.text("#legend")
    browser.set_theme("dark")
    wait_until(lambda: sum(browser.box_color(3, 0.1)) < 0.7 * sum(ours), "darker boxes")


def test_zoom_goes_into_the_history_and_the_url(browser, show):
    show(SHOP)
    browser.click_box(2, 0.7)
    assert row(browser, 2) == ["render"]
    assert browser.text("#hint") == "3.00 s (30.0%) in render"
    browser.driver.back()
    browser.wait_for_text("#hint", "Click one to zoom")
    assert row(browser, 2) == ["parse", "render", "walk"]
    browser.driver.forward()
    browser.wait_for_text("#hint", "in render")
    browser.driver.refresh()
    browser.wait_for_text("#hint", "in render")
    browser.click("#reset-zoom")
    assert row(browser, 2) == ["parse", "render", "walk"]


@pytest.mark.parametrize("text, result, rows", [
    ("^(parse|memcpy)$", "Matched 9.00 s (90.0%)", ["memcpy", "parse"]),
    ("walk", "Matched 1.00 s (10.0%)", ["walk"]),
    ("Walk", "No match", []),
    ("scan(", "No match, as plain text", []),
])
def test_search_counts_each_stack_once(browser, show, text, result, rows):
    show(SHOP)
    browser.press("/", text, Keys.ENTER)
    assert browser.wait_for_text("#matched") == result
    assert list(browser.table()) == rows


def test_a_name_is_found_as_it_is_shown(browser, show):
    long = "shop::Cart<int>::add(std::string const&) const"
    names = ["cc1plus+0x6adf80", "Cache::operator[]", "[cut]", "cute", long]
    show([([name], S) for name in names])
    for text, found in [(name, [name]) for name in names] + [
            ("shop::Cart::add", [long]), ("…Cart::ad…", [long]), ("[lost]", []),
            ("^c[cu]", ["cc1plus+0x6adf80", "cute"])]:
        browser.press("/", text, Keys.ENTER)
        assert sorted(browser.table()) == found, text


def test_matches_out_of_sight_are_pointed_to(browser, show):
    show([("main seen_needle", 5000 * S), (["main"] + ["deep"] * 99 + ["deep_needle"], 4999 * S),
          ("main tiny tiny_needle", S)])
    browser.press("/", "seen_needle", Keys.ENTER)
    assert browser.text("#next-match") == ""
    browser.press("/", "needle", Keys.ENTER)
    assert browser.text("#next-match") == "Next match (50.0% of them out of sight)"
    for name in "deep_needle", "tiny_needle", "seen_needle":
        browser.click("#next-match")
        assert browser.text("#hint").endswith(f"in {name}")
        assert name in [browser.hover_box(depth, 0.5) for depth in range(25)]


def test_a_long_list_of_threads_says_what_it_leaves_out(browser, show):
    show([("main work", S * (600 - i), {"thread": f"pool {i}"}) for i in range(600)])
    Select(browser.find("#filters select")).select_by_visible_text("List the other 100…")
    browser.choose("#filters select", "pool 599")
    browser.driver.refresh()
    assert browser.wait_for_text("#total") == "CPU time 1.00 s"
    assert browser.find("#filters select").get_attribute("value") == "pool 599"


def test_inverted_and_the_callers_of_a_function(browser, show):
    show(SHOP)
    browser.click("#inverted")
    assert row(browser, 1) == ["memcpy", "scan", "walk"]
    browser.click("#top-down")
    browser.click("#functions .name button")
    assert browser.text("#focus") == "Callers of memcpy"
    assert [row(browser, depth) for depth in (1, 2)] == [["memcpy"], ["render", "parse"]]
    browser.click("#focus")
    assert row(browser, 1) == ["memcpy", "scan", "walk"]


def test_a_flame_stands_on_the_bottom_edge(browser, show):
    show(SHOP)
    browser.click("#flame")
    rows = browser.find("#graph canvas").size["height"] / 20
    assert browser.hover_box(0, 0.5) == ""
    assert browser.hover_box(rows - 2, 0.5) == "main"


def test_the_table_sorts(browser, show):
    show(SHOP)
    browser.click("th[data-column=total] button")
    assert list(browser.table())[:2] == ["main", "parse"]
    browser.click("th[data-column=name] button")
    browser.click("th[data-column=name] button")
    assert list(browser.table()) == ["walk", "scan", "render", "parse", "memcpy", "main"]


def test_a_long_table_shows_a_hundred_rows_and_then_more(browser, show):
    show([([f"work{i}"], S) for i in range(150)])
    assert len(browser.table()) == 100
    browser.click("#more-rows")
    assert len(browser.table()) == 150


def test_any_label_filters_and_groups(browser, show):
    show(SHOP)
    browser.choose("#filters [name=thread]", "writer")
    assert browser.text("#total") == "CPU time 4.00 s"
    browser.choose("#filters [name=route]", "/cart")
    assert row(browser, 2) == ["render"]
    browser.choose("#filters [name=thread]", "")
    browser.choose("#group", "thread")
    assert row(browser, 1) == ["thread: reader", "thread: writer"]


def test_the_sample_type_is_a_choice(browser, show):
    show([("main few", [2, 3 << 20]), ("main many", [5000, 1 << 19])],
         types=[("inuse_objects", "count"), ("inuse_space", "bytes")])
    assert browser.text("#total") == "Memory in use 3.50 MiB"
    assert browser.hover_box(2, 0.1) == "few"
    browser.choose("#type", "inuse_objects")
    assert browser.text("#total") == "Objects in use 5,002"
    assert browser.hover_box(2, 0.1) == "many"


def test_the_header_and_the_losses_are_shown(browser, show):
    comments = ["Rate: 99 Hz", "Peak size: 209.72 MB", "Warning: 7 samples were lost."]
    show([("[cut] work", S)], comments=comments, seconds=5)
    assert browser.texts("#header dd") == ["5.00 s", "99 Hz", "200 MiB"]
    assert browser.text("#warnings") == "7 samples were lost."
    browser.hover_box(1, 0.5)
    assert "callers of these stacks are not known" in browser.text("#tooltip")


def test_an_empty_profile_says_so(browser, show):
    show([])
    assert "Nothing was recorded" in browser.text("#nothing")


def test_the_keyboard_moves_and_zooms(browser, show):
    show(SHOP)
    browser.press(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert browser.text("#tooltip strong") == "render"
    browser.press(Keys.ENTER)
    assert "in render" in browser.text("#hint")
    browser.press(Keys.BACKSPACE)
    assert "in main" in browser.text("#hint")
    browser.press(Keys.ESCAPE, "d", "t")
    assert browser.text("#focus") == "Callees of render"
    assert browser.text("#functions") == ""


def test_each_dialog_closes_on_its_own_buttons(browser, show):
    show(SHOP)
    for opener, button in [("#help", "#help-dialog button"), ("#save", "#formats [value=pprof]"),
                           ("#compare", "#compare-file"), ("#compare", "#compare-dialog .close"),
                           ("#save", "#save-dialog .close"), ("#share", "#share-dialog .close")]:
        browser.click(opener)
        browser.wait_for_text("dialog")
        browser.click(button)
        assert browser.text("dialog") == "", opener
    browser.downloaded("*.pb.gz")
    browser.downloaded("*.html")

    browser.click("#help")
    browser.click("#help-dialog h2")
    assert browser.text("dialog"), "a click on its text leaves it open"
    browser.click_box(0, 0.01)
    assert browser.text("dialog") == "", "a click beside it closes it"


def test_an_error_is_not_left_behind_a_dialog(browser, show, file):
    show(SHOP)
    browser.click("#help")
    browser.pick(file("broken.pb.gz", made_up_pprof(SHOP)[:-20]))
    browser.wait_for_text("#error", "Cannot open")
    assert browser.text("dialog") == ""
    browser.click("#inverted")
    assert browser.text("#error") == ""


def test_the_deepest_stack_can_be_reached(browser, show):
    show([([f"level{i}" for i in range(5000)], S)])
    browser.script("document.querySelector('#graph').scrollTop = 4990 * 20")
    assert any(browser.hover_box(depth, 0.5) == "level4999" for depth in range(30))


def test_a_deep_graph_opens_where_most_stacks_end(browser, show):
    def in_sight():
        rows = browser.script("return document.querySelector('#graph').clientHeight") // 20
        return {browser.hover_box(depth, 0.3) for depth in range(rows)}

    framework = [f"layer{i}" for i in range(70)]
    deeper = framework + ["rare"] * 80
    show([(framework + ["view", "hot"], 8 * S), (deeper, S), ("layer0 accept", S)])
    assert {"layer69", "view", "hot"} <= in_sight()
    browser.press("i")
    wait_until(lambda: browser.hover_box(1, 0.3) == "hot", "the inverted graph, from its root")

    show([(deeper, 4 * S), ("layer0 accept", 6 * S)])
    assert browser.hover_box(1, 0.3) == "layer0"


def test_scrolling_draws_the_rows_that_come_into_view(browser, show):
    show([(["ours"] * 100 + [MEMCPY] * 100, S)])
    browser.script("document.querySelector('#graph').scrollTop = 0")
    wait_until(lambda: is_red(browser.box_color(5, 0.5)), "the program's frames")
    browser.script("document.querySelector('#graph').scrollTop = 120 * 20")
    wait_until(lambda: is_blue(browser.box_color(5, 0.5)), "the library's frames")


def test_a_narrow_window_needs_no_sideways_scrolling(browser, show):
    browser.resize(380, 740)
    show(SHOP)
    assert browser.script("return document.documentElement.scrollWidth") == 380
    assert row(browser, 2) == ["parse", "render", "walk"]


def test_a_phone_reaches_source_lines_and_callees(browser, show, file):
    browser.resize(320, 640)
    show(SHOP + [(["main", "a_long_name" * 20], 1)])
    browser.click_box(2, 0.1)
    browser.click("#show-details")
    assert "src/code.c:10" in browser.wait_for_text("#box-facts")
    browser.click("#box-callers")
    assert browser.text("#focus, dialog") == "Callers of parse"

    browser.click("#functions tr:last-child .callees button")
    assert browser.text("#focus").startswith("Callees of")
    browser.pick(file("a_long_name" * 9, made_up_pprof(EARLIER_SHOP)), "#baseline-file")
    browser.wait_for_text("#comparison")
    browser.click("#functions [title^='Who calls a_long']")
    browser.press("/", "m.*", Keys.ENTER)
    browser.wait_for_text("#matched", "→")
    assert not browser.scrolls_sideways()
