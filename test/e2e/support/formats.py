"""Strict readers of the formats other than pprof, written from their descriptions."""

import base64
import math
import re
import struct
from collections import Counter
from dataclasses import dataclass

from . import pprof


@dataclass
class LegacyCpu:
    period_us: int
    stacks: Counter  # addresses, leaf first
    maps: str


def legacy_cpu(data):
    """The binary CPU format of gperftools."""
    size = struct.calcsize("P")
    at = 0

    def words(count):
        nonlocal at
        at += count * size
        return struct.unpack(f"{count}P", data[at - count * size:at])

    header = words(5)
    assert header == (0, 3, 0, header[3], 0)
    stacks = Counter()
    while True:
        count, depth = words(2)
        stack = words(depth)
        if (count, stack) == (0, (0,)):
            return LegacyCpu(header[3], stacks, data[at:].decode())
        assert count > 0 and depth > 0
        stacks[stack] += count


def heap_v2_bytes(text):
    """The live bytes that a jemalloc dump stands for."""
    period = int(re.search(r"heap_v2/(\d+)", text)[1])
    records = re.findall(r"^@ .*\n\s*t\*: (\d+): (\d+) ", text, re.MULTILINE)
    return sum(int(size) / -math.expm1(-int(size) / int(objects) / period)
               for objects, size in records if int(objects))


def folded(text):
    """A Counter of weights by stack, root first."""
    stacks = Counter()
    for line in text.splitlines():
        stack, weight = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] += int(weight)
    return stacks


@dataclass
class Mzfg:
    header: dict
    stacks: list  # (addresses root first, weight, thread name or None)
    symbols: dict

    def total(self, function):
        return sum(weight for addresses, weight, _ in self.stacks
                   if any(function in self.symbols.get(address, []) for address in addresses))


def mzfg(text):
    assert not text.endswith("\n\n")
    header, stacks, symbols = (section.splitlines() for section in text.split("\n\n"))
    assert header[0] == "mz_fg_version: 1"
    result = Mzfg(dict(line.split(": ", 1) for line in header), [], {})
    for line in stacks:
        stack = re.fullmatch(r"((?:0x[0-9a-fA-F]+;)+) (\d+(?:\.\d+)?)(?: (.*))?", line)
        assert stack, line
        result.stacks.append((stack[1].split(";")[:-1], float(stack[2]), stack[3]))
    for line in symbols:
        address, names = line.split(" ", 1)
        result.symbols[address] = [re.sub(r"\\(.)", r"\1", name)
                                   for name in re.findall(r"((?:[^\\;]|\\.)*);", names)]
    return result


def html(text):
    """The Profile that a page of the viewer holds."""
    assert text.lower().startswith("<!doctype html>")
    [encoded] = re.findall(r'<script [^>]*id="embedded-profile">([^<]+)</script>', text)
    return pprof.parse(base64.b64decode(encoded, validate=True)).check()


def metrics(text):
    """The values of Prometheus's text format, by series."""
    lines = (line.rsplit(" ", 1) for line in text.splitlines() if line and line[0] != "#")
    return {series: float(value) for series, value in lines}
