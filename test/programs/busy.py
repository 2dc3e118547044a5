"""Leaks 128 MiB, prints "ready", and keeps the interpreter and some of its C modules busy."""

import json
import re
import zlib


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


leaked = [bytearray(1 << 20) for _ in range(128)]
print("ready", flush=True)
while True:
    text = json.dumps({str(n): [fibonacci(n % 12)] * 8 for n in range(300)})
    zlib.compress(re.sub(r"\d+", lambda match: match[0][::-1], text).encode())
    sorted(json.loads(text).items(), key=lambda item: item[1])
