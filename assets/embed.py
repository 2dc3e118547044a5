#!/usr/bin/env python3
"""Writes the C table of the assets, and the policies that allow their inline scripts and styles.

usage: embed.py OUTPUT.c DEPFILE

A script is joined with the modules that it imports, and a style sheet with its imports, so that a
page can hold either in one element.
"""

import base64
import hashlib
import json
import re
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
MARKERS_HEADER = FOLDER.parent / "src/base/markers.h"
MARKERS_MODULE = FOLDER / "viewer/markers.js"  # no file: markers_module() makes it

# The name, and the source. /static/ serves the first group; the others are only parts of pages.
PUBLIC = {
    "control.css": "control/control.css",
    "control.js": "control/main.js",
    "icon.svg": "common/icon.svg",
}
PARTS = {
    "control.html": "control/control.html",
    "go_index.html": "control/go_index.html",
    "gone.html": "control/gone.html",
    "options.html": "control/options.html",
    "sampling.html": "control/sampling.html",
    "viewer.html": "viewer/viewer.html",
    "viewer.css": "viewer/viewer.css",
    "viewer.js": "viewer/main.js",
    "postmortem.html": "postmortem/postmortem.html",
    "postmortem.css": "postmortem/postmortem.css",
    "chart.html": "postmortem/chart.html",
    "section.html": "postmortem/section.html",
    "graph.svg": "svg/graph.svg",
    "graph.css": "svg/graph.css",
    "graph.js": "svg/main.js",
}
CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}

SCRIPT_IMPORT = re.compile(r"^import \{[^}]*\} from '([^']+)';\n", re.M)
SCRIPT_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.M)
STYLE_IMPORT = re.compile(r"^@import '([^']+)';\n", re.M)
ENDS_ELEMENT = re.compile(r"</script|</style|<!--|\]\]>", re.I)


def markers_module() -> str:
    """The header's list of marker frames, as the module that viewer/markers.d.ts declares."""
    header = MARKERS_HEADER.read_text(encoding="utf-8").replace("\\\n", "")
    names = dict(re.findall(r'#define (FRAME_\w+) "(.*)"', header))
    rows = re.findall(r'X\(\w+,\s+(FRAME_\w+),\s+"([^"]*)"\)', header)
    if len(rows) != len(names):
        sys.exit(f"{MARKERS_HEADER}: each FRAME_ name needs one row in MARKERS")
    entries = [[names[macro], meaning] for macro, meaning in rows]
    return f"export const MARKERS = new Map({json.dumps(entries)});\n"


def join_modules(path: Path, joined: set[Path]) -> str:
    """The module after those that it needs. Each has its own scope, and exports share one."""
    if path in joined:
        return ""
    joined.add(path)
    source = markers_module() if path == MARKERS_MODULE else path.read_text(encoding="utf-8")
    needed = [(path.parent / name).resolve() for name in SCRIPT_IMPORT.findall(source)]
    names = ", ".join(name for _, name in SCRIPT_EXPORT.findall(source))
    body = SCRIPT_EXPORT.sub(r"\1", SCRIPT_IMPORT.sub("", source))
    before = "".join(join_modules(module, joined) for module in needed)
    return f"{before}const {{{names}}} = (() => {{\n{body}return {{{names}}};\n}})();\n"


def build(path: Path) -> bytes:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".js":
        text = f"'use strict';\n{{\n{join_modules(path, set())}}}\n"
    elif path.suffix == ".css":
        text = STYLE_IMPORT.sub(lambda found: build(path.parent / found[1]).decode(), text)
    if path.suffix in (".js", ".css") and (found := ENDS_ELEMENT.search(text)):
        sys.exit(f"{path}: '{found[0]}' would end the element that holds it")
    return text.encode()


def hashed(content: bytes) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(content).digest()).decode()}'"


def policy(script: bytes, styles: list[bytes], *others: str) -> str:
    style_sources = " ".join(hashed(style) for style in styles)
    allowed = [f"script-src {hashed(script)}", f"style-src {style_sources}", *others]
    return "; ".join(["default-src 'none'", *allowed, "base-uri 'none'"])


def control_policy(viewer_script: bytes, viewer_style: bytes) -> str:
    """The control page holds the viewer in a frame, which inherits the page's policy."""
    return (
        f"default-src 'none'; script-src 'self' {hashed(viewer_script)}; "
        f"style-src 'self' {hashed(viewer_style)}; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )


def c_string(content: bytes) -> str:
    def escape(byte: int) -> str:
        return chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"

    return "\n".join(f'"{"".join(map(escape, line))}"' for line in content.splitlines(True))


def main(output: str, depfile: str) -> None:
    contents = {name: build(FOLDER / source) for name, source in (PUBLIC | PARTS).items()}
    rows = "".join(
        f'{{"{name}", "{CONTENT_TYPES[Path(name).suffix]}", {int(name in PUBLIC)},\n'
        f"{c_string(content)}}},\n"
        for name, content in contents.items()
    )
    html = policy(
        contents["viewer.js"], [contents["viewer.css"]], "connect-src 'self'", "img-src data:"
    )
    postmortem = policy(
        contents["viewer.js"], [contents["viewer.css"], contents["postmortem.css"]], "img-src data:"
    )
    svg = policy(contents["graph.js"], [contents["graph.css"]], "img-src 'self'")
    control = control_policy(contents["viewer.js"], contents["viewer.css"])
    Path(output).write_text(
        f'#include "lib/format/assets.h"\n\n'
        f"const struct asset asset_table[] = {{\n{rows}{{0}},\n}};\n"
        f'const char html_policy[] = "{html}";\n'
        f'const char postmortem_policy[] = "{postmortem}";\n'
        f'const char control_policy[] = "{control}";\n'
        f'const char svg_policy[] = "{svg}";\n'
    )
    assets = [path for path in sorted(FOLDER.glob("*/*.*")) if path.suffix in CONTENT_TYPES]
    sources = [str(path).replace(" ", "\\ ") for path in [*assets, MARKERS_HEADER]]
    Path(depfile).write_text(f"{output}: {' '.join(sources)}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
