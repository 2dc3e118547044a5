"""Python's frames as a reader sees them: in the viewer, the SVG, `top` and `tree`."""

import json
from xml.etree import ElementTree

import pytest

from support.command import profhttp
from support.made_up import HOSTILE_NAMES, made_up_pprof
from support.programs import program
from support.pythons import DEBIAN, MAPPING
from support.waiting import wait_until

S = 10**9
LOOP = "_PyEval_EvalFrameDefault"
INSTALLED = "/srv/venv/lib/python3.12/site-packages"


def python(name, file, line=1):
    return name, MAPPING, line, file


# Functions from every kind of place. The last is native.
PLACES = [python("a", "/srv/shop/views.py"), python("b", "/srv/shop/models.py"),
          python("c", f"{INSTALLED}/flask/app.py"), python("d", "/srv/venv/bin/flask"),
          python("e", "/usr/lib/python3/dist-packages/six.py"),
          python("f", "/usr/lib64/python3.12/json/encoder.py"),
          python("g", "<frozen importlib._bootstrap>"), ("h", "libz.so.1", 1)]
MODULES = ["shop/views.py", "shop/models.py", "flask/app.py", "flask", "six.py",
           "json/encoder.py", "<frozen importlib._bootstrap>", "libz.so.1"]
PACKAGES = ["own", "own", "flask", "flask", "six", "standard", "standard", "native"]


@pytest.fixture
def convert(tmp_path):
    def write(samples, format):
        (tmp_path / "source").write_bytes(made_up_pprof(samples))
        profhttp("convert", tmp_path / "source", "-f", format, "-o", tmp_path / f"out.{format}")
        return tmp_path / f"out.{format}"
    return write


@pytest.fixture(scope="module")
def app(module_launch):
    app = module_launch([DEBIAN, program("python/jobs.py")])
    app.wait_for_output("ready")
    return app


@pytest.fixture
def page(app, tmp_path):
    """Of a program in which Python calls C, which calls Python."""
    app.get("/profiler/start?hz=250").ok()
    app.ask("shapes")
    (tmp_path / "page.html").write_bytes(app.get("/profiler/stop?format=html").ok().body)
    return tmp_path / "page.html"


def functions_in(path):
    """Of `top`: the last column of each row."""
    rows = path.read_text().partition("function\n")[2].partition("\n\n")[0]
    return [row.split("%  ", 2)[2] for row in rows.splitlines()]


def choose_frames(browser, kind):
    browser.click(f"#{kind}-frames")
    browser.wait_for_text("#frames [aria-pressed=true]", kind.title())


def shown_functions(browser):
    while browser.text("#more-rows"):
        browser.click("#more-rows")
    return browser.table()


def test_the_switch_shows_each_kind_of_frames_and_the_same_total(browser, page):
    browser.visit(page)
    total = browser.wait_for_text("#total")
    assert browser.text("#frames [aria-pressed=true]") == "Mixed"
    for kind, expected in [("python", {"compare"}), ("native", {"ffi_call", LOOP}),
                           ("mixed", {"compare", "ffi_call"})]:
        choose_frames(browser, kind)
        assert shown_functions(browser).keys() & {"compare", "ffi_call", LOOP} == expected
        assert browser.text("#total") == total
    browser.driver.back()
    browser.wait_for_text("#frames [aria-pressed=true]", "Native")


def test_a_shared_or_saved_view_keeps_its_kind_of_frames(app, browser, page):
    browser.visit(page)
    choose_frames(browser, "native")
    browser.click("#share")
    shared = browser.downloaded("*.html")
    browser.visit(shared)
    browser.wait_for_text("#frames [aria-pressed=true]", "Native")
    assert LOOP in shown_functions(browser)
    choose_frames(browser, "python")
    assert "compare" in shown_functions(browser)

    browser.visit(app.url_of("static/viewer.html"))
    browser.wait_for_text("#welcome")
    browser.pick(shared)
    browser.wait_for_text("#frames [aria-pressed=true]", "Native")
    browser.click("#save")
    browser.click("#formats [value=folded]")
    stacks = browser.downloaded("*folded*").read_text()
    assert LOOP in stacks and ";sort_natively " not in stacks


def test_stacks_without_python_keep_their_weight(browser, convert):
    browser.visit(convert([([PLACES[0]], 2 * S), ("main work", S), ("[lost]", S)], "html"))
    choose_frames(browser, "python")
    assert [browser.hover_box(1, across) for across in (0.2, 0.6, 0.9)] in (
        ["a", "[native]", "[lost]"], ["a", "[lost]", "[native]"])


def test_a_profile_without_python_has_no_switch_whatever_the_link_says(browser, convert):
    browser.visit(convert([("main work", S)], "html").as_uri() + "#frames=python")
    browser.wait_for_graph()
    assert browser.text("#frames") == "" and browser.hover_box(2, 0.5) == "work"


def assert_colored_by_package(colors):
    for package, color in zip(PACKAGES, colors):
        for other_package, other in zip(PACKAGES, colors):
            distance = max(abs(a - b) for a, b in zip(color, other))
            assert (distance <= 15) == (package == other_package), (package, other_package)


def test_the_viewer_colors_python_by_package(browser, convert):
    browser.visit(convert([([place], S) for place in PLACES], "html"))
    browser.wait_for_graph()
    assert browser.texts("#functions td.module") == MODULES
    assert browser.texts("#legend > span") == [
        "Python program 25.0%", "flask 25.0%", "Python library 25.0%", "six 12.5%",
        "libz.so.1 12.5%"]

    # Within a package, the name gives the shade.
    browser.visit(convert([([("run", *place[1:])], S) for place in PLACES], "html"))
    browser.wait_for_graph()
    assert_colored_by_package([browser.box_color(1, (i + 0.5) / 8) for i in range(8)])


def test_the_svg_colors_python_by_package(convert):
    svg = ElementTree.parse(convert([([place], S) for place in PLACES], "svg"))
    fills = {box.find("{*}title").text.split()[0]: box.find("{*}rect").get("fill")
             for box in svg.find("{*}svg")}
    assert_colored_by_package([bytes.fromhex(fills[name][1:]) for name in "abcdefgh"])


def test_top_names_the_same_modules_as_the_viewer(convert):
    assert functions_in(convert([([place], S) for place in PLACES], "top")) == [
        *(f"{place[0]}  {module}:1" for place, module in zip(PLACES[:-1], MODULES)), "h"]


def test_top_gives_the_heaviest_lines_and_tree_gives_each(convert):
    def lines(name, file, weights):
        return [([python(name, file, line)], weight * S) for line, weight in weights.items()]

    samples = (lines("index", "/srv/blog/views.py", {3: 20, 4: 100, 5: 30, 6: 50})
               + lines("index", "/srv/shop/views.py", {7: 2, 8: 98}))
    assert functions_in(convert(samples, "top")) == [
        "index  blog/views.py:4 (50%), 6 (25%), 5 (15%)", "index  shop/views.py:8"]
    assert functions_in(convert(samples, "tree"))[:3] == [
        "index  blog/views.py:4", "index  shop/views.py:8", "index  blog/views.py:6"]


def indexes(**seconds):
    """Functions named `index`, each in the views.py of another folder."""
    return [([python("index", f"/srv/{folder}/views.py")], weight * S)
            for folder, weight in seconds.items()]


def test_folded_and_speedscope_keep_namesakes_apart(convert):
    samples = indexes(shop=3, blog=1)
    weights = dict(line.rsplit(" ", 1) for line in convert(samples, "folded").open())
    assert list(weights) == ["index (blog/views.py)", "index (shop/views.py)"]
    assert int(weights["index (shop/views.py)"]) == 3 * int(weights["index (blog/views.py)"])

    document = json.loads(convert(samples, "speedscope").read_text())
    frames, (thread,) = document["shared"]["frames"], document["profiles"]
    assert {(frames[leaf]["name"], frames[leaf]["file"]): weight
            for (leaf,), weight in zip(thread["samples"], thread["weights"])} == {
        ("index", "/srv/shop/views.py"): 3 * S, ("index", "/srv/blog/views.py"): S}


@pytest.mark.parametrize("earlier", [indexes(shop=1, blog=4), indexes(old_shop=1, blog=4)],
                         ids=["same-folders", "moved"])
def test_a_comparison_keeps_namesakes_apart(browser, convert, earlier):
    browser.visit(convert(indexes(shop=3, blog=1), "html"))
    browser.wait_for_graph()
    browser.pick(convert(earlier, "pprof"), "#baseline-file")
    browser.wait_for_text("#comparison")
    rows = browser.texts("#functions tbody tr")
    assert len(rows) == 2
    for module, change in ("shop/views.py", "+2.00 s"), ("blog/views.py", "−3.00 s"):
        assert any(module in row and change in row for row in rows)


@pytest.mark.parametrize("name", ["index (shop/views.py)", "index"])
def test_python_is_compared_with_a_profile_of_names_alone(browser, convert, name):
    browser.visit(convert(indexes(shop=3), "html"))
    browser.wait_for_graph()
    browser.pick(convert([([name], S)], "pprof"), "#baseline-file")
    browser.wait_for_text("#comparison")
    assert {name: row[0] for name, row in browser.table().items()} == {"index": "+2.00 s"}


def test_the_viewer_is_titled_by_the_script_and_not_the_interpreter(launch, workdir, browser):
    script = workdir / "unicorn"
    script.write_text(f"#!{DEBIAN}\nimport time\nprint('ready', flush=True)\ntime.sleep(600)\n")
    script.chmod(0o755)
    app = launch([script])
    app.wait_for_output("ready")
    for query in "", "&pid=all":
        browser.visit(app.url_of(f"profile/threads?format=html{query}"))
        browser.wait_for_graph()
        assert browser.text("#title") == "unicorn"
        assert browser.driver.title.startswith("unicorn · ")
    # The control page asks for pprof.
    assert "Program: unicorn" in app.profile("/profile/threads").comments


def test_the_viewer_is_titled_by_the_link_that_was_started(launch, workdir, browser):
    (workdir / "oven").symlink_to(program("burn.c"))
    browser.visit(launch([workdir / "oven", "idle"]).url_of("profile/threads?format=html"))
    browser.wait_for_graph()
    assert browser.text("#title") == "oven"


def test_the_viewer_is_titled_by_the_service_and_not_its_wrapper(launch, browser):
    app = launch(["timeout", "--foreground", 600, DEBIAN, "-c",
                  "held = bytes(1 << 26)\nprint('ready', flush=True)\ninput()"])
    app.wait_for_output("ready")
    wait_until(lambda: "Processes: 2" in app.profile("/profile/heap?pid=all").comments, "both")
    browser.visit(app.url_of("profile/heap?format=html&pid=all"))
    browser.wait_for_graph()
    assert browser.text("#title") == "python3"


def test_hostile_files_stay_text(browser, convert):
    samples = [([python("run", b"/site-packages/" + name + b"\n\x1b[2J"), "work"], S)
               for name in HOSTILE_NAMES]
    table = convert(samples, "top")
    assert len(functions_in(table)) == len(samples) + 1 and "\x1b" not in table.read_text()
    browser.visit(convert(samples, "html"))
    browser.wait_for_text("#functions", "<img src=x onerror=alert(1)>")
