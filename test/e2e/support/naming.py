"""Asks the command for the names of chosen addresses in chosen files."""

import json
import os
import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import pprof
from .made_up import _field, _message
from .places import BUILD
from .tools import run

PAGE = 4096


@dataclass
class Binary:
    """What a profile would record of an ELF file. The file may change afterwards."""

    path: Path
    build_id: str
    is_relocatable: bool
    segments: list  # (offset, address, size) of the code
    sections: dict  # name: (address, offset, size)

    @classmethod
    def of(cls, path):
        text = run(["readelf", "-hlnSW", path]).stdout
        build_id = re.search(r"Build ID: (\w+)", text)
        segments = re.findall(r"LOAD +(\w+) (\w+) \w+ \w+ (\w+) R E", text)
        sections = re.findall(r"\] (\.\S+) +\S+ +(\w{16}) (\w+) (\w+)", text)
        return cls(Path(path), build_id[1] if build_id else "", bool(re.search("Type: +DYN", text)),
                   [tuple(int(number, 16) for number in row) for row in segments],
                   {name: tuple(int(number, 16) for number in row) for name, *row in sections})

    def sample(self, count):
        """Addresses from all over its code, the same each time."""
        start, _, size = self.sections[".text"]
        return sorted(random.Random(1).sample(range(start, start + size), min(count, size)))


def _entry(table, *values):
    return _field(table, _message(*values))


def unnamed_profile(wanted):
    """A pprof file with a sample for each address of each (binary, addresses), weighing 1, 2..."""
    strings = [b"", b"samples", b"count"]
    parts = [_entry(1, 1, 2)]
    mappings = locations = 0
    for binary, addresses in wanted:
        bias = 0x7F0000000000 + (mappings << 32) if binary.is_relocatable else 0
        strings += [bytes(binary.path), binary.build_id.encode()]
        ids = {}
        for offset, start, size in binary.segments:
            ids[range(start, start + size)] = mappings = mappings + 1
            parts.append(_entry(3, mappings, bias + start // PAGE * PAGE,
                                bias - (start + size) // -PAGE * PAGE, offset // PAGE * PAGE,
                                len(strings) - 2, len(strings) - 1))
        for address in addresses:
            locations += 1
            mapping = next(id for span, id in ids.items() if address in span)
            parts += [_entry(4, locations, mapping, bias + address),
                      _entry(2, locations, locations)]
    return b"".join(parts + [_field(6, string) for string in strings])


def name_all(wanted, prefix=()):
    """The named profile, and its locations in the order of the addresses."""
    done = subprocess.run([*prefix, BUILD / "profhttp", "convert", "-"], capture_output=True,
                          input=unnamed_profile(wanted), timeout=100)
    assert done.returncode == 0, done.stderr
    profile = pprof.parse(done.stdout)
    samples = sorted(profile.samples, key=lambda sample: sample.values)
    return profile, [sample.locations[0] for sample in samples]


def name(binary, addresses):
    return name_all([(binary, addresses)])


def positions(location):
    """(file's base name, line) of each frame."""
    return [(os.path.basename(line.function.file), line.line) for line in location.lines]


def llvm_frames(path, addresses):
    """For each address, the frames according to llvm-symbolizer."""
    answer = run(["llvm-symbolizer", "--output-style=JSON", "--no-demangle", "-e", path],
                 input="".join(f"{address:#x}\n" for address in addresses),
                 env={"DEBUGINFOD_URLS": ""})
    return [json.loads(line)["Symbol"] for line in answer.stdout.splitlines()]


def symbols(path, *options):
    """(start, size, name) of the functions that `nm` lists."""
    text = run(["nm", "-S", "--defined-only", *options, path]).stdout
    return [(int(start, 16), int(size, 16), name)
            for start, size, name in re.findall(r"^(\w+) (\w+) [TtWi] (.+)$", text, re.M)]
