"""include/profhttp.h: labels and the URL, with and without the library."""

from errno import EINVAL, ENOENT, ENOSPC, ENOTSUP, ERANGE

import pytest

from support.places import ROOT
from support.programs import program
from support.tools import run


@pytest.fixture(params=["gcc", "g++"])
def labels(request):
    return program("labels.c", compiler=request.param)


def results(app):
    app.wait_for_output("ready")
    pairs = (line.split() for line in app.stdout().splitlines()[:-1])
    return {name: value if name == "url" else int(value) for name, value in pairs}


def labels_in(profile, function):
    return {(sample.labels.get("route"), sample.labels.get("customer"), sample.labels.get("role"))
            for sample in profile.samples if function in sample.stack}


@pytest.mark.quiet
def test_labels_are_on_cpu_and_wall_samples(launch, labels):
    app = launch([labels])
    assert results(app) == {
        "small-buffer": -ERANGE, "url-size": len(app.url), "url": app.url, "clear": 0, "set": 0,
        "too-long": -ENOSPC, "reserved": -EINVAL, "no-key": -EINVAL}
    pending = app.begin("GET", "/profile/wall?seconds=3")
    cpu, wall = app.profile("/profile/cpu?seconds=3&hz=250"), pending.response().profile()
    for profile in cpu, wall:
        assert labels_in(profile, "computes") == {("/cart", "small", None),
                                                  ("/cart", "<large>", None)}
        assert labels_in(profile, "rests") == {(None, None, None)}
    customers = cpu.by_label("customer")
    assert customers["<large>"] / customers["small"] == pytest.approx(3, rel=0.35)
    assert labels_in(wall, "waits") == {("/cart", None, None)}
    assert labels_in(wall, "main") == {(None, None, "main")}
    assert '"role":"main"' in app.get("/debug/pprof/goroutine?debug=1").ok().text


@pytest.mark.parametrize("options", [{"preload": False}, {"env": {"PROFHTTP_ENABLE": "0"}}],
                         ids=["absent", "inert"])
def test_without_the_library_the_calls_do_nothing(launch, labels, options):
    app = launch([labels], server=False, **options)
    assert set(results(app).values()) == {-ENOTSUP, "-"}
    assert app.wait() == 0


def test_without_a_server_there_is_no_url(launch, labels):
    found = results(launch([labels], {"PROFHTTP_PORT": "off"}, server=False))
    assert (found["url-size"], found["url"], found["set"]) == (-ENOENT, "-", 0)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("language, standard", [("c", "c89"), ("c", "c17"), ("c++", "c++98"),
                                                ("c++", "c++20")])
def test_the_header_compiles_without_a_warning(compiler, language, standard):
    run([compiler, "-x", language, f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror",
         f"-I{ROOT / 'include'}", "-fsyntax-only", "-"],
        input="#include <profhttp.h>\nint main(void) { return profhttp_clear_labels(); }\n")
