"""Compares our reader of line tables, built as a library, with Python's own. Prints the number of
instructions that it compared."""

import argparse
import ctypes
import dis
import sys


class Found(ctypes.Structure):
    _fields_ = [("line", ctypes.c_uint32), ("bytes_used", ctypes.c_uint32)]


find_line = ctypes.CDLL(sys.argv[1]).python_find_line
find_line.restype = Found
find_line.argtypes = [ctypes.c_uint, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint32,
                      ctypes.c_size_t]


def ranges(code):
    if hasattr(code, "co_lines"):
        return code.co_lines()
    starts = list(dis.findlinestarts(code))
    ends = [start for start, _ in starts[1:]] + [len(code.co_code)]
    return [(start, end, line) for (start, line), end in zip(starts, ends)]


def compare(code):
    table = code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
    count = sum(compare(inner) for inner in code.co_consts if hasattr(inner, "co_code"))
    for start, end, line in ranges(code):
        for offset in range(start, end, 2) if line is not None else []:
            found = find_line(sys.version_info[1], table, len(table), code.co_firstlineno, offset)
            assert found.line == line, (code, offset, found.line, line)
            count += 1
    return count


with open(argparse.__file__, encoding="utf-8") as file:
    long_jumps = "for n in m:\n" + "\n" * 70000 + " f(" + "n, " * 300 + "\n" * 300 + "n)\n"
    print(compare(compile(file.read() + long_jumps, "lines", "exec")))
