"""meson install, the .deb and the tarball, away from the checkout.

scripts/test-in-root has the slow checks, with apt and a real Debian root.
"""

import re
import shutil
from pathlib import Path

import pytest

from support import libcs
from support.places import BUILD, ROOT, user_folder
from support.process import in_namespaces
from support.programs import program, shared_object
from support.tools import run
from support.waiting import wait_until

# The first test that wants the packages waits for a build, which would starve a browser beside it.
pytestmark = [pytest.mark.timeout(900), pytest.mark.quiet]

STATIC = ["libiberty-dev", "libjemalloc-dev", "libnanopb-dev"]


def one(folder, pattern):
    [path] = folder.rglob(pattern)
    return path


def install(folder):
    run(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder])


@pytest.fixture(scope="module")
def installed():
    """The prefix of a meson install, at another place than it was configured for."""
    folder = user_folder()
    install(folder)
    return one(folder, "bin").parent


@pytest.fixture(scope="module")
def packages():
    folder = user_folder()
    run([ROOT / "scripts" / "package", folder], timeout=800)
    return folder


@pytest.fixture(scope="module")
def tarball(packages):
    folder = user_folder()
    run(["tar", "-C", folder, "--strip-components=1", "-xf", one(packages, "*.tar.gz")])
    return folder


@pytest.fixture(scope="module")
def deb(packages):
    folder = user_folder()
    run(["dpkg-deb", "--extract", one(packages, "*.deb"), folder])
    return folder / "usr"


@pytest.fixture(params=["installed", "deb", "tarball"])
def prefix(request):
    return request.getfixturevalue(request.param)


def assert_profiles(app):
    """For test/programs/heap.c. The names need most of the core's libraries."""
    app.ask("keep a 64 1048576")
    assert app.profile("/heap").by_leaf().most_common(1)[0][0] == "site_a"


def loaded_files(app):
    return set(re.findall(r" (/\S+\.so\S*)$", app.proc("maps").read_text(), re.MULTILINE))


def libraries_of(*files):
    return set(re.findall(r"(/\S+) \(0x", run(["ldd", *files]).stdout))


def files_of(*debian_packages):
    return {Path(line).name for line in run(["dpkg", "-L", *debian_packages]).stdout.splitlines()}


def small_root(*files):
    """A root with only these files, and the test program as /heap."""
    root = user_folder()
    for name in "dev", "proc":
        (root / name).mkdir()
    run(["cp", "--dereference", "--parents", "--recursive", "/usr/bin/env", *files, root])
    shutil.copy(program("heap.c"), root)
    return root


def launch_in(launch, root, preload):
    mounts = " && ".join(f"mount --rbind /{name} {root}/{name}" for name in ("dev", "proc"))
    app = launch(["/heap"], {"LD_PRELOAD": preload, "PROFHTTP_ADDRESS_FILE": "/address"},
                 wrapper=[*in_namespaces("--mount", mounts), "chroot", root], server=False)
    app.address_file = root / "address"
    app.wait_for_server()
    return app


def test_the_command_runs_a_program_under_the_library_beside_it(launch, prefix):
    app = launch([prefix / "bin" / "profhttp", "run", "--", program("heap.c")],
                 {"LD_PRELOAD": None})
    assert_profiles(app)
    ours = {path for path in loaded_files(app) if "libprofhttp" in path}
    assert len(ours) >= 2 and all(path.startswith(f"{prefix}/") for path in ours)


def test_pkg_config_finds_the_header_and_the_library(launch, workdir, prefix):
    def pkg_config(option):
        return run(["pkg-config", f"--define-variable=prefix={prefix}", option,
                    one(prefix, "profhttp.pc")]).stdout.split()

    source = "#include <profhttp.h>\nint main(void) { return profhttp_clear_labels() != 0; }"
    run(["gcc", *pkg_config("--cflags"), "-o", workdir / "app", "-xc", "-"], input=source)
    [preload] = pkg_config("--variable=preload")
    assert pkg_config("--libs") == []
    assert launch([workdir / "app"], {"LD_PRELOAD": preload}, server=False).wait() == 0
    assert launch([workdir / "app"], preload=False).wait() == 1


def test_the_man_page_and_the_symbol_table_are_there(prefix):
    assert one(prefix, "profhttp.1*").parent == prefix / "share" / "man" / "man1"
    assert " t jemalloc_malloc\n" in run(["nm", one(prefix, "libprofhttp.so")]).stdout


def test_the_bare_name_works_after_a_system_install(launch):
    root = small_root("/etc/ld.so.conf", "/etc/ld.so.conf.d",
                      *libraries_of(BUILD / "libprofhttp-core.so"))
    install(root)
    run(["/sbin/ldconfig", "-r", root])
    assert_profiles(launch_in(launch, root, "libprofhttp.so"))


def test_a_symlink_leads_to_the_core_too(launch, workdir, installed):
    (workdir / "first.so").symlink_to(one(installed, "libprofhttp.so"))
    (workdir / "second.so").symlink_to("first.so")
    assert_profiles(launch([program("heap.c")], {"LD_PRELOAD": workdir / "second.so"}))


@pytest.mark.parametrize("relative", ["./link.so", "folder/libprofhttp.so"])
def test_a_relative_path_outlasts_a_change_of_directory(launch, workdir, installed, relative):
    (workdir / "link.so").symlink_to(one(installed, "libprofhttp.so"))
    (workdir / "folder").symlink_to(one(installed, "libprofhttp.so").parent)
    app = launch(["sh", "-c", 'cd / && "$0" light; exit', program("burn.c")],
                 {"LD_PRELOAD": relative})
    app.wait_for_output("ready")
    [child] = wait_until(lambda: [process["pid"] for process in app.get("/processes").json()
                                  if process["name"] == "burn"], "the child")
    assert app.profile(f"/profile/cpu?seconds=1&pid={child}").total("burn_sixty")
    assert app.stderr().splitlines() == app.log()


def test_the_deb_depends_on_what_it_loads_and_no_more(packages, deb):
    depends = run(["dpkg-deb", "--field", one(packages, "*.deb"), "Depends"]).stdout
    headers = run(["objdump", "-p", *deb.rglob("*.so"), deb / "bin" / "profhttp"]).stdout
    sonames = set(re.findall(r"NEEDED +(\S+)", headers))
    names = [item.split()[0] for item in depends.split(", ")]
    assert sonames <= files_of(*names)
    assert all(sonames & files_of(name) for name in names)


def test_the_tarball_needs_only_glibc(launch, tarball):
    glibc = files_of("libc6")
    root = small_root(*(path for path in libraries_of(BUILD / "libprofhttp-core.so")
                        if Path(path).name in glibc))
    shutil.copytree(tarball, root / "opt" / "any-name")
    assert_profiles(launch_in(launch, root, "/opt/any-name/lib/libprofhttp.so"))


@pytest.fixture
def on_glibc_2_34(launch, conda, tarball):
    """Starts a test program that is built for that glibc, under the tarball's library."""
    def start(source, *arguments, flags=()):
        built = libcs.glibc(conda, "2.34").build(source, "-pthread", *flags)
        app = launch([built, *arguments], {"LD_PRELOAD": tarball / "lib" / "libprofhttp.so"})
        assert all("sysroot" in path for path in loaded_files(app) if "/libc.so" in path)
        return app
    return start


def test_the_tarball_gives_every_profile_on_glibc_2_34(on_glibc_2_34):
    app = on_glibc_2_34("heap.c")
    app.ask(f"keep a 2 {32 << 20}")
    for kind in "heap", "allocs", "peak":
        assert app.profile(f"/profile/{kind}").check().share("site_a") > 0.9
    for path in "/profile/threads", "/profile/wall?seconds=1":
        assert app.profile(path).check().share("main") > 0.9
    assert app.get("/memory").json()["resident_bytes"] > 0


@pytest.mark.parametrize("program_flags, plugin_flags", [
    ([], []),
    (["-no-pie", "-Wl,-z,max-page-size=0x200000"], ["-Wl,-Ttext-segment=0x10000000"])])
def test_stacks_on_glibc_2_34_pass_through_libraries_that_come_and_go(conda, on_glibc_2_34,
                                                                      program_flags, plugin_flags):
    libc = libcs.glibc(conda, "2.34")
    plugins = [libc.build("late_library.c", "-DLIBRARY", "-shared", "-fPIC", *flags)
               for flags in (plugin_flags, [])]
    app = on_glibc_2_34("late_library.c", *plugins, flags=program_flags)
    profile = app.profile_of_cpu_time(1, hz=249).check()
    assert profile.total("work_in_library") > 0
    assert profile.total("call_library") >= profile.total("work_in_library")


def test_the_tarballs_command_runs_on_glibc_2_34(conda, tarball):
    folder = libcs.glibc_root(conda, "2.34") / "lib64"
    command = [folder / "ld-linux-x86-64.so.2", "--library-path", folder,
               tarball / "bin" / "profhttp", "convert", "--format=top", "-o", "-", "/dev/stdin"]
    assert "work" in run(command, input="main;work 3\n").stdout


def test_the_tarballs_library_stands_aside_under_musl(launch, tarball):
    app = launch([libcs.musl().build("portable.c", "-pthread")],
                 {"LD_PRELOAD": tarball / "lib" / "libprofhttp.so"}, server=False)
    assert app.wait() == 7 and ["musl" in line for line in app.log()] == [True]


def test_the_tarballs_command_takes_only_glibc_from_the_system(tarball):
    glibc = files_of("libc6")
    for path in libraries_of(tarball / "bin" / "profhttp"):
        assert path.startswith(f"{tarball}/") or Path(path).name in glibc


@pytest.mark.parametrize("program_first", [False, True])
def test_the_tarballs_libraries_and_the_programs_stay_apart(launch, workdir, tarball,
                                                            program_first):
    shutil.copy(shared_object("own_zlib.c", "-DLIBRARY", "-Wl,-soname,libz.so.1"),
                workdir / "libz.so.1")
    app = launch([program("own_zlib.c")],
                 {"LD_PRELOAD": tarball / "lib" / "libprofhttp.so", "LD_LIBRARY_PATH": workdir})
    if program_first:
        assert app.ask("load") == "the program's own"
    assert app.profile("/profile/threads").total("main")
    assert app.ask("load") == "the program's own"


def test_the_licences_come_along(deb, tarball):
    for prefix in deb, tarball:
        folder = prefix / "share" / "doc" / "profhttp" / "licenses"
        listed = [line.split()[0] for line in (folder / "SOURCES").read_text().splitlines()]
        assert set(STATIC) <= set(listed)
        for package in listed:
            text = (folder / f"{package}.copyright").read_text()
            for licence in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", text):
                assert (folder / licence).exists(), f"{package} refers to {licence}"

    carried = {path.name.replace("profhttp-", "") for path in tarball.glob("lib/profhttp/*.so.*")}
    assert carried and carried <= files_of(*listed)
