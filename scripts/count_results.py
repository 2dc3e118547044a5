"""Prints how many test cases of some JUnit files passed, and how many failed."""

import sys
from xml.etree import ElementTree


def main(paths: list[str]) -> None:
    passed = failed = 0
    cases = [case for path in paths for case in ElementTree.parse(path).iter("testcase")]
    for case in cases:
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            failed += 1
        elif "skipped" not in outcomes:
            passed += 1
    print(passed, failed)


if __name__ == "__main__":
    main(sys.argv[1:])
