"""The viewer's differences and comparisons."""

from support.made_up import made_up_pprof
from support.viewer import EARLIER_SHOP, SHOP, S, is_blue, is_red, row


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
