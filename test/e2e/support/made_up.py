"""Writes pprof files with chosen contents, for tests that need to know every figure."""

import gzip

HOSTILE_NAMES = [
    b"</script><img src=x onerror=alert(1)>",
    b"]]></style><svg onload=alert(2)><!--",
    b"semi;colon and back\\slash",
    b"\"double\" 'single' &amp; {{&viewer.js}}",
    b"bad \xff\xc0 bytes",
    b"__proto__",
]


def _varint(value):
    value &= (1 << 64) - 1
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out + bytes([value]))


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _message(*values):
    return b"".join(_field(number, value) for number, value in enumerate(values, 1))


def _moments(moments):
    """Field 1000 of a sample."""
    numbers, previous = [], 0
    for at, weight in moments:
        numbers += [round(at * 1e6) - previous, weight]
        previous = round(at * 1e6)
    return _field(1000, b"".join(_varint(number << 1 ^ number >> 63) for number in numbers))


def _position(table, entry):
    return table.setdefault(entry, len(table))


def made_up_pprof(samples, types=(("cpu", "nanoseconds"),), comments=(), seconds=0,
                  executable="app", start=0):
    """A sample is (stack, values) or (stack, values, labels) or (stack, values, labels, moments).

    A stack is a list of frames from the root, or a text of them with spaces between. A frame is a
    name, or (name, module, line), or (name, module, line, file). A lone value need not be in a
    list. A moment is (seconds since the start, weight), and the start is in Unix seconds.
    """
    strings, modules, frames = {b"": 0}, {executable: 0}, {}

    def string(text):
        return _position(strings, text if isinstance(text, bytes) else text.encode())

    def label(key, value):
        if isinstance(value, int):
            return _message(string(key), 0, value)
        return _message(string(key), string(value))

    parts = [_field(1, _message(string(name), string(unit))) for name, unit in types]
    for stack, values, *more in samples:
        labels, moments = (*more, None, None)[:2]
        stack = stack.split() if isinstance(stack, str) else stack
        ids = b"".join(_varint(_position(frames, frame) + 1) for frame in reversed(stack))
        values = b"".join(map(_varint, values if isinstance(values, list) else [values]))
        labels = b"".join(_field(3, label(*pair)) for pair in (labels or {}).items())
        moments = _moments(moments) if moments else b""
        parts.append(_field(2, _message(ids, values) + labels + moments))
    for number, frame in enumerate(frames, 1):
        frame = frame if isinstance(frame, tuple) else (frame, executable, 1)
        name, module, line, file = (*frame, "src/code.c")[:4]
        mapping = _position(modules, module) + 1
        parts.append(_field(4, _message(number, mapping, 0, _message(number, line))))
        parts.append(_field(5, _message(number, string(name), 0, string(file))))
    for number, module in enumerate(modules, 1):
        parts.append(_field(3, _message(number, number << 32, number + 1 << 32, 0, string(module))))
    parts += [_field(13, string(comment)) for comment in comments]
    parts += [_field(6, text) for text in strings] + [_field(10, seconds * 10**9)]
    parts += [_field(9, start * 10**9)] if start else []
    return gzip.compress(b"".join(parts), compresslevel=1)
