"""Names from every kind of file, through `profhttp convert`. test_names.py has running programs."""

import dataclasses
import os
import random
import re
import shutil
from pathlib import Path

import pytest
from support.naming import Binary, llvm_frames, name, name_all, positions, symbols
from support.programs import SOURCES, program
from support.tools import run

SHAPES = "names/shapes.cc"
LIBC = Path(run(["gcc", "-print-file-name=libc.so.6"]).stdout.strip()).resolve()
SECTIONS = ["-ffunction-sections", "-Wl,--gc-sections"]

# By tag: for each frame, a pattern for its name and the comment on its line.
EXPECTED = {
    "method": [("geo::Box::grow", "method"), ("geo::Box::draw", "method's caller")],
    "private": [(r"geo::\(anonymous namespace\)::Secret::keep", "private"),
                (r"geo::walk.*::operator\(\)", "private's caller"), ("geo::walk", "step's caller")],
    "lambda": [(r"geo::walk.*::operator\(\)", "lambda")],
    "cold": [("with_cold_part", "cold")],
    "alias": [("work", "alias")],
}
LINE_OF = {text.rpartition("// ")[2]: number
           for number, text in enumerate((SOURCES / SHAPES).read_text().splitlines(), 1)}


class Shapes:
    """A private copy of the program, and the addresses of its marked calls."""

    def __init__(self, folder, *flags, compiler=None):
        self.path = Path(shutil.copy(program(SHAPES, *SECTIONS, *flags, compiler=compiler), folder))
        self.binary = Binary.of(self.path)
        self.marks = {tag: int(address, 16)
                      for address, tag in map(str.split, run([self.path]).stdout.splitlines())}
        assert self.marks.keys() == EXPECTED.keys()

    def split(self, debug, *options):
        """Moves the symbols and the debug information to a file of their own."""
        debug.parent.mkdir(exist_ok=True)
        run(["objcopy", "--only-keep-debug", *options, self.path, debug])
        run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", self.path])

    def name(self):
        self.profile, locations = name(self.binary, self.marks.values())
        return dict(zip(self.marks, locations))

    def flags(self):
        return dataclasses.astuple(self.profile.mappings[0])[-4:]

    def assert_fully_named(self):
        for tag, location in self.name().items():
            assert positions(location) == [("shapes.cc", LINE_OF[at]) for _, at in EXPECTED[tag]]
            for line, (pattern, _) in zip(location.lines, EXPECTED[tag]):
                assert re.fullmatch(pattern, line.function.name)
                assert line.function.file == str(SOURCES / SHAPES)
        assert self.flags() == (True, True, True, True)
        assert self.profile.comments == []

    def assert_symbols_only(self):
        for tag, location in self.name().items():
            assert positions(location) == [("", 0)]
            assert re.fullmatch(EXPECTED[tag][-1][0], location.lines[0].function.name)
        assert self.flags() == (True, False, False, False)

    def assert_offsets_only(self):
        for location in self.name().values():
            assert re.fullmatch(r"shapes\+0x[0-9a-f]+", location.lines[0].function.name)


def assert_agrees_with_llvm(path, count, with_lines):
    """At least the share `with_lines` of the addresses has lines, so that something is compared."""
    binary = Binary.of(path)
    addresses = binary.sample(count)
    _, locations = name(binary, addresses)
    compared = 0
    for address, location, frames in zip(addresses, locations, llvm_frames(path, addresses)):
        if frames[0]["Line"] and frames[-1]["StartLine"]:
            compared += 1
            assert positions(location) == [(os.path.basename(frame["FileName"]), frame["Line"])
                                           for frame in frames], hex(address)
            assert [line.function.system_name for line in location.lines[:-1]] == [
                frame["FunctionName"] for frame in frames[:-1]], hex(address)
    assert compared >= with_lines * len(addresses)


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("flags", ["-fPIE -pie -gdwarf-5", "-fno-PIE -no-pie -gdwarf-4"])
def test_compilers_and_linkers(tmp_path, compiler, linker, flags):
    Shapes(tmp_path, f"-fuse-ld={linker}", *flags.split(), compiler=compiler).assert_fully_named()


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-flto"), ("clang++", "-flto=thin -fuse-ld=lld"), ("g++", "-O0"), ("g++", "-gdwarf-3"),
    ("g++", "-gdwarf64"), ("g++", "-gdwarf-4"), ("g++", "-Wl,-z,noseparate-code")])
def test_other_options(tmp_path, compiler, flags):
    Shapes(tmp_path, *flags.split(), compiler=compiler).assert_fully_named()


@pytest.mark.parametrize("method", ["zlib", "zlib-gnu", "zstd"])
def test_compressed_sections(tmp_path, method):
    shapes = Shapes(tmp_path)
    run(["objcopy", f"--compress-debug-sections={method}", shapes.path])
    shapes.assert_fully_named()


@pytest.mark.parametrize("place", ["shapes.debug", ".debug/shapes"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_link_is_followed_only_to_the_right_file(tmp_path, place, build_id):
    shapes = Shapes(tmp_path, f"-Wl,--build-id={build_id}")
    shapes.split(tmp_path / place, "--compress-debug-sections")
    shapes.assert_fully_named()
    shutil.copy(program(SHAPES, "-O0", f"-Wl,--build-id={build_id}"), tmp_path / place)
    shapes.assert_offsets_only()


def test_entries_that_dwz_moved_to_a_shared_file(tmp_path):
    shapes = Shapes(tmp_path)
    twin = shutil.copy(shapes.path, tmp_path / "twin")
    run(["dwz", "-m", tmp_path / "shared.debug", "-r", shapes.path, twin])
    assert ".gnu_debugaltlink" in Binary.of(shapes.path).sections
    shapes.assert_fully_named()

    (tmp_path / "shared.debug").unlink()
    for tag, location in shapes.name().items():
        pattern, comment = EXPECTED[tag][-1]
        assert re.fullmatch(pattern, location.lines[-1].function.name)
        assert positions(location)[-1] == ("shapes.cc", LINE_OF[comment])
        assert all(line.function.name for line in location.lines)


def test_split_dwarf_gives_lines_without_inline_frames(tmp_path):
    for tag, location in Shapes(tmp_path, "-gsplit-dwarf").name().items():
        assert positions(location) == [("shapes.cc", LINE_OF[tag])]
        assert re.fullmatch(EXPECTED[tag][-1][0], location.lines[0].function.name)


def embed_symbols(shapes):
    packed = shapes.path.with_name("mini")
    run(["objcopy", "--only-keep-debug", shapes.path, packed])
    run(["objcopy", "--strip-debug", packed])
    run(["xz", packed])
    run(["objcopy", "--strip-all", f"--add-section=.gnu_debugdata={packed}.xz", shapes.path])


def test_minidebuginfo(tmp_path):
    shapes = Shapes(tmp_path)
    embed_symbols(shapes)
    shapes.assert_symbols_only()


def test_without_dwarf_symbols_remain_as_they_are_in_the_file(tmp_path):
    shapes = Shapes(tmp_path, "-g0")
    shapes.assert_symbols_only()
    found = {tag: location.lines[0].function.system_name for tag, location in shapes.name().items()}
    assert (found["method"], found["cold"]) == ("_ZN3geo3BoxIdE4drawEi", "with_cold_part.cold")


def test_without_symbols_dwarf_has_the_names(tmp_path):
    shapes = Shapes(tmp_path)
    run(["objcopy", "--strip-all", "--keep-section=.debug_*", shapes.path])
    assert [line.function.name for line in shapes.name()["method"].lines] == [
        "geo::Box::grow", "geo::Box::draw"]


@pytest.mark.parametrize("linker", ["bfd", "lld", "mold"])
@pytest.mark.parametrize("strip", [["strip"], ["llvm-objcopy", "--strip-sections"]])
def test_a_stripped_program_groups_by_function(tmp_path, linker, strip):
    shapes = Shapes(tmp_path, f"-fuse-ld={linker}", "-rdynamic")
    exported = {start for start, _, _ in symbols(shapes.path, "-D")}
    functions = sorted({(start, size) for start, size, _ in symbols(shapes.path)})
    assert 0 < len(exported) < len(functions)
    run([*strip, shapes.path])
    _, firsts = name(shapes.binary, [start for start, _ in functions])
    _, lasts = name(shapes.binary, [start + size - 1 for start, size in functions])
    for (start, _), first, last in zip(functions, firsts, lasts):
        assert first.lines == last.lines
        assert (first.lines[0].function.name == f"shapes+{start:#x}") == (start not in exported)


def test_the_gap_after_a_function_is_not_that_function(tmp_path):
    shapes = Shapes(tmp_path, "-g0", "-falign-functions=256")
    start, size = next(row[:2] for row in symbols(shapes.path) if row[2] == "mark")
    _, (inside, gap) = name(shapes.binary, [start + size - 1, start + size])
    assert inside.lines[0].function.name == "mark"
    assert gap.lines[0].function.name == f"shapes+{start + size:#x}"


def test_a_symbol_without_a_size_reaches_to_the_next(tmp_path):
    shapes = Shapes(tmp_path)
    start = re.search(r"(\w+) t frame_dummy", run(["nm", shapes.path]).stdout)[1]
    _, (location,) = name(shapes.binary, [int(start, 16) + 4])
    assert location.lines[0].function.name == "frame_dummy"


@pytest.mark.parametrize("flags", ["-fuse-ld=bfd", "-fuse-ld=lld", "-fuse-ld=mold",
                                   "-fcf-protection -Wl,-z,ibtplt"])
def test_plt_entries(tmp_path, flags):
    shapes = Shapes(tmp_path, *flags.split())
    code = run(["objdump", "--disassemble=mark", shapes.path]).stdout
    targets = [int(target, 16) for target in re.findall(r"(?:call|jmp) +(\w+) <(?!mark)", code)]
    _, locations = name(shapes.binary, targets)
    assert {location.lines[0].function.name for location in locations} == {
        "dl_iterate_phdr@plt", "printf@plt"}


def test_libc_has_the_names_that_programmers_use():
    wanted = ["malloc", "free", "calloc", "read", "write", "fopen", "pthread_mutex_lock", "qsort"]
    starts = {symbol.partition("@@")[0]: start for start, _, symbol in symbols(LIBC, "-D")}
    libc = Binary.of(LIBC)
    plt, _, size = libc.sections[".plt"]
    addresses = [*map(starts.get, wanted), *range(plt, plt + size, 16)]
    profile, locations = name(libc, addresses)
    assert [location.lines[-1].function.name for location in locations[:len(wanted)]] == wanted
    assert "strlen@plt" in profile.names()


def test_a_missing_file_is_named_from_its_debug_file_by_build_id():
    libc = Binary.of(LIBC)
    addresses = libc.sample(50)
    _, without = name(dataclasses.replace(libc, path=Path("/gone/libc.so.6")), addresses)
    _, present = name(libc, addresses)
    pairs = [(a.lines, b.lines) for a, b in zip(without, present) if b.lines[0].line]
    assert len(pairs) > 40 and all(a == b for a, b in pairs)


def test_libc_agrees_with_llvm():
    assert_agrees_with_llvm(LIBC, 2000, with_lines=0.7)


@pytest.mark.parametrize("flags", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust_agrees_with_llvm_and_is_demangled(flags):
    path = program("names/cart.rs", *flags)
    assert_agrees_with_llvm(path, 1000, with_lines=0.5)
    profile, _ = name(Binary.of(path), [start for start, _, _ in symbols(path)])
    assert "<cart::shop::Cart as cart::shop::Priced>::price" in profile.names()
    assert not [each for each in profile.names() if re.search(r"^_[RZ]|::h[0-9a-f]{16}|\$", each)]


def test_go_keeps_its_dots():
    path = program("names/cold.go")
    addresses = [start for start, _, symbol in symbols(path) if symbol == "main.cold"]
    _, (location,) = name(Binary.of(path), addresses)
    assert (location.lines[0].function.name, positions(location)) == ("main.cold", [("cold.go", 5)])


def test_redis_has_its_exported_names_and_no_others():
    path = Path(shutil.which("redis-server")).resolve()
    binary, functions = Binary.of(path), symbols(path, "-D")
    addresses = binary.sample(500)
    for address, location in zip(addresses, name(binary, addresses)[1]):
        covering = [symbol for start, size, symbol in functions if 0 <= address - start < size]
        assert location.lines[-1].function.system_name in (covering or [""])


@pytest.mark.parametrize("change, why", [
    (lambda path: shutil.copy(program(SHAPES, "-O0"), path), "not the one that was loaded"),
    (Path.unlink, "No such file"),
    (lambda path: path.write_text("#!/bin/sh"), "not an ELF file"),
    (lambda path: (path.unlink(), os.mkfifo(path)), "not an ELF file")])
def test_the_wrong_file_gives_a_comment_and_no_names(tmp_path, change, why):
    shapes = Shapes(tmp_path)
    change(shapes.path)
    assert not any(location.lines for location in shapes.name().values())
    assert shapes.flags() == (False, False, False, False)
    (comment,) = shapes.profile.comments
    assert str(shapes.path) in comment and why in comment


def test_a_second_mapping_of_a_program_with_fixed_addresses(tmp_path):
    shapes = Shapes(tmp_path, "-fno-PIE", "-no-pie")
    shapes.binary.is_relocatable = True
    shapes.assert_fully_named()


def test_one_file_at_many_addresses_is_opened_once(tmp_path):
    shapes = Shapes(tmp_path)
    _, locations = name_all([(shapes.binary, [shapes.marks["cold"]])] * 200,
                            prefix=["strace", "-e", "trace=openat", "-o", tmp_path / "calls"])
    assert [location.lines[0].function.name for location in locations] == ["with_cold_part"] * 200
    assert (tmp_path / "calls").read_text().count(f'"{shapes.path}"') == 1


def test_large_dwarf_takes_little_memory_or_else_gives_way_to_symbols(tmp_path):
    unit = program(SHAPES, "-c", "-include", "regex", "-fno-eliminate-unused-debug-types")
    path = tmp_path / "large"
    copies = (140 << 20) // Binary.of(unit).sections[".debug_info"][2]
    run(["g++", "-fuse-ld=lld", "-Wl,-z,muldefs", *[unit] * copies, "-o", path])
    binary = Binary.of(path)
    addresses = [start for start, _, symbol in symbols(path) if symbol == "with_cold_part.cold"]
    assert len(addresses) == copies

    def convert():
        profile, locations = name_all([(binary, addresses)],
                                      prefix=["time", "-f", "%M", "-o", tmp_path / "peak"])
        assert int((tmp_path / "peak").read_text()) < 64 << 10
        assert {location.lines[-1].function.name for location in locations} == {"with_cold_part"}
        return profile.comments, {bool(location.lines[0].line) for location in locations}

    assert convert() == ([], {True})
    run(["objcopy", "--compress-debug-sections=zstd", path])
    (comment,), with_lines = convert()
    assert "more than 128 MiB" in comment and with_lines == {False}
    path.unlink()


@pytest.mark.parametrize("layout", ["gcc", "clang", "lto", "compressed", "embedded"])
def test_damaged_files_do_no_harm(tmp_path, layout):
    flags = {"lto": ["-flto", "-gdwarf-4"], "compressed": ["-gz"]}.get(layout, [])
    shapes = Shapes(tmp_path, *flags, compiler="clang++" if layout == "clang" else None)
    if layout == "embedded":
        embed_symbols(shapes)
    content, binary = shapes.path.read_bytes(), Binary.of(shapes.path)
    sections = [(offset, size) for _, offset, size in binary.sections.values()
                if 0 < size < len(content) - offset]
    targets = sections + [(0, 1024), (len(content) - 2048, 2048)] * 3
    generator, wanted = random.Random(layout), []
    for i in range(400):
        damaged = bytearray(content)
        for offset, size in generator.choices(targets, k=3):
            for _ in range(generator.randint(1, 8)):
                damaged[offset + generator.randrange(size)] = generator.choice(
                    [0, 255, generator.randrange(256)])
        path = tmp_path / str(i)
        path.write_bytes(damaged[:generator.randrange(len(content))] if i % 20 == 0 else damaged)
        wanted.append((dataclasses.replace(binary, path=path, build_id=""), shapes.marks.values()))
    profile, locations = name_all(wanted)
    assert len(locations) == 400 * len(EXPECTED)
    assert "geo::Box::draw" in profile.names() and profile.comments
