"""At a line of input, forks while a thread waits for the GIL. At another, the child contends."""

import functools
import os
import threading
import time


def guilty() -> None:
    while True:
        sum(range(200_000))


def victim() -> None:
    while True:
        time.sleep(0.002)


# No bytecode runs from here to the fork, so the other thread is left waiting.
os.register_at_fork(before=functools.partial(sum, range(5_000_000)))
threading.Thread(target=guilty, daemon=True).start()
print("ready", flush=True)
input()
if os.fork() != 0:
    os.wait()
print(os.getpid(), flush=True)
input()
threading.Thread(target=victim, daemon=True).start()
print("contending", flush=True)
guilty()
