#!/usr/bin/env python3
"""Turns what the linker made into a library that every loader accepts.

usage: finish_link.py INPUT.so OUTPUT.so

A loader ends the program for a preload that needs a library, a version, a symbol or thread-local
room that it does not have. So the output needs none of them, and entry.c decides at run time
whether what is there will do. Nothing changes its size or place.
"""

import re
import shutil
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

OLDEST_GLIBC_MINOR = 17

# These have no stub. The first four are too frequent to pay for one: they jump through a table,
# which bootstrap() fills. AddressSanitizer calls the last, which only returns a constant.
WITHOUT_STUB = {"malloc", "free", "calloc", "realloc", "__asan_default_options"}
STUB_SIZE = 64

EM_X86_64 = 62
TLS_OFFSET_RELOCATIONS = {18, 1030}  # R_X86_64_TPOFF64, R_AARCH64_TLS_TPREL
DT_NEEDED, DT_FLAGS, DT_VERNEEDNUM = 1, 30, 0x6FFFFFFF
DF_STATIC_TLS = 0x10
STB_WEAK = 2
SHF_EXECINSTR = 4
NO_VERSION = 1

SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
DYNAMIC = struct.Struct("<qQ")
RELOCATION = struct.Struct("<QIIq")
NEEDED_FILE = struct.Struct("<HHIII")
NEEDED_VERSION = struct.Struct("<IHHII")


class Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class Symbol(NamedTuple):
    name: int
    info: int
    other: int
    section: int
    value: int
    size: int


class Elf:
    """A little-endian, 64-bit shared object, changed in place."""

    def __init__(self, data: bytes) -> None:
        self.data = bytearray(data)
        (self.machine,) = struct.unpack_from("<H", data, 18)
        (self.headers_offset,) = struct.unpack_from("<Q", data, 40)
        count, names = struct.unpack_from("<HH", data, 60)
        self.sections = [Section(*SECTION.unpack_from(data, self.headers_offset + i * SECTION.size))
                         for i in range(count)]
        self.index = {self.text(self.sections[names], section.name): i
                      for i, section in enumerate(self.sections)}
        self.own = {name: symbol for _, name, symbol in self.symbols(".symtab")}

    def section(self, name: str) -> Section:
        return self.sections[self.index[name]]

    def text(self, strings: Section, at: int) -> str:
        start = strings.offset + at
        return self.data[start:self.data.index(0, start)].decode()

    def entries(self, name: str, layout: struct.Struct) -> range:
        """The file offset of each entry of a section."""
        section = self.section(name)
        return range(section.offset, section.offset + section.size, layout.size)

    def symbols(self, table: str) -> Iterator[tuple[int, str, Symbol]]:
        """The file offset, name and contents of each."""
        strings = self.sections[self.section(table).link]
        for at in self.entries(table, SYMBOL):
            symbol = Symbol(*SYMBOL.unpack_from(self.data, at))
            yield at, self.text(strings, symbol.name), symbol

    def offset_of(self, symbol: Symbol) -> int:
        section = self.sections[symbol.section]
        return symbol.value - section.address + section.offset

    def is_code(self, symbol: Symbol) -> bool:
        return (symbol.section < len(self.sections)
                and self.sections[symbol.section].flags & SHF_EXECINSTR != 0)

    def set_constant(self, name: str, value: int) -> None:
        struct.pack_into("<I", self.data, self.offset_of(self.own[name]), value)


def is_loader(file: str) -> bool:
    """glibc's is there without being asked for, and musl has no such file."""
    return file.startswith("ld-linux")


def glibc_minor(version: str) -> int:
    """17 for GLIBC_2.17, and 0 for a name that is no version of glibc."""
    match = re.fullmatch(r"GLIBC_2\.(\d+)[.\d]*", version)
    return int(match[1]) if match else 0


def drop_version_needs(elf: Elf) -> int:
    """Takes the version off each import that an old libc lacks. Returns how many files are left."""
    section, strings = elf.section(".gnu.version_r"), elf.section(".dynstr")
    files, dropped, newest = [], set(), 0
    file_at = section.offset
    for _ in range(section.info):
        _, count, file, first, next_file = NEEDED_FILE.unpack_from(elf.data, file_at)
        at, kept = file_at + first, []
        for _ in range(count):
            digest, flags, index, name, next_version = NEEDED_VERSION.unpack_from(elf.data, at)
            minor = glibc_minor(elf.text(strings, name))
            newest = max(newest, minor)
            if is_loader(elf.text(strings, file)) or minor > OLDEST_GLIBC_MINOR:
                dropped.add(index)
            else:
                kept.append((digest, flags, index, name))
            at += next_version
        if kept:
            files.append((file, kept))
        file_at += next_file
    elf.set_constant("entry_glibc_minor", newest)

    table = b""
    for file, kept in files:
        size = NEEDED_FILE.size + len(kept) * NEEDED_VERSION.size
        table += NEEDED_FILE.pack(1, len(kept), file, NEEDED_FILE.size,
                                  0 if file == files[-1][0] else size)
        for version in kept:
            table += NEEDED_VERSION.pack(*version,
                                         0 if version == kept[-1] else NEEDED_VERSION.size)
    elf.data[section.offset:section.offset + section.size] = table.ljust(section.size, b"\0")
    SECTION.pack_into(elf.data, elf.headers_offset + elf.index[".gnu.version_r"] * SECTION.size,
                      *section._replace(info=len(files)))

    version_index = struct.Struct("<H")
    for at in elf.entries(".gnu.version", version_index):
        if version_index.unpack_from(elf.data, at)[0] in dropped:
            version_index.pack_into(elf.data, at, NO_VERSION)
    return len(files)


def rewrite_dynamic_section(elf: Elf, files_with_versions: int) -> None:
    section, table = elf.section(".dynamic"), b""
    for at in elf.entries(".dynamic", DYNAMIC):
        tag, value = DYNAMIC.unpack_from(elf.data, at)
        if tag == DT_NEEDED and is_loader(elf.text(elf.section(".dynstr"), value)):
            continue
        if tag == DT_VERNEEDNUM:
            value = files_with_versions
        if tag == DT_FLAGS:
            value &= ~DF_STATIC_TLS
        table += DYNAMIC.pack(tag, value)
    elf.data[section.offset:section.offset + section.size] = table.ljust(section.size, b"\0")


def weaken_imports(elf: Elf) -> None:
    for at, name, symbol in elf.symbols(".dynsym"):
        if name and symbol.section == 0:
            SYMBOL.pack_into(elf.data, at, *symbol._replace(info=STB_WEAK << 4 | symbol.info & 15))


def defer_tls_relocations(elf: Elf) -> None:
    """Gives them the type that loaders skip. relocate_tls() in entry.c does them."""
    for at in elf.entries(".rela.dyn", RELOCATION):
        place, kind, symbol, addend = RELOCATION.unpack_from(elf.data, at)
        if kind in TLS_OFFSET_RELOCATIONS and symbol == 0:
            RELOCATION.pack_into(elf.data, at, place, 0, 0, addend)


def set_branch(elf: Elf, at: int, distance: int) -> None:
    """Makes the conditional branch at this file offset lead that far from its own start."""
    if elf.machine == EM_X86_64:
        struct.pack_into("<i", elf.data, at + 2, distance - 6)
    elif abs(distance) < 1 << 20:
        struct.pack_into("<I", elf.data, at, 0x54000000 | (distance >> 2 & 0x7FFFF) << 5)
    else:
        sys.exit("an exported function is over 1 MiB from its stub: give stubs.S a longer branch")


def lead_exports_through_stubs(elf: Elf) -> None:
    stubs, branch = elf.own["entry_stubs"], elf.own["entry_first_branch"]
    symbols = list(elf.symbols(".dynsym"))
    elf.set_constant("entry_symbol_count", len(symbols))
    functions = [(at, symbol) for at, name, symbol in symbols
                 if elf.is_code(symbol) and name not in WITHOUT_STUB]
    if len(functions) * STUB_SIZE > stubs.size:
        sys.exit(f"{len(functions)} functions are exported: raise STUB_COUNT in stubs.h")
    for number, (at, symbol) in enumerate(functions):
        shift = number * STUB_SIZE
        set_branch(elf, elf.offset_of(branch) + shift, symbol.value - (branch.value + shift))
        SYMBOL.pack_into(elf.data, at, *symbol._replace(value=stubs.value + shift, size=STUB_SIZE))


def main(source: Path, output: Path) -> None:
    elf = Elf(source.read_bytes())
    rewrite_dynamic_section(elf, drop_version_needs(elf))
    weaken_imports(elf)
    defer_tls_relocations(elf)
    lead_exports_through_stubs(elf)
    # A new file, since a running program may have the old one mapped.
    output.unlink(missing_ok=True)
    output.write_bytes(elf.data)
    shutil.copymode(source, output)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
