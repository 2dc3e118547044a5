"""The viewer in a real browser, on profiles whose every figure is known."""

import gzip
import random

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from support import pprof
from support.made_up import HOSTILE_NAMES, made_up_pprof
from support.programs import program
from support.tools import go_pprof
from support.waiting import wait_until

S = 10**9
MEMCPY = ("memcpy", "libc.so.6", 9)
SHOP = [
    (["main", ("parse", "app", 10), "scan"], 4 * S, {"thread": "reader", "route": "/cart"}),
    (["main", ("parse", "app", 20), MEMCPY], 2 * S, {"thread": "reader"}),
    (["main", "render", MEMCPY], 3 * S, {"thread": "writer", "route": "/cart"}),
    ("main walk walk walk", 1 * S, {"thread": "writer"}),
]
EARLIER_SHOP = [("main parse scan", 1 * S), (["main", "render", MEMCPY], 8 * S), ("main gone", S)]


@pytest.fixture(scope="module")
def app(module_launch):
    return module_launch([program("heap.c")])


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name
    return write


@pytest.fixture
def show(app, browser, file):
    """Shows a profile in a saved page, which has no server to ask."""
    def show_saved(samples, **options):
        page = app.post("/convert?format=html", made_up_pprof(samples, **options)).ok().body
        browser.visit(file("page.html", page))
        browser.wait_for_graph()
    return show_saved


@pytest.fixture
def served(app, browser):
    browser.visit(app.url_of("static/viewer.html"))
    browser.wait_for_text("#welcome")


def row(browser, depth):
    """The names in a row of the graph, from the left."""
    names = [browser.hover_box(depth, across / 20 + 0.02) for across in range(20)]
    return list(dict.fromkeys(filter(None, names)))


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
    show([("[cut] work", S)], comments=["Rate: 99 Hz", "Warning: 7 samples were lost."], seconds=5)
    assert browser.texts("#header dd") == ["5.00 s", "99 Hz"]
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


def is_red(color):
    return color[0] > color[2] + 40


def is_blue(color):
    return color[2] > color[0] + 40


def test_negative_values_make_a_red_and_blue_difference(browser, show):
    show([("main grew", 6 * S), ("main shrank", -4 * S),
          (["main", ("moved", "app", 1)], S), (["main", ("moved", "app", 2)], -S)])
    assert row(browser, 2) == ["grew", "shrank"]
    assert is_red(browser.box_color(2, 0.3)) and is_blue(browser.box_color(2, 0.8))
    assert browser.table()["shrank"] == ("−4.00 s", "−4.00 s")


def test_comparing_with_a_file_and_saving_the_comparison(browser, show, file):
    show(SHOP, seconds=10)
    browser.pick(file("old.pb.gz", made_up_pprof(EARLIER_SHOP, seconds=20)), "#baseline-file")
    browser.wait_for_text("#comparison", "old.pb.gz")
    assert browser.table()["scan"][0] == "+3.50 s", "the baseline ran twice as long"
    assert browser.text("#warnings") == ""
    browser.choose("#scale", "")
    assert "compares 10.0 s with a baseline of 20.0 s" in browser.text("#warnings")
    assert browser.table()["scan"][0] == "+3.00 s"
    assert browser.table()["gone"][0] == "−1.00 s"
    assert row(browser, 2)[:2] == ["render", "parse"]
    assert is_blue(browser.box_color(2, 0.2)) and is_red(browser.box_color(2, 0.7))

    browser.click("#save")
    browser.click("#formats [value=html]")
    browser.visit(browser.downloaded("*.html"))
    browser.wait_for_text("#comparison")
    assert browser.table()["scan"][0] == "+3.00 s"
    browser.click("#stop-comparing")
    assert browser.text("#total") == "CPU time 10.0 s"


def test_different_kinds_are_not_compared(browser, show, file):
    show(SHOP)
    heap = made_up_pprof([("main", 1)], types=[("inuse_space", "bytes")])
    browser.pick(file("heap.pb.gz", heap), "#baseline-file")
    assert "Memory in use" in browser.wait_for_text("#error", "cannot be compared")
    browser.pick(file("diff.pb.gz", made_up_pprof([("main", -S)])), "#baseline-file")
    browser.wait_for_text("#error", "itself a difference")
    assert browser.text("#total") == "CPU time 10.0 s"


def test_growth_is_headed_as_a_change_and_compared_only_with_growth(browser, show, file):
    def heap(mib, **options):
        return {"samples": [("main leak", [mib << 20] * 2)], **options,
                "types": [("alloc_space", "bytes"), ("inuse_space", "bytes")]}

    show(**heap(8, seconds=5))
    assert browser.text("#total") == "Change in memory in use +8.00 MiB"
    browser.pick(file("snapshot.pb.gz", made_up_pprof(**heap(100))), "#baseline-file")
    browser.wait_for_text("#error", "“Change in memory in use”, and snapshot.pb.gz measures")
    browser.pick(file("growth.pb.gz", made_up_pprof(**heap(2, seconds=5))), "#baseline-file")
    browser.wait_for_text("#total", "+6.00 MiB")


def test_the_table_of_a_file_from_go_agrees_with_another_reader(browser, show, file):
    chance = random.Random(1)
    samples = [(chance.choices("abcdefghij", k=chance.randint(1, 8)), chance.randint(1, 2**40))
               for _ in range(300)]
    ours = file("ours.pb.gz", made_up_pprof(samples, types=[("events", "count")]))
    theirs = ours.with_name("theirs.pb.gz")
    go_pprof("-proto", "-symbolize=none", f"-output={theirs}", ours)
    show(SHOP)
    browser.pick(theirs)
    browser.wait_for_text("#title", "theirs.pb.gz")

    expected = pprof.parse(theirs.read_bytes())
    assert browser.table() == {
        name: tuple(f"{weight:,}{weight / expected.total():.1%}"
                    for weight in (expected.by_leaf()[name], expected.total(name)))
        for name in "abcdefghij"}


def test_a_damaged_file_opens_or_gets_a_sentence(browser, show, file):
    chance = random.Random(2)
    show(SHOP)
    for attempt in range(25):
        damaged = bytearray(gzip.decompress(made_up_pprof(SHOP)))
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        name = f"damaged-{attempt}.pb"
        browser.pick(file(name, damaged))
        words = browser.wait_for_text("#title, #error", name)
        assert words == name or f"Cannot open {name}. It" in words


def test_a_saved_page_says_what_it_cannot_do(browser, show, file):
    show(SHOP)
    browser.pick(file("stacks.folded", b"main;work 3\n"))
    browser.wait_for_text("#error", "profhttp convert")
    browser.pick(file("cut.pb.gz", made_up_pprof(SHOP)[:-20]))
    browser.wait_for_text("#error", "Cannot open cut.pb.gz. Its gzip is damaged.")

    browser.click("#save")
    assert browser.text("#save-offline") and not browser.find("[value=svg]").is_enabled()
    browser.click("#formats [value=pprof]")
    saved = pprof.parse(browser.downloaded("app-cpu-*.pb.gz").read_bytes())
    assert saved.by_label("thread") == {"reader": 6 * S, "writer": 4 * S}


def test_the_server_opens_other_formats(app, browser, served, file):
    browser.pick(file("stacks.folded", b"main;work 3\r\nmain;rest 1"))
    browser.wait_for_text("#title", "stacks.folded")
    assert row(browser, 2) == ["work", "rest"]
    browser.pick(file("page.html", app.post("/convert?format=html", made_up_pprof(SHOP)).body))
    browser.wait_for_text("#total", "10.0 s")
    browser.driver.back()
    browser.wait_for_text("#title", "stacks.folded")

    broken = b"main;work 3\nmain;rest many\nmain;play some\n"
    browser.pick(file("broken.folded", broken))
    browser.wait_for_text("#error", app.post("/convert", broken).error(400).strip())


def test_a_dropped_file_opens(browser, served, file):
    dragged = {"items": [], "dragOperationsMask": 1,
               "files": [str(file("dropped.pb.gz", made_up_pprof(SHOP)))]}
    for step in ["dragEnter", "dragOver", "drop"]:
        browser.devtools("Input.dispatchDragEvent", type=step, x=300, y=300, data=dragged)
    browser.wait_for_text("#title", "dropped.pb.gz")


@pytest.mark.parametrize("name, expected", [
    ("svg", "few (2, 100.00%)"), ("mzfg", "mz_fg_version: 1"), ("folded", "main;few 2\n"),
    ("speedscope", '"weights":[2]')])
def test_the_server_saves_the_type_that_is_shown(browser, served, file, name, expected):
    types = [("inuse_objects", "count"), ("inuse_space", "bytes")]
    browser.pick(file("heap.pb.gz", made_up_pprof([("main few", [2, 4096])], types=types)))
    browser.wait_for_graph()
    browser.choose("#type", "inuse_objects")
    browser.click("#save")
    browser.click(f"#formats [value={name}]")
    ending = {"speedscope": "speedscope.json"}.get(name, name)
    assert expected in browser.downloaded(f"*.{ending}").read_text()


def test_a_link_to_a_capture_that_is_gone_says_so(app, browser):
    browser.visit(app.url_of("static/viewer.html#capture=gone"))
    browser.wait_for_text("#error", "does not hold that profile")
    assert browser.text("#welcome")


@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_a_hostile_name_stays_text(browser, show, name):
    text = name.decode(errors="replace")
    show([([(name, name + b".so", 1)], 3 * S, {"thread": name, name: "x"}), ("other", S)],
         comments=[b"Key: " + name, b"Warning: " + name], executable=name)

    def check():
        assert browser.hover_box(1, 0.3) == text
        assert text in browser.table()
        assert browser.text("#warnings") == browser.text("#header dd") == text
        assert text in browser.find("#filters [name=thread]").get_attribute("textContent")
        assert not browser.all("img, [onload]")

    check()
    browser.click("#save")
    browser.click("#formats [value=html]")
    browser.visit(browser.downloaded("*.html"))
    browser.wait_for_graph()
    check()


def test_without_scripts_the_page_is_a_table(app, browser, file):
    profile = made_up_pprof([([name], S) for name in HOSTILE_NAMES])
    browser.allow_scripts(False)
    browser.visit(file("page.html", app.post("/convert?format=html", profile).ok().body))
    for name in HOSTILE_NAMES:
        assert name.decode(errors="replace") in browser.text("pre")
    lines = browser.text("pre").splitlines()
    assert sum("16.7" in line or "16.67" in line for line in lines) == len(HOSTILE_NAMES)
    assert not browser.all("img, [onload]")


def test_the_policy_stops_a_script_that_is_not_the_viewer(app, browser, file):
    answer = app.post("/convert?format=html", made_up_pprof(SHOP)).ok()
    assert "unsafe" not in answer.headers["Content-Security-Policy"]
    stranger = b"<script>window.ran = true</script></body>"
    browser.visit(file("page.html", answer.body.replace(b"</body>", stranger)))
    browser.wait_for_graph()
    assert browser.script("return window.ran") is None
    assert ["Content Security Policy" in complaint for complaint in browser.complaints()] == [True]
