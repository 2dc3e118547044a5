"""The manual says what the code does, and the README's commands work."""

import re
import shlex

import pytest

from support import formats
from support.places import BUILD, ROOT
from support.tools import run
from support.waiting import wait_until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(path):
    return (ROOT / path).read_text()


def first_column(page):
    """What is in code marks in the first column of the page's tables."""
    cells = re.findall(r"^\|([^|]*)\|", read(page), re.MULTILINE)
    return {code for cell in cells for code in re.findall(r"`([^`]+)`", cell)}


@pytest.mark.quick
def test_the_settings_are_those_of_the_table():
    in_code = set(re.findall(r'^    \{"([A-Z_]+)",', read("src/settings/settings.c"), re.MULTILINE))
    assert "PROFHTTP_PORT" in in_code
    assert first_column("docs/settings.md") == in_code


@pytest.mark.quick
def test_the_routes_are_those_of_the_table():
    in_code = dict(re.findall(r'^    \{"(/[^"]*)", ([^,]+),', read("src/core/routes/routes.c"),
                              re.MULTILINE))
    documented = [code.split() for code in first_column("docs/routes.md") if " /" in code]
    assert "/profile/cpu" in in_code
    assert {path for _, path in documented} == set(in_code)
    for method, path in documented:
        assert method in in_code[path].replace("READ", "GET"), path


@pytest.mark.quick
def test_the_metrics_are_those_that_are_served(shared_app):
    served = set(formats.metrics(shared_app.get("/metrics").ok().text))
    assert served == {code for code in first_column("docs/routes.md")
                      if code.startswith(("jemalloc_", "profhttp_"))}


@pytest.mark.quick
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


@pytest.mark.quick
def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in read("README.md")] == []


def test_the_readmes_commands(launch):
    scripts, curls = ([shlex.split(line, comments=True) for line in block.splitlines()]
                      for block in re.findall(r"```sh\n(.*?)```", read("README.md"), re.DOTALL))
    # The second is what runs this test.
    assert scripts == [["scripts/run"], ["scripts/test"]]
    assert "scripts/test" in read(".ci/run")

    demo = launch([ROOT / "scripts/run"], {"PROFHTTP_PORT": 0, "PROFHTTP_BUILD": BUILD},
                  preload=False, root=True)
    demo.wait_for_server(timeout=150)
    assert len(curls) == 5 and len(demo.log()) <= 1

    def answer_to(program, url):
        return run([program, "--fail", "--noproxy", "*",
                    url.replace("http://127.0.0.1:6060/", demo.url)]).stdout

    # The first finds the demo's spike without having been there.
    assert "last=" in curls[0][1]
    wait_until(lambda: "recompute_recommendations" in answer_to(*curls[0]), "the demo's spike", 60)
    for command in curls:
        wait_until(lambda: re.search("__libc_start_main|start_thread", answer_to(*command)),
                   f"stacks from {command[1]}", 30)
