"""The files in PROFHTTP_DUMP_DIR, read as docs/evidence-format.md describes them."""

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

from . import pprof
from .command import profhttp
from .places import stage

HEADER_SIZE = 56
MARK = b"\xff\x52\x45\x43"
PROCESS, OBJECTS, PROGRESS, SEGMENT, HEAP, INTERPRETER = range(1, 7)


@dataclass
class Record:
    kind: int
    version: int
    sequence: int
    content: bytes

    def __bytes__(self) -> bytes:
        checked = struct.pack("<HHIQ", self.kind, self.version, len(self.content), self.sequence)
        checked += self.content
        return MARK + struct.pack("<I", zlib.crc32(checked)) + checked + bytes(-len(checked) % 8)


def records(data: bytes) -> list[Record]:
    """Those before the first that is not whole."""
    found, at = [], HEADER_SIZE
    while at + 24 <= len(data):
        kind, version, size, sequence = struct.unpack_from("<HHIQ", data, at + 8)
        record = Record(kind, version, sequence, data[at + 24:at + 24 + size])
        if not data.startswith(bytes(record), at):
            break
        found.append(record)
        at += len(bytes(record))
    return found


def listed(place: Path) -> list[int]:
    """The pids that `profhttp postmortem` lists."""
    return [int(row.split()[0]) for row in profhttp("postmortem", place).stdout.splitlines()[1:]]


def left(place: Path, mode: str, *arguments: object) -> pprof.Profile:
    """One profile of a dead process."""
    output = stage() / "postmortem.pb.gz"
    profhttp("postmortem", place, "--mode", mode, "-o", output, *arguments)
    return pprof.parse(output.read_bytes()).check()
