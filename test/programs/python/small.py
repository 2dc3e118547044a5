"""Allocates small objects. Each line of its input names a job, and is answered with a number.

A job that keeps objects answers with their size, as Python counts it."""

import os
import sys
import threading
import tracemalloc
import zlib
from typing import Callable, Iterable, List

COUNT = 100_000
kept: List[object] = []


def size_of(objects: Iterable[object]) -> int:
    return sum(-(-sys.getsizeof(thing) // 16) * 16 for thing in objects)


def keep(make: Callable[[int], object]) -> int:
    made = [make(number) for number in range(COUNT)]
    kept.append(made)
    return size_of(made)


def dicts() -> int:
    return keep(lambda number: {"id": None, "name": None})  # dicts


def strings() -> int:
    return keep(lambda number: str(number) * 30)  # strings


def zeroed() -> int:
    """Each has one of jemalloc's sizes, in case it comes from malloc."""
    return keep(lambda number: bytes(256 - 33))  # zeroed


def medium() -> int:
    """Too large for the arenas. Each has one of jemalloc's sizes."""
    return keep(lambda number: b"x" * (640 - 33 - number % 2))  # medium


def shrunk() -> int:
    """Each comes from malloc, and stays there when it is cut down to size."""
    with open("/dev/zero", "rb", buffering=0) as zero:
        packed = zlib.compress(zero.read(256 - 33))
    return keep(lambda number: zlib.decompress(packed, bufsize=1000))  # shrunk


def grow(number: int) -> object:
    array = bytearray(100)
    array += bytes(200)  # grown
    return array


def grown() -> int:
    return keep(grow) - COUNT * size_of([bytearray()])


def release() -> int:
    """On another thread."""
    thread = threading.Thread(target=kept.clear)
    thread.start()
    thread.join()
    return 0


def warm_up() -> int:
    """Calls malloc, as importing does."""
    return len([zlib.compressobj() for _ in range(10)])


def blocks() -> int:
    """How far Python's count of blocks is from where it was, after many have come and gone."""
    before = sys.getallocatedblocks()
    made = [str(number) * 30 for number in range(COUNT)]
    assert all(text == str(number) * 30 for number, text in enumerate(made))
    assert all(bytes(number % 400).count(0) == number % 400 for number in range(COUNT))
    del made
    return abs(sys.getallocatedblocks() - before)


def trace() -> int:
    tracemalloc.start()
    return 0


def untrace() -> int:
    traced = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return traced


def fork() -> int:
    """The child drops what it inherited, keeps strings, and answers with its pid."""
    if os.fork() == 0:
        kept.clear()
        strings()
        print(os.getpid(), flush=True)
        threading.Event().wait()
    return -1


for line in sys.stdin:
    answer = globals()[line.strip()]()
    if answer >= 0:
        print(answer, flush=True)
