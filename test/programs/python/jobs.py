"""For each line of its input, such as "shares", runs that job and prints its result.

Tests find a line of this file by the comment at its end.
"""

import asyncio
import ctypes
import os
import sys
import threading
import time
import zlib

kept = []


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


class Report:
    def sixty(self):
        burn(0.6)  # sixty


def thirty():
    burn(0.2)  # twenty of thirty
    burn(0.1)  # ten of thirty


def zéhn_十():
    burn(0.1)  # ten


def shares():
    Report().sixty()
    thirty()
    zéhn_十()


def compare(left, right):
    burn(0.1)
    return 0


def sort_natively():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), ctypes.c_size_t(2), ctypes.c_size_t(4), callback)


def compress(seconds=0.1):
    """zlib lets go of the GIL."""
    data = os.urandom(1 << 18)
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        zlib.compress(data)  # compress


def produce():
    yield
    burn(0.1)
    yield


def relay():
    yield from produce()


def consume():
    for _ in relay():
        pass


async def inner():
    await asyncio.sleep(0)
    burn(0.1)


async def outer():
    await inner()


def in_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def shapes():
    sort_natively()
    compress()
    consume()
    asyncio.run(outer())
    in_thread(compress).join()


def leak():
    for _ in range(64):
        kept.append(bytes(1 << 20))  # large leak
    for _ in range(16384):
        kept.append(b"x" * (4000 + len(sys.argv)))  # medium leak


def spike():
    block = bytearray(256 << 20)  # spike
    time.sleep(0.5)
    del block


def descend(depth, then):
    return descend(depth - 1, then) if depth else then()


def descend_natively(depth, then):
    """Each level has native frames too."""
    return max([depth - 1], key=lambda left: descend_natively(left, then)) if depth else then()


def deep():
    sys.setrecursionlimit(10000)
    descend(900, lambda: burn(0.1))
    descend(5000, zéhn_十)
    descend_natively(200, compress)


def deep_leak():
    descend(900, lambda: kept.append(bytes(32 << 20)))


def doze():
    time.sleep(600)  # doze


def spin():
    while True:
        pass


def sleeper():
    in_thread(doze)


def spinners():
    in_thread(spin)
    in_thread(spin)


def in_child():
    print(os.getpid(), flush=True)
    spin()


def fork():
    if os.fork() == 0:
        in_child()
    os.wait()


def serve():
    print("ready", flush=True)
    for line in sys.stdin:
        globals()[line.strip()]()
        print("done", flush=True)


if __name__ == "__main__":
    serve()
