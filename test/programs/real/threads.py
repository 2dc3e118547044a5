"""Threads, children and signals. Starts at a line on stdin, and ends when stdin does."""

import hashlib
import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor


def digest(seed):
    return hashlib.sha256(repr([n * seed for n in range(300_000)]).encode()).hexdigest()


input()
with ThreadPoolExecutor(4) as threads:
    print(list(threads.map(digest, range(8))))
with multiprocessing.get_context("fork").Pool(2) as children:
    print(children.map(digest, range(4)))
print(subprocess.run(["sh", "-c", "echo child; exit 4"], stdout=subprocess.PIPE))
print(signal.getsignal(signal.SIGPROF), signal.pthread_sigmask(signal.SIG_BLOCK, []))
print("done", flush=True)
sys.stdin.read()
