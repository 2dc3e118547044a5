"""The viewer opens and saves files, also damaged and hostile ones."""

import gzip
import random

import pytest

from support import pprof
from support.made_up import HOSTILE_NAMES, made_up_pprof
from support.tools import go_pprof
from support.viewer import SHOP, S, row


@pytest.fixture
def served(converter, browser):
    browser.visit(converter.url_of("static/viewer.html"))
    browser.wait_for_text("#welcome")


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
    assert "It is text, not pprof." in browser.wait_for_text("#error", "profhttp convert")
    browser.pick(file("cut.pb.gz", made_up_pprof(SHOP)[:-20]))
    browser.wait_for_text("#error", "Cannot open cut.pb.gz. Its gzip is damaged.")

    browser.click("#save")
    assert browser.text("#save-offline") and not browser.find("[value=svg]").is_enabled()
    browser.click("#formats [value=pprof]")
    saved = pprof.parse(browser.downloaded("app-cpu-*.pb.gz").read_bytes())
    assert saved.by_label("thread") == {"reader": 6 * S, "writer": 4 * S}


def test_the_server_opens_other_formats(converter, browser, served, file):
    browser.pick(file("stacks.folded", b"main;work 3\r\nmain;rest 1"))
    browser.wait_for_text("#title", "stacks.folded")
    assert row(browser, 2) == ["work", "rest"]
    page = converter.post("/convert?format=html", made_up_pprof(SHOP)).body
    browser.pick(file("page.html", page))
    browser.wait_for_text("#total", "10.0 s")
    browser.driver.back()
    browser.wait_for_text("#title", "stacks.folded")

    broken = b"main;work 3\nmain;rest many\nmain;play some\n"
    browser.pick(file("broken.folded", broken))
    browser.wait_for_text("#error", converter.post("/convert", broken).error(400).strip())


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


def test_a_link_to_a_capture_that_is_gone_says_so(converter, browser):
    browser.visit(converter.url_of("static/viewer.html#capture=gone"))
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


def test_without_scripts_the_page_is_a_table(converter, browser, file):
    profile = made_up_pprof([([name], S) for name in HOSTILE_NAMES])
    browser.allow_scripts(False)
    browser.visit(file("page.html", converter.post("/convert?format=html", profile).ok().body))
    for name in HOSTILE_NAMES:
        assert name.decode(errors="replace") in browser.text("pre")
    lines = browser.text("pre").splitlines()
    assert sum("16.7" in line or "16.67" in line for line in lines) == len(HOSTILE_NAMES)
    assert not browser.all("img, [onload]")


def test_the_policy_stops_a_script_that_is_not_the_viewer(converter, browser, file):
    answer = converter.post("/convert?format=html", made_up_pprof(SHOP)).ok()
    assert "unsafe" not in answer.headers["Content-Security-Policy"]
    stranger = b"<script>window.ran = true</script></body>"
    browser.visit(file("page.html", answer.body.replace(b"</body>", stranger)))
    browser.wait_for_graph()
    assert browser.script("return window.ran") is None
    assert ["Content Security Policy" in complaint for complaint in browser.complaints()] == [True]
