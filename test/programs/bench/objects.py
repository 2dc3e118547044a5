"""Does little but make and drop small objects, and prints the CPU seconds that this took.

usage: objects.py ROUNDS"""

import json
import sys
import time
from typing import Dict, List


def make_orders(count: int) -> List[Dict[str, object]]:
    return [{"id": number, "name": f"order-{number}", "lines": [(number, 1.5 * number)],
             "tags": ["new", str(number % 7)]} for number in range(count)]


def work() -> None:
    orders = make_orders(2000)
    words = json.dumps(orders).split()
    index: Dict[str, List[int]] = {}
    for position, word in enumerate(words):
        index.setdefault(word.strip('",[]{}').upper(), []).append(position)
    assert len(json.loads(json.dumps(orders))) == len(orders) < len(index)


start = time.process_time()
for _ in range(int(sys.argv[1])):
    work()
print(f"{time.process_time() - start:.4f}")
