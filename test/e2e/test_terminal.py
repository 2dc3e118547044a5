"""Answers in a terminal: the top table, the call tree, the filters, and mistyped parameters."""

import re

import pytest

from support import formats
from support.command import SAMPLES, converted, folded, profhttp
from support.made_up import made_up_pprof
from support.programs import program
from support.waiting import wait_until

STACKS = """\
main;serve;parse 500
main;serve;reply 300
main;serve;rare 2
main;serve;rarer 1
main;serve 97
main;log;write 100
"""


def rows(table):
    """The five columns of each row, with the function's indentation."""
    return re.findall(r"^ *(\S+) +(\S+)% +(\S+) +(\S+)%  (.*)$", table, re.MULTILINE)[1:]


def functions(table):
    return [row[4] for row in rows(table)]


@pytest.fixture(scope="module")
def labelled(module_launch):
    """Has a history of two customers of the route /cart, and of work without labels."""
    app = module_launch([program("labels.c")], {"PROFHTTP_HISTORY_HZ": 199})
    wait_until(lambda: len(app.profile("/profile/cpu?last=5m").by_label("customer")) == 3,
               "samples of each customer")
    return app


def test_the_site_of_a_rust_leak_is_near_the_top(launch):
    app = launch([program("busy.rs")])
    app.wait_for_output("ready")
    for route in "heap", "peak":
        table = app.get(f"/profile/{route}?format=top").ok().text
        assert "busy::leak_buffers" in functions(table)[:2], table
        assert table.splitlines().index("") <= 5, "the header is short"
        assert not re.search(r"\d [kMG]B", table)
        assert {re.sub(r"[\d.]+", "", row[2]) for row in rows(table)} == {"MiB"}


def test_a_function_ranks_by_what_libraries_do_for_it():
    stacks = ["main;fill;std::vector::push_back;std::allocator::allocate 30",
              "main;fill;std::map::insert 30", "main;hash 35", "main;other 5"]
    assert functions(profhttp("top", input="\n".join(stacks)).stdout)[:2] == ["fill", "hash"]


def test_of_equal_functions_the_innermost_comes_first():
    assert functions(profhttp("top", input="_start;main;run;work 9").stdout) == [
        "work", "run", "main", "_start"]


def test_the_tree_is_heaviest_first_and_folds_small_branches():
    tree = profhttp("convert", "-f", "tree", input=STACKS).stdout
    assert [(row[0], row[2], row[4]) for row in rows(tree)] == [
        ("0", "1000", "main"),
        ("97", "900", "  serve"),
        ("500", "500", "    parse"),
        ("300", "300", "    reply"),
        ("3", "3", "    (2 more)"),
        ("0", "100", "  log"),
        ("100", "100", "    write")]


@pytest.mark.quick
def test_a_route_gives_the_tree(shared_app):
    response = shared_app.get("/profile/cpu?seconds=1&format=tree").ok()
    assert response.headers.get_content_type() == "text/plain"
    indents = {name.strip(): len(name) - len(name.lstrip()) for name in functions(response.text)}
    assert indents["main"] < indents["light"] < indents["burn_sixty"]


@pytest.mark.parametrize("flags, leaves", [
    (["--focus", "^serve$", "--ignore", "^rare"], {"parse", "reply", "serve"}),
    (["--focus", "parse", "--focus", "log"], {"parse", "write"}),
    (["--focus", "log", "--strip", "log"], {"write"}),
    (["--ignore", "main"], set()),
])
def test_the_command_filters_stacks(flags, leaves):
    assert {stack[-1] for stack in folded("convert", *flags, input=STACKS)} == leaves


@pytest.mark.parametrize("seconds, warns", [(8, True), (2, False)])
def test_a_difference_of_unlike_lengths_has_a_warning(tmp_path, seconds, warns):
    for name, length in ("before", 2), ("after", seconds):
        profile = made_up_pprof([("main work", length * 10**9)], seconds=length)
        (tmp_path / name).write_bytes(profile)
    table = profhttp("diff", tmp_path / "before", tmp_path / "after").stdout
    assert ("Warning: this is 8.0 s minus 2.0 s" in table, "Warning" in table) == (warns, warns)


def test_a_filtered_profile_says_how_much_is_left():
    assert "Filtered: to 10.0% of" in profhttp("top", "--focus", "log", input=STACKS).stdout
    assert "Warning: no stack passes" in profhttp("top", "--focus", "lgo", input=STACKS).stdout


@pytest.mark.parametrize("query, customers", [
    ("label=customer:small", {"small"}),
    ("label=customer:small&label=customer:%3Clarge%3E&pid=all", {"small", "<large>"}),
    ("label=customer:small&label=route:/other", set()),
    ("label=route:/cart&focus=^computes$&ignore=^rests$", {"small", "<large>"}),
    ("focus=^rests$", {None}),
    ("label=custom:small", set()),
])
def test_routes_filter_by_label_and_function(labelled, query, customers):
    assert set(labelled.profile(f"/profile/cpu?last=5m&{query}").by_label("customer")) == customers


def test_a_label_may_be_a_number(labelled):
    tids = labelled.profile("/profile/threads").by_label("tid")
    assert len(tids) > 1
    assert set(labelled.profile(f"/profile/threads?label=tid:{labelled.pid}").by_label("tid")) == {
        labelled.pid}


def test_one_type_alone(heap_app):
    heap_app.ask(f"keep a 4 {16 << 20}")
    whole = heap_app.profile("/profile/heap")
    alone = heap_app.profile("/profile/heap?type=inuse_objects").check()
    assert alone.sample_types == [("inuse_objects", "count")]
    assert alone.total("site_a") == whole.total("site_a", "inuse_objects") == 4
    assert "heap_v2" in heap_app.get("/profile/heap?type=alloc_space&format=jemalloc").ok().text
    assert "It has: alloc_objects" in heap_app.get("/profile/heap?type=cpu").error(400)

    assert len(converted(SAMPLES / "heap.pb.gz", "--only-type", "alloc_space").sample_types) == 1
    assert len(converted(SAMPLES / "heap.pb.gz", "--type", "alloc_space").sample_types) == 4


@pytest.mark.parametrize("query, cause", [
    ("focus=(", "Bad regular expression"), ("label=thread", "KEY:VALUE"),
    ("max_samples=1", "from 2 up"), ("max_bytes=20", "too small"),
])
def test_a_bad_filter_is_refused(labelled, query, cause):
    assert cause in labelled.get(f"/profile/cpu?last=5m&{query}").error(400)


@pytest.mark.parametrize("tree", ["", "&pid=all"])
def test_a_mistyped_parameter_is_named(labelled, tree):
    response = labelled.get(f"/profile/cpu?last=5m&second=3&a%0D%0Ab=1&empty=&format=top{tree}")
    assert response.ok().headers["Profhttp-Ignored-Parameters"] == "second, a??b"
    assert re.search(r"^Warning: .*ignored: second, a\?\?b$", response.text, re.MULTILINE)


@pytest.mark.parametrize("path, ignored", [
    ("/history?lats=1m", "lats"), ("/profile/heap?hz=99", "hz"), ("/debug/pprof/heap?gc=1", None),
    ("/profile/cpu?last=1m&guard=0&threads=merge&strip=a&strip=b&symbolize=0&times=0", None),
])
def test_only_parameters_without_effect_are_named(labelled, path, ignored):
    assert labelled.get(path).ok().headers["Profhttp-Ignored-Parameters"] == ignored


def test_a_limit_that_is_too_small_is_answered_with_one_that_works(shared_app):
    stacks = "".join(f"main;leaf{n} 1\n" for n in range(300))
    refusal = shared_app.post("/convert?max_bytes=20", stacks).error(400)
    (least,) = re.findall(r"(\d+) bytes", refusal)
    assert shared_app.post(f"/convert?max_bytes={least}", stacks).profile().total() == 300


@pytest.mark.parametrize("limits", ["max_samples=300", "max_bytes=20000",
                                    "max_samples=2&max_bytes=99999"])
def test_a_profile_is_pruned_to_a_limit_and_keeps_its_totals(shared_app, limits):
    stacks = "main;heavy;leaf 5000\n" + "".join(
        f"main;part{n % 7};step{n % 50};leaf{n} {1 + n % 3}\n" for n in range(3000))
    whole = shared_app.post("/convert", stacks).profile()
    response = shared_app.post(f"/convert?{limits}", stacks)
    pruned = response.profile().check()
    assert pruned.total() == pruned.total("main") == whole.total()
    assert "[pruned]" in pruned.names() and any("Pruned" in line for line in pruned.comments)
    if limits == "max_samples=300":
        assert 100 < len(pruned.samples) <= 300
        assert all(pruned.total(name) == whole.total(name) for name in ["leaf", "part0", "part6"])
    elif limits == "max_bytes=20000":
        assert 8000 < int.from_bytes(response.body[-4:], "little") <= 20000
    else:
        assert len(pruned.samples) <= 2
    unpruned = shared_app.post("/convert?max_samples=4000&format=folded", stacks).text
    assert formats.folded(unpruned) == formats.folded(stacks)
