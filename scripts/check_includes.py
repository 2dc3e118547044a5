#!/usr/bin/env python3
"""Fails if a file in src includes a header that its folder may not use.

usage: check_includes.py [SRC-FOLDER]
"""

import re
import sys
from pathlib import Path

SHARED = ["base", "settings"]
LIB = ["lib/profile", "lib/format", "lib/symbol", "lib/frames"]

# Each is the folders of one binary, lowest first. A folder may include itself and those before it.
BINARIES = [
    [*SHARED, "abi", "preload/unwind", "preload/interpreter", "preload/python", "preload/history",
     "preload/sampler", "preload/heap", "preload/tree", "preload/runtime", "preload/entry",
     "preload/locks", "preload/mappings", "preload/signals", "preload/evidence",
     "preload/service", "preload/interpose", "preload"],
    [*SHARED, "abi", *LIB, "core/procfs", "core/rewalk", "core/collect", "core/locks",
     "core/sources", "core/render", "core/record", "core/request", "core/rpc", "core/routes",
     "core/server", "core"],
    [*SHARED, "abi", *LIB, "lib/evidence", "cli"],
    ["demo"],
]

INCLUDE = re.compile(r'^\s*#\s*include\s+"([^"]+)"', re.M)


def usable_from(folder: str) -> set[str]:
    """The folders that are at or below this one in every binary that has it."""
    below = [set(order[:order.index(folder) + 1]) for order in BINARIES if folder in order]
    return set.intersection(*below) if below else set()


def complaints(sources: Path) -> list[str]:
    found = []
    for path in sorted(sources.rglob("*.[ch]")):
        name = path.relative_to(sources)
        usable = usable_from(str(name.parent))
        if not usable:
            found.append(f"{name}: its folder is not listed in {Path(__file__).name}")
            continue
        for header in INCLUDE.findall(path.read_text(encoding="utf-8")):
            # A header with no folder is generated from proto/.
            if "/" in header and str(Path(header).parent) not in usable:
                found.append(f"{name}: {name.parent} may not include {header}")
    return found


def main(sources: str = str(Path(__file__).resolve().parent.parent / "src")) -> None:
    if found := complaints(Path(sources)):
        sys.exit("\n".join(found))
    print("Every include goes downwards.")


if __name__ == "__main__":
    main(*sys.argv[1:])
