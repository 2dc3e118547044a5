"""Times `profhttp convert` beside `go tool pprof -proto`, and again on ten times the input.

usage: convert.py PROFHTTP

Both read a gzipped pprof file of 100,000 distinct stacks and write one. The runs alternate, and the
figure is the CPU time of each, as a median with its range. Exits with 1 if a target is missed.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from support.made_up import made_up_pprof  # noqa: E402

STACKS = 100_000
FUNCTIONS = 10_000
ROUNDS = 5
GROWTH_TARGET = 12  # for ten times the input


def write_profile(path: Path, count: int) -> None:
    """Stacks of 20 to 40 frames, each branching off an earlier one, as in a real call tree."""
    generator = random.Random(1)
    names = [f"module_{i % 97}::function_{i}" for i in range(FUNCTIONS)]
    stacks = [("main",)]
    seen = set(stacks)
    while len(stacks) < count:
        depth = generator.randint(20, 40)
        shared = generator.choice(stacks)[:depth - generator.randint(1, 5)]
        stack = (*shared, *generator.choices(names, k=depth - len(shared)))
        if stack not in seen:
            seen.add(stack)
            stacks.append(stack)
    path.write_bytes(made_up_pprof((stack, generator.randint(1, 10**9)) for stack in stacks))


def cpu_seconds(argv: list[str]) -> float:
    before = os.times()
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    after = os.times()
    return (after.children_user + after.children_system -
            before.children_user - before.children_system)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder) / "small.pb.gz", Path(folder) / "large.pb.gz"
        write_profile(small, STACKS)
        write_profile(large, 10 * STACKS)
        convert = [sys.argv[1], "convert", "--large"]
        commands = {
            "profhttp convert": [*convert, str(small)],
            "go tool pprof -proto": ["go", "tool", "pprof", "-proto", str(small)],
            "profhttp convert, ten times the stacks": [*convert, str(large)],
        }
        rounds = [[cpu_seconds(argv) for argv in commands.values()] for _ in range(ROUNDS)]

    columns = list(zip(*rounds))
    for name, times in zip(commands, columns):
        print(f"{name:40} {statistics.median(times):6.2f} s ({min(times):.2f} to {max(times):.2f})")
    ours, peer, tenfold = map(statistics.median, columns)
    print(f"{peer / ours:.1f} times as fast as Go (target: over 1); ten times the input costs "
          f"{tenfold / ours:.1f} times as much (target: at most {GROWTH_TARGET})")
    return int(ours >= peer or tenfold / ours > GROWTH_TARGET)


if __name__ == "__main__":
    sys.exit(main())
