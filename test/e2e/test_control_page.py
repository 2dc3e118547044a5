"""The control page in a real browser, against real programs."""

import shlex
import shutil
import socket

import pytest
from selenium.webdriver import Keys

from support import pprof
from support.control_page import capture, child_of, choose_option, in_viewer, viewed_table
from support.programs import program
from support.tools import free_port, run
from support.waiting import wait_until

NGINX = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location /tools/profile/ {{ proxy_pass {url}; proxy_set_header Host $http_host; }}
        location / {{ return 404; }}
    }}
}}"""


def mebibytes(browser, function):
    """Its self weight in the viewer's table."""
    return float(browser.table()[function][0].split(" MiB")[0].replace("−", "-"))


@pytest.fixture
def wrapper(launch):
    """An idle shell, and the pid of its busy child."""
    shell = launch(["sh", "-c", f"{program('burn.c')} light; exit"])
    return shell, child_of(shell, "burn")


def test_it_names_the_program_and_shows_it_live(shared_app, browser):
    browser.visit(shared_app.url)
    assert browser.text("h1") == "burn"
    assert f"pid {shared_app.pid}" in browser.text("#identity")
    assert shared_app.status()["version"] in browser.text("footer")
    assert 0 < int(browser.wait_for_text("#cpu-now").split("%")[0]) < 150
    browser.wait_for_text("#memory-now", "MiB resident")
    browser.wait_for_text("#split-parts", "Live allocations")
    assert browser.text(".error") == ""


@pytest.mark.quick
def test_one_button_shows_where_the_time_goes(shared_app, browser):
    browser.visit(shared_app.url)
    capture(browser, "cpu", 2)
    with in_viewer(browser):
        assert "CPU time" in browser.text("#total") and "burn_sixty" in browser.table()
        assert browser.text("#timeline")
    browser.click("#close-viewer")
    browser.wait_for_text("#earlier", f"CPU, 2 s · burn ({shared_app.pid})")


def test_one_button_shows_what_holds_the_memory_and_what_was_added(heap_app, browser):
    heap_app.ask("keep a 16 4194304")
    browser.visit(heap_app.url)
    capture(browser, "heap")
    with in_viewer(browser):
        assert "Memory in use" in browser.text("#total")
        assert mebibytes(browser, "site_a") == pytest.approx(64, abs=9)

    heap_app.ask("keep b 8 4194304")
    browser.driver.back()
    capture(browser, "heap")
    with in_viewer(browser):
        browser.click("#compare")
        browser.click("#baselines button")
        browser.wait_for_text("#comparison")
        assert mebibytes(browser, "site_b") == pytest.approx(32, abs=9)
        assert browser.table()["site_a"][0] == "0"


@pytest.mark.parametrize("card, seconds, function", [
    ("wall", 1, "main"), ("threads", None, "main"), ("peak", None, "site_a"),
    ("allocs", None, "site_a"), ("mmap", None, "[unseen]")])
def test_each_question_leads_to_its_profile(heap_app, browser, card, seconds, function):
    heap_app.ask("keep a 32 4194304")
    browser.visit(heap_app.url)
    capture(browser, card, seconds)
    assert function in viewed_table(browser)


@pytest.mark.quiet  # the heap must change within the six seconds
def test_growth_is_a_difference(heap_app, browser):
    heap_app.ask("keep a 16 4194304")
    browser.visit(heap_app.url)
    capture(browser, "growth", 6)
    wait_until(lambda: float(browser.find("progress").get_attribute("value")) > 2, "its start")
    heap_app.ask("free")
    heap_app.ask("keep b 8 4194304")
    with in_viewer(browser):
        browser.wait_for_text("#legend", "less")
        assert mebibytes(browser, "site_a") == pytest.approx(-64, abs=9)
        assert mebibytes(browser, "site_b") == pytest.approx(32, abs=9)


def test_a_posted_forms_page_zooms_and_saves(heap_app, browser):
    heap_app.ask("keep a 16 4194304")
    browser.visit(heap_app.url)
    browser.script("document.querySelector('[value=dump_jeheap]').value = 'mem_fg'")
    browser.click("[value=mem_fg]")
    browser.wait_for_text("#header", "In active pages")
    browser.click_box(1, 0.1)
    browser.wait_for_text("#reset-zoom")
    browser.driver.back()
    browser.click("#save")
    browser.click("#formats [value=mzfg]")
    assert "site_a" in browser.downloaded("*.mzfg").read_text()


def test_cancel_ends_the_capture(shared_app, browser):
    browser.visit(shared_app.url)
    choose_option(browser, "cpu", "guard", "1")
    capture(browser, "cpu", 600)
    browser.wait_for_text("#heap-paused")
    browser.wait_for_text("#cpu .progress", "s left")
    assert shared_app.mode()["cpu_active"]
    browser.click("#cpu .progress button")
    wait_until(lambda: not shared_app.mode()["cpu_active"], "the capture's end")
    assert browser.text("#cpu .primary") and browser.text(".error") == ""


def test_a_cpu_capture_leaves_heap_sampling_on(busy_app, browser):
    browser.visit(busy_app.url)
    capture(browser, "cpu", 600)
    browser.wait_for_text("#running", "cpu")
    assert not busy_app.mode()["memory_suspended"]


def test_a_finished_capture_does_not_end_another(busy_app, browser):
    browser.visit(busy_app.url)
    capture(browser, "wall", 600)
    capture(browser, "threads")
    assert "main" in viewed_table(browser)
    browser.click("#close-viewer")
    browser.wait_for_text("#wall .progress")
    assert len(busy_app.captures()) == 1


def test_errors_appear_in_place_and_go_with_their_cause(launch, browser):
    app = launch([program("burn.c"), "light"], env={"PROFHTTP_HEAP": "inactive"})
    other = app.begin("GET", "/profile/cpu?seconds=600")
    wait_until(lambda: app.mode()["cpu_active"], "the other capture")
    browser.visit(app.url)
    browser.wait_for_text("#running")
    choose_option(browser, "cpu", "guard", "1")
    capture(browser, "cpu")
    browser.wait_for_text("#cpu .error", "CPU profiling is already running")
    browser.click("#heap-off button")
    refusal = app.post("/mode", data={"memory_active": True}).error(409)
    browser.wait_for_text("#heap-error", refusal.strip())

    other.disconnect()
    wait_until(lambda: browser.text(".error") == "", "the errors to go")


def test_an_empty_rate_is_pointed_out_though_it_is_folded_away(shared_app, browser):
    browser.visit(shared_app.url)
    browser.click("#cpu summary")
    browser.find("#cpu [name=hz]").clear()
    browser.click("#cpu summary")
    capture(browser, "cpu")
    browser.wait_for_text("#cpu .error", "Samples a second")
    browser.fill("#cpu [name=hz]", 50)
    assert browser.text(".error") == ""


@pytest.mark.parametrize("scripts", [True, False])
def test_heap_sampling_is_switched(heap_app, browser, scripts):
    browser.allow_scripts(scripts)
    browser.visit(heap_app.url)
    browser.click("#heap-on button")
    browser.wait_for_text("#heap-off")
    assert not heap_app.mode()["memory_active"]
    assert not browser.find("#heap .primary").is_enabled()
    browser.click("#heap-off button")
    browser.wait_for_text("#heap-on", "since")
    assert heap_app.mode()["memory_active"]
    assert browser.find("#heap .primary").is_enabled()


def test_what_is_unavailable_is_explained(launch, browser):
    app = launch([program("heap.c")], env={"PROFHTTP_HEAP": 0, "LIBPROCESS_ENABLE_PROFILER": 0})
    browser.visit(app.url)
    browser.wait_for_text("#memory-now")
    assert app.status()["heap_unavailable"] in browser.text("#heap .warning")
    assert "LIBPROCESS_ENABLE_PROFILER=0" in browser.text("#cpu .warning")
    assert not any(button.is_enabled() for button in browser.all(".primary"))


def test_a_capture_needs_no_scripts(shared_app, browser):
    browser.allow_scripts(False)
    browser.visit(shared_app.url)
    capture(browser, "cpu", 1)
    browser.wait_for_text("pre", "burn_sixty")


@pytest.mark.parametrize("scripts", [True, False])
def test_a_capture_is_downloaded(shared_app, browser, scripts):
    browser.allow_scripts(scripts)
    browser.visit(shared_app.url)
    choose_option(browser, "cpu", "format", "pprof")
    capture(browser, "cpu", 1)
    assert "burn_sixty" in pprof.parse(browser.downloaded("*.pb.gz").read_bytes()).names()


def test_the_commands_do_what_the_form_does(shared_app, browser, tmp_path):
    browser.visit(shared_app.url)
    browser.fill("#cpu [name=seconds]", 1)
    choose_option(browser, "cpu", "format", "folded")
    run(shlex.split(browser.text("#cpu .curl")), cwd=tmp_path, env={"no_proxy": "127.0.0.1"})
    assert ";burn_sixty" in (tmp_path / "cpu.folded").read_text()
    url = shlex.split(browser.text("#cpu .pprof"))[-1]
    assert url == shared_app.url_of("profile/cpu?seconds=1&hz=99&guard=0")


@pytest.mark.parametrize("path", ["", "debug/pprof", "debug/pprof/"])
@pytest.mark.parametrize("chooses_pid", [False, True])
def test_every_link_answers(shared_app, browser, path, chooses_pid):
    query = f"?pid={shared_app.pid}" * chooses_pid
    browser.visit(shared_app.url_of(path + query))
    links = browser.script("return [...document.querySelectorAll(arguments[0])].map((a) => a.href)",
                           "a[href]:not(.brand)")
    assert len(links) > 6
    for link in links:
        assert ("pid=" in link) == chooses_pid or "#capture=" in link
        if "pprof/profile" in link:
            link += "&seconds=1" if chooses_pid else "?seconds=1"
        shared_app.get("/" + link.removeprefix(shared_app.url).partition("#")[0]).ok()


def test_the_page_leads_on_to_a_restarted_program(launch, browser):
    env = {"PROFHTTP_PORT": free_port()}
    first = launch([program("heap.c")], env=env)
    browser.visit(first.url)
    first.kill()
    browser.wait_for_text("#connection", "has ended")
    second = launch([program("heap.c")], env=env)
    browser.wait_for_text("#connection", f"was restarted: heap ({second.pid})")
    browser.click("#connection a")
    browser.wait_for_text("#identity", f"pid {second.pid}")


def test_the_page_sees_each_death_of_a_crash_loop(launch, browser):
    env = {"PROFHTTP_PORT": free_port()}
    first = launch([program("heap.c")], env=env)
    browser.visit(first.url)
    browser.click("h1")  # only a page that was used may ask before it is left
    first.kill()
    second = launch([program("heap.c")], env=env)
    browser.wait_for_text("#connection", f"({second.pid}) answers now")
    second.kill()
    browser.wait_for_text("#connection", "Keep this tab open")
    assert not browser.all("#connection a")


def test_an_idle_wrapper_leads_to_its_worker(wrapper, browser):
    shell, child = wrapper
    browser.visit(shell.url)
    browser.wait_for_text("#busier", f"burn ({child})")
    browser.click("#busier a")
    browser.wait_for_text("#identity", f"pid {child}")
    browser.click("#heap-on button")
    browser.wait_for_text("#heap-off")
    assert shell.mode()["memory_active"], "only the child's was switched"

    capture(browser, "cpu", 1)
    assert "burn_sixty" in viewed_table(browser)
    assert f"burn ({child})" in browser.text("#viewer-title")
    browser.click("#close-viewer")
    browser.wait_for_text("#identity", f"pid {child}")


def test_an_idle_wrappers_empty_profile_leads_to_its_worker(wrapper, browser):
    shell, child = wrapper
    browser.visit(shell.url_of(f"?pid={shell.pid}"))
    capture(browser, "cpu", 1)
    with in_viewer(browser):
        browser.click(f"#warnings a[href$='pid={child}']")
    browser.wait_for_text("#identity", f"pid {child}")


def test_forms_keep_to_their_process_without_scripts(wrapper, browser):
    shell, child = wrapper
    browser.allow_scripts(False)
    browser.visit(shell.url_of(f"?pid={child}"))
    browser.click("#heap-on button")
    browser.wait_for_text("#heap-off")
    assert f"pid {child}" in browser.text("#identity") and shell.mode()["memory_active"]
    capture(browser, "cpu", 1)
    browser.wait_for_text("pre", "burn_sixty")


def test_the_buttons_profile_what_the_history_shows(wrapper, browser):
    shell, _ = wrapper
    browser.visit(shell.url)
    browser.wait_for_text("#history-facts", "the sum of the 2 processes")
    assert browser.text("#threads-scope") == "Of all processes."
    capture(browser, "cpu", 1)
    assert "burn_sixty" in viewed_table(browser)
    assert "all processes" in browser.text("#viewer-title")
    browser.click("#close-viewer")

    browser.click("#wall summary")
    browser.choose("#wall [name=pid]", "")
    browser.click(f"#scopes [value='{shell.pid}']")
    assert "Of this process" in browser.text("#threads-scope")
    browser.click("#scopes [value=all]")
    assert browser.find("#wall [name=pid]").get_attribute("value") == "", "the user's own choice"


def test_the_scope_is_settled_by_the_first_look_at_the_tree(wrapper, browser):
    shell, child = wrapper
    wait_until(lambda: any(process["cpu_seconds"] > 0.3 for process
                           in shell.get("/processes").json() if process["pid"] == child), "work")
    # No timer fires, so there is no second look.
    frozen = browser.devtools("Page.addScriptToEvaluateOnNewDocument",
                              source="window.setTimeout = window.setInterval = () => 0")
    try:
        browser.visit(shell.url)
        browser.wait_for_text("#threads-scope", "Of all processes.")
        assert f"Process {shell.pid}:" in browser.text("#cpu header")
    finally:
        browser.devtools("Page.removeScriptToEvaluateOnNewDocument", **frozen)


def test_the_whole_tree_is_profiled_once(wrapper, browser):
    shell, _ = wrapper
    browser.visit(shell.url_of(f"?pid={shell.pid}"))
    browser.fill("#cpu [name=seconds]", 1)
    browser.click("#profile-tree")
    assert "burn_sixty" in viewed_table(browser)
    assert "all processes" in browser.text("#viewer-title")
    browser.driver.back()
    capture(browser, "cpu")
    browser.wait_for_text("#viewer-title", f"({shell.pid})")


def test_the_trees_page_says_how_far_its_controls_reach(wrapper, browser):
    shell, child = wrapper
    browser.visit(shell.url_of("?pid=all"))
    browser.wait_for_text("#heap", f"for process {shell.pid} alone")
    browser.wait_for_text("#split h2", f"in process {shell.pid}")
    browser.wait_for_text("footer", f"Of process {shell.pid}")
    browser.wait_for_text("#threads", "Of all processes")
    browser.click("#threads .as-text")
    browser.wait_for_text("pre", str(child))


def test_the_process_table_goes_on_while_a_link_has_the_focus(wrapper, browser):
    shell, child = wrapper
    browser.visit(shell.url)
    browser.wait_for_text("#processes a", "burn")
    link = browser.find("#processes a")
    link.send_keys(Keys.SHIFT)
    shown = browser.text("#processes")
    wait_until(lambda: browser.text("#processes") != shown, "new figures")
    assert browser.driver.switch_to.active_element == link


def test_a_link_on_another_site_leads_to_a_worker(wrapper, browser, tmp_path):
    shell, child = wrapper
    (tmp_path / "alert.html").write_text(f'<a href="{shell.url}?pid={child}">Look</a>')
    browser.visit(tmp_path / "alert.html")
    browser.click("a")
    browser.wait_for_text("#identity", f"pid {child}")
    browser.wait_for_text("#history-hint")


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_it_works_behind_a_proxy_prefix(shared_app, launch, workdir, browser):
    port = free_port()
    (workdir / "nginx.conf").write_text(NGINX.format(port=port, url=shared_app.url))
    launch(["nginx", "-e", "stderr", "-p", workdir, "-c", "nginx.conf"], preload=False)
    wait_until(lambda: accepts(port), "nginx")
    prefix = f"http://127.0.0.1:{port}/tools/profile/"

    def save_as_folded():
        browser.click("#save")
        browser.click("#formats [value=folded]")
        assert "burn_sixty" in browser.downloaded("*.folded").read_text()

    browser.visit(prefix)
    browser.wait_for_text("#history-hint")
    capture(browser, "cpu", 1)
    with in_viewer(browser):
        save_as_folded()
    browser.visit(prefix + "profile/cpu?seconds=1&format=html")
    save_as_folded()
    assert browser.find("#home").get_attribute("href") == prefix


def test_it_works_with_a_token(launch, browser, tmp_path):
    app = launch([program("burn.c"), "light"], env={"PROFHTTP_TOKEN": "open-sesame"})
    url = app.url.replace("//", "//user:open-sesame@")
    browser.visit(url + "profile/cpu?seconds=1&format=html")
    browser.wait_for_graph()
    browser.click_box(1, 0.1)
    browser.wait_for_text("#reset-zoom")

    browser.visit(url)
    browser.wait_for_text("#memory-now")
    capture(browser, "cpu", 1)
    assert "burn_sixty" in viewed_table(browser)

    browser.click("#close-viewer")
    choose_option(browser, "cpu", "format", "folded")
    assert "open-sesame" not in browser.text("body")
    curl, env = ["sh", "-c", browser.text("#cpu .curl")], {"no_proxy": "127.0.0.1"}
    refused = run(curl, cwd=tmp_path, env={**env, "PROFHTTP_TOKEN": "wrong"}, check=False)
    assert refused.returncode != 0 and not list(tmp_path.iterdir())
    env["PROFHTTP_TOKEN"] = "open-sesame"
    run(curl, cwd=tmp_path, env=env)
    assert "burn_sixty" in (tmp_path / "cpu.folded").read_text()
    address = browser.text("#cpu .pprof").removeprefix("go tool pprof ")
    run(["sh", "-c", f"curl --fail -o cpu.pb.gz {address}"], cwd=tmp_path, env=env)
    assert "burn_sixty" in pprof.parse((tmp_path / "cpu.pb.gz").read_bytes()).names()


def test_a_hostile_program_name_stays_text(launch, workdir, browser):
    name = "<img src=x onerror=alert(1)>\"'{{pid}}"
    shutil.copy(program("heap.c"), workdir / name)
    shell = launch(["sh", "-c", '"./$0"; exit', name])
    browser.visit(shell.url_of(f"?pid={child_of(shell, '<img')}"))
    assert name in browser.text("#identity code")
    browser.wait_for_text("#processes", name)
    assert not browser.all("img")


def test_a_narrow_window_needs_no_sideways_scrolling(wrapper, browser):
    browser.resize(360, 740)
    browser.visit(wrapper[0].url)
    capture(browser, "threads")
    browser.click("#close-viewer")
    browser.click("#cpu summary")
    browser.wait_for_text("#processes", "burn")
    browser.wait_for_text("#split-parts")
    assert browser.script("return document.documentElement.scrollWidth") <= 360


def test_only_the_public_assets_are_served(shared_app):
    policy = shared_app.get("/").ok().headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert shared_app.get("/static/control.css").ok().headers.get_content_type() == "text/css"
    for name in ["control.html", "", "../meson.build", "control.css/"]:
        shared_app.get(f"/static/{name}").error(404)
