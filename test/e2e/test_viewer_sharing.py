"""Passing on a view, and keeping what was opened."""

import pytest
from selenium.webdriver import Keys

from support.command import profhttp
from support.made_up import made_up_pprof
from support.programs import program

S = 10**9
SHOP = [("main parse scan", 4 * S), ("main render copy", 3 * S), ("main log copy", S)]
EARLIER_SHOP = [("main parse scan", 4 * S), ("main render copy", 2 * S), ("main gone", 10 * S)]


@pytest.fixture
def saved(tmp_path):
    """Writes a profile in the format that the name's ending asks for."""
    def write(name, samples, **options):
        (tmp_path / "source").write_bytes(made_up_pprof(samples, **options))
        profhttp("convert", tmp_path / "source", "-o", tmp_path / name)
        return tmp_path / name
    return write


@pytest.fixture(scope="module")
def app(module_launch):
    return module_launch([program("heap.c")])


def fragment(browser):
    return browser.script("return location.hash")


def all_that_is_shown(browser):
    return (browser.text("#total, #focus, #hint, #matched, #baseline-title"), browser.table(),
            [browser.find(control).get_attribute("value") for control in ("#search", "#scale")])


def test_a_link_finds_its_functions_by_name_in_another_profile(browser, saved):
    browser.visit(saved("first.html", SHOP))
    browser.click("#functions [title='Who calls copy']")
    browser.click_box(2, 0.9)
    assert browser.text("#focus, #hint") == "Callers of copy\n1.00 s (12.5%) in log"
    view = fragment(browser)

    others = [("main log copy", 6 * S), ("main render copy", S), ("main parse scan", S),
              (["main", ("copy", "libother.so", 1)], 2 * S)]
    browser.visit(saved("second.html", others[::-1]).as_uri() + view)
    browser.wait_for_graph()
    assert browser.text("#focus, #hint") == "Callers of copy\n6.00 s (60.0%) in log"

    browser.visit(saved("third.html", [("main parse scan", S)]).as_uri() + view)
    browser.wait_for_text("#nothing", "This profile does not have that function.")
    browser.click("#show-all")
    assert browser.hover_box(1, 0.5) == "scan"


def test_a_link_by_position_from_a_released_version_shows_the_whole_profile(browser, saved):
    browser.visit(saved("page.html", SHOP).as_uri() + "#focus=2&zoom=0.1")
    browser.wait_for_text("#hint", "Click one to zoom")
    assert browser.text("#focus, #error, #nothing") == ""


def test_share_makes_a_file_that_shows_the_same_however_it_is_opened(app, browser, saved):
    page = saved("page.html", SHOP, seconds=4)
    browser.visit(page)
    browser.wait_for_graph()
    browser.pick(saved("old.pb.gz", EARLIER_SHOP, seconds=16), "#baseline-file")
    browser.wait_for_text("#comparison")
    browser.choose("#scale", "total")
    browser.click("#functions [title='What main calls']")
    browser.click_box(2, 0.01)
    browser.press("/", "scan|</script>", Keys.ENTER)
    browser.wait_for_text("#matched", "Matched")
    seen = all_that_is_shown(browser)
    assert "in parse" in seen[0] and "old.pb.gz" in seen[0]

    browser.click("#share")
    shared = browser.downloaded("*.html")
    assert browser.wait_for_text("#shared-name") == shared.name
    browser.visit(shared)
    browser.wait_for_graph()
    assert all_that_is_shown(browser) == seen

    for viewer in page, app.url_of("static/viewer.html"):
        browser.visit(viewer)
        browser.wait_for_text("#total, #welcome")
        browser.pick(shared)
        browser.wait_for_text("#title", shared.name)
        assert all_that_is_shown(browser) == seen
        browser.driver.refresh()
        browser.wait_for_text("#title", shared.name)
        assert all_that_is_shown(browser) == seen


def test_a_page_opens_as_an_editor_saved_it_and_a_damaged_one_gets_a_sentence(browser, saved):
    page = saved("page.html", SHOP)
    content = page.read_bytes()
    edited, damaged = page.with_name("edited.html"), page.with_name("damaged.html")
    edited.write_bytes(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"))
    damaged.write_bytes(content.replace(b'profile">H4', b'profile">?4'))
    browser.visit(page)
    browser.wait_for_graph()
    browser.pick(edited)
    browser.wait_for_text("#title", "edited.html")
    browser.pick(damaged)
    browser.wait_for_text("#error", "Cannot open damaged.html. The profile in the page is damaged.")


def test_a_link_that_takes_a_new_profile_says_so(app, browser):
    address = app.url_of("/profile/threads?format=html")
    browser.visit(address)
    browser.click("#inverted")
    assert browser.text("#fresh") == ""
    browser.visit(browser.driver.current_url)
    browser.wait_for_text("#fresh", "took a new profile")
    assert browser.find("#inverted").get_attribute("aria-pressed") == "true"


def test_a_link_to_another_browsers_capture_leads_on(browser, saved):
    browser.visit(saved("page.html", SHOP).as_uri() + "#capture=theirs")
    browser.wait_for_text("#error", "Share")
    browser.click("#show-own")
    assert (browser.wait_for_text("#total"), browser.text("#error")) == ("CPU time 8.00 s", "")


def test_the_pid_is_shown_and_shared(app, browser):
    browser.visit(app.url_of("/profile/threads?format=html"))
    browser.wait_for_text("#header", f"pid{app.pid}")
    browser.visit(app.url_of("/profile/threads?format=html&pid=all"))
    browser.click("#share")
    browser.visit(browser.downloaded("*.html"))
    browser.wait_for_text("#header", "pidall")


def keep_as_released(browser, profile, captures):
    """Puts captures in the browser's store, as the first release wrote them, plus these fields."""
    browser.driver.execute_async_script("""
        const [bytes, captures, done] = arguments;
        const opening = indexedDB.open('profhttp', 1);
        opening.onupgradeneeded = () =>
            opening.result.createObjectStore('captures', {keyPath: 'id'});
        opening.onsuccess = () => {
            const writing = opening.result.transaction('captures', 'readwrite');
            for (const capture of captures) writing.objectStore('captures').put(
                {title: capture.id, time: Date.now(), content: new Blob([Uint8Array.from(bytes)]),
                 ...capture});
            writing.oncomplete = () => done();
        }""", list(profile), captures)


def test_page_loads_push_out_neither_a_baseline_nor_a_released_capture(launch, browser):
    app = launch([program("heap.c")])
    address = app.url_of("/profile/threads?format=html")
    browser.visit(address)
    browser.wait_for_graph()
    keep_as_released(browser, made_up_pprof(SHOP), [{"id": "released"}])
    browser.visit(address)
    browser.click("#compare")
    browser.click("#baselines button:last-child")
    browser.wait_for_text("#comparison", "Threads")
    comparison = fragment(browser)

    keep_as_released(browser, made_up_pprof(SHOP),
                     [{"id": f"load {i}", "isFromAddress": True} for i in range(25)])
    browser.visit(address)
    browser.wait_for_graph()
    browser.visit(address + comparison)
    browser.wait_for_text("#comparison", "Threads")
    browser.click("#compare")
    assert browser.wait_for_text("#baselines").count("load ") < 20
    browser.visit(app.url_of("static/viewer.html#capture=released"))
    assert browser.wait_for_text("#total") == "CPU time 8.00 s"


def test_an_idle_masters_empty_profile_links_to_its_worker(launch, browser):
    master = launch(["sh", "-c", f"{program('burn.c')} light; true"])
    browser.visit(master.url_of("/profile/cpu?seconds=1&format=html"))
    worker = browser.wait_for_text("#warnings a").split()[0].removeprefix("pid=")
    browser.click("#warnings a")
    browser.wait_for_text("#header", f"pid{worker}")
    assert "main" in browser.table()
