"""Has difflib compare two of the standard library's files, over and over."""

import difflib
import inspect
import textwrap

before = inspect.getsource(textwrap).splitlines()[:120]
after = [line.replace("e", "E", 1) if number % 3 else line for number, line in enumerate(before)]
print("ready", flush=True)
while True:
    list(difflib.ndiff(before, after))
