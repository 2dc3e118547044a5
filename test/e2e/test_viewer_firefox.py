"""The viewer's main paths in Firefox. Debian has no geckodriver, so it comes from conda-forge."""

from selenium.webdriver import Keys

from support.firefox import Firefox
from support.made_up import made_up_pprof
from support.programs import program

S = 10**9
SHOP = [("main parse", 3 * S, {"thread": "reader"}, [(2, 3 * S)]),
        ("main render copy", 2 * S, {"thread": "writer"}, [(7, 2 * S)]),
        ("main log", S, {"thread": "writer"}, [(8, S)])]


def test_open_select_zoom_search_compare_and_share(conda, launch, tmp_path):
    app = launch([program("burn.c"), "light"])
    new, old = tmp_path / "new.pb.gz", tmp_path / "old.pb.gz"
    new.write_bytes(made_up_pprof(SHOP, seconds=10, start=1_700_000_000))
    old.write_bytes(made_up_pprof([("main render copy", S)], seconds=10))

    with Firefox(conda.install("geckodriver") / "bin" / "geckodriver") as firefox:
        firefox.visit(app.url_of("/profile/wall?seconds=1&format=html"))
        firefox.wait_for_text("#total", "Wall-clock time")
        assert "main" in firefox.table()

        firefox.pick(new)
        firefox.wait_for_text("#total", "6.00 s")
        firefox.drag("#whole canvas", (0.5, 0.5), (0.9, 0.5))
        firefox.wait_for_text("#total", "3.00 s")
        firefox.click_box(2, 0.1)
        firefox.wait_for_text("#hint", "in render")
        firefox.press("/", "copy", Keys.ENTER)
        firefox.wait_for_text("#matched", "2.00 s")
        firefox.pick(old, "#baseline-file")
        firefox.wait_for_text("#comparison", "old.pb.gz")
        seen = firefox.text("#total, #matched, #range"), firefox.table()

        firefox.click("#share")
        firefox.click("#share-dialog .close")
        assert firefox.text("dialog") == ""
        firefox.visit(firefox.downloaded("*.html"))
        firefox.wait_for_graph()
        assert (firefox.text("#total, #matched, #range"), firefox.table()) == seen

        firefox.pick(old)
        firefox.wait_for_text("#title", "old.pb.gz")
        firefox.driver.refresh()
        firefox.wait_for_text("#title", "old.pb.gz")
