"""A reader of pprof files that shares nothing with the product, not even the schema."""

import gzip
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

CUT = "[cut]"
LOST = "[lost]"


def _varint(data, at):
    value = shift = 0
    while True:
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value, at


def _signed(value):
    return value - (1 << 64) if value >> 63 else value


def _moments(numbers, start_ns):
    signed = [number >> 1 ^ -(number & 1) for number in numbers]
    micros = accumulate(signed[::2], initial=start_ns // 1000)
    return [(at * 1000, weight) for at, weight in zip(list(micros)[1:], signed[1::2], strict=True)]


class _Message:
    """The fields of a protobuf message, by number."""

    def __init__(self, data):
        self.fields = defaultdict(list)
        at = 0
        while at < len(data):
            key, at = _varint(data, at)
            value, at = _varint(data, at)
            assert key & 7 in (0, 2), f"pprof has no field of wire type {key & 7}"
            if key & 7 == 2:
                assert at + value <= len(data), "the file is cut short"
                value, at = data[at:at + value], at + value
            self.fields[key >> 3].append(value)

    def __getitem__(self, number):
        return self.fields[number][-1] if self.fields[number] else 0

    def numbers(self, number):
        """A repeated integer field, packed or not."""
        result = []
        for value in self.fields[number]:
            if isinstance(value, int):
                result.append(value)
                continue
            at = 0
            while at < len(value):
                item, at = _varint(value, at)
                result.append(item)
        return result

    def messages(self, number):
        return [_Message(value) for value in self.fields[number]]


@dataclass
class Mapping:
    start: int
    limit: int
    offset: int
    file: str
    build_id: str
    has_functions: bool
    has_filenames: bool
    has_line_numbers: bool
    has_inline_frames: bool


@dataclass
class Function:
    name: str
    system_name: str
    file: str
    start_line: int


@dataclass
class Line:
    function: Function
    line: int


@dataclass
class Location:
    mapping: Mapping | None
    address: int
    lines: list  # innermost inline first


@dataclass
class Sample:
    locations: list  # leaf first
    values: list
    labels: dict
    moments: list  # of (nanoseconds since the epoch, weight)

    @cached_property
    def stack(self):
        """Function names, leaf first, inline frames included. A frame without one is `0x...`."""
        return [name for place in self.locations
                for name in [line.function.name for line in place.lines] or [hex(place.address)]]


class Profile:
    """`kind` below is a sample type's name, such as "alloc_space"; None is the default type."""

    def __init__(self, data):
        top = _Message(data)
        self.strings = text = [s.decode(errors="surrogateescape") for s in top.fields[6]]
        self.ids = {name: [m[1] for m in top.messages(number)]
                    for name, number in [("mapping", 3), ("location", 4), ("function", 5)]}
        mappings = {m[1]: Mapping(m[2], m[3], m[4], text[m[5]], text[m[6]],
                                  *(bool(m[flag]) for flag in range(7, 11)))
                    for m in top.messages(3)}
        functions = {m[1]: Function(text[m[2]], text[m[3]], text[m[4]], m[5])
                     for m in top.messages(5)}
        locations = {m[1]: Location(mappings[m[2]] if m[2] else None, m[3],
                                    [Line(functions[n[1]], n[2]) for n in m.messages(4)])
                     for m in top.messages(4)}
        self.mappings = list(mappings.values())
        self.functions = list(functions.values())
        self.locations = list(locations.values())
        self.samples = [
            Sample([locations[i] for i in m.numbers(1)], [_signed(v) for v in m.numbers(2)],
                   {text[n[1]]: text[n[2]] if n[2] else _signed(n[3]) for n in m.messages(3)},
                   _moments(m.numbers(1000), top[9]))
            for m in top.messages(2)]
        self.sample_types = [(text[m[1]], text[m[2]]) for m in top.messages(1)]
        self.period_type = next(((text[m[1]], text[m[2]]) for m in top.messages(11)), None)
        self.time_nanos = top[9]
        self.duration_nanos = top[10]
        self.period = top[12]
        self.comments = [text[i] for i in top.numbers(13)]
        self.default_type = text[top[14]] or self.sample_types[-1][0]

    def __repr__(self):
        weights = self._group(lambda sample: " < ".join(sample.stack[:8]), None)
        heaviest = "".join(f"\n  {weight} {stack}" for stack, weight in weights.most_common(8))
        return f"<profile of {self.total()} {self.default_type} {self.comments}{heaviest}>"

    @property
    def seconds(self):
        return self.duration_nanos / 1e9

    @property
    def warnings(self):
        return [comment for comment in self.comments if comment.startswith("Warning: ")]

    def names(self):
        """Every function name in some stack."""
        return {name for sample in self.samples for name in sample.stack}

    def _group(self, key, kind):
        column = [name for name, _ in self.sample_types].index(kind or self.default_type)
        weights = Counter()
        for sample in self.samples:
            weights[key(sample)] += sample.values[column]
        return weights

    def total(self, where=None, kind=None):
        """The weight of all samples, of those with the function `where`, or that it accepts."""
        if callable(where):
            return self._group(lambda sample: bool(where(sample)), kind)[True]
        return self._group(lambda sample: where is None or where in sample.stack, kind)[True]

    def share(self, where, kind=None):
        """`total`, as a fraction of the whole."""
        whole = self.total(kind=kind)
        assert whole, f"the profile is empty: {self.comments}"
        return self.total(where, kind) / whole

    def by_leaf(self, kind=None):
        """A Counter of self weights, by function."""
        return self._group(lambda sample: sample.stack[0], kind)

    def by_label(self, label, kind=None):
        """A Counter of weights, by the value of a label (None where a sample lacks it)."""
        return self._group(lambda sample: sample.labels.get(label), kind)

    def check(self):
        """Asserts what the strictest consumers ask of a file, and returns the profile."""
        assert self.strings[0] == ""
        for table, ids in self.ids.items():
            assert ids == list(range(1, len(ids) + 1)), f"{table} ids do not run from 1"
        for sample in self.samples:
            assert sample.locations, "a sample has no location"
            assert len(sample.values) == len(self.sample_types)
        return self


def parse(data):
    """Reads the bytes of a pprof file, gzipped or not."""
    return Profile(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)


def sample_fields(data):
    """The numbers of the fields that the samples of a gzipped pprof file use."""
    return {number for sample in _Message(gzip.decompress(data)).messages(2)
            for number in sample.fields}
