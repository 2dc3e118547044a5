"""The Python interpreters that tests run, and what they ask of Python frames."""

from pathlib import Path

import pytest

from . import conda_forge
from .programs import SOURCES

DEBIAN = Path("/usr/bin/python3")
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]
MAPPING = "[python]"

_CONDA_MARKS = [pytest.mark.conda, pytest.mark.timeout(conda_forge.TIMEOUT)]

# Runs a test once for each interpreter, whose name it gets as `version`.
each_version = pytest.mark.parametrize(
    "version", ["debian", *(pytest.param(version, marks=_CONDA_MARKS) for version in VERSIONS)])


def interpreter(version):
    if version == "debian":
        return DEBIAN
    return conda_forge.public(f"python={version}") / "bin/python3"


def line_of(source, comment):
    """The number of the line of a test program that ends in the comment."""
    lines = (SOURCES / source).read_text().splitlines()
    [number] = [n for n, line in enumerate(lines, 1) if line.endswith(f"  # {comment}")]
    return number


def is_python(location):
    return location.mapping is not None and location.mapping.file == MAPPING


def python_lines(sample):
    """The sample's Python frames, leaf first, each as a pprof.Line."""
    return [location.lines[0] for location in sample.locations if is_python(location)]
