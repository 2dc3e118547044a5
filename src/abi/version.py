#!/usr/bin/env python3
"""Writes the header that defines ABI_VERSION: a digest of all that both objects must agree on.

usage: version.py OUTPUT.h DEPFILE

The digest covers host.h and every header of ours that it includes, directly or not.
"""

import hashlib
import re
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^#include "([^"]+)"', re.M)


def read_with_includes(name: str, texts: dict[str, str]) -> None:
    if name not in texts:
        texts[name] = (SOURCES / name).read_text(encoding="utf-8")
        for included in INCLUDE.findall(texts[name]):
            read_with_includes(included, texts)


def main(output: str, depfile: str) -> None:
    texts: dict[str, str] = {}
    read_with_includes("abi/host.h", texts)
    digest = hashlib.sha256("".join(texts.values()).encode()).hexdigest()[:16]
    Path(output).write_text(f'#define ABI_VERSION PROFHTTP_VERSION "/{digest}"\n')
    paths = [str(SOURCES / name).replace(" ", "\\ ") for name in texts]
    Path(depfile).write_text(f"{output}: {' '.join(paths)}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
