"""Computes without end, 30 Python frames deep, each in a function of its own."""

DEPTH = 30


def spin():
    print("ready", flush=True)
    while True:
        sum_ = 0
        for number in range(1000):
            sum_ += number * number


innermost = spin
for level in range(DEPTH - 2):
    names = {"callee": innermost}
    exec(f"def level_{level}():\n    callee()", names)
    innermost = names[f"level_{level}"]
innermost()
