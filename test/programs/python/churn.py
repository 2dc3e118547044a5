"""Makes and frees all that a stack refers to, for so many seconds of CPU time, and then shuts down
under threads that are still at work. What it prints is the same in every run.

Function number N is called fN, lies in the file fN.py, starts at line N % 50 + 1, and has a caller
whose name ends in the same number. So a name that has outlived its code shows.
"""

import gc
import itertools
import os
import sys
import threading
import time
import zlib

SOURCE = """def f{0}(work):
    return work()
def call{0}(work):
    return f{0}(work)
"""
NOISE = os.urandom(1 << 14)


def count():
    return sum(n * n for n in range(300))


def compress():
    return len(zlib.compress(NOISE)) > 0


def allocate():
    return len([bytes(3000) for _ in range(40)])


def run_fresh(number, work):
    names = {}
    exec(compile("\n" * (number % 50) + SOURCE.format(number), f"f{number}.py", "exec"), names)
    result = names[f"call{number}"](work)
    names.clear()
    return result


def descend(depth):
    """Goes back and forth over the ends of the blocks that frames lie in."""
    return descend(depth - 1) + 1 if depth else 0


def fail(depth):
    if depth == 0:
        raise KeyError
    yield from fail(depth - 1)


def one_round(number):
    results = [run_fresh(4 * number, count), run_fresh(4 * number + 1, allocate)]
    thread = threading.Thread(target=run_fresh, args=(4 * number + 2, compress))
    thread.start()
    try:
        next(fail(20))
    except KeyError:
        results.append("caught")
    thread.join()
    if number % 16 == 0:
        assert descend(800) == 800
    if number % 64 == 0:
        gc.collect()
    return tuple(results)


def compress_for_ever():
    for number in itertools.count(10**6):
        run_fresh(number, compress)


def main():
    print("ready", flush=True)
    sys.stdin.readline()
    end = time.process_time() + float(sys.argv[1])
    results = {one_round(0)}
    for number in itertools.takewhile(lambda _: time.process_time() < end, itertools.count(1)):
        results.add(one_round(number))
    print(results, flush=True)
    sys.stdin.readline()
    for _ in range(3):
        threading.Thread(target=compress_for_ever, daemon=True).start()
    time.sleep(0.02)


main()
sys.exit(7)
