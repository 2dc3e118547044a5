"""One thread keeps the GIL that another wants. A third works as hard without it."""

import hashlib
import threading
import time


def guilty() -> None:
    while True:
        sum(range(200_000))


def innocent() -> None:
    block = bytes(30_000_000)
    while True:
        hashlib.sha256(block)
        time.sleep(0.1)


def victim() -> None:
    while True:
        time.sleep(0.002)


for function in guilty, innocent:
    threading.Thread(target=function, daemon=True).start()
print("ready", flush=True)
victim()
