"""Enters and leaves the interpreter's loop and its frames as often as it can, for so many seconds
of CPU time. A function's name is its caller's and one more letter, so a wrong stack shows."""

import sys
import time


def raa():
    pass


def rab(n):
    return n


def ra(n):
    raa()
    return max((n, n), key=rab)


def rbaa(n):
    return n


def rba():
    yield rbaa(1)
    yield min((1,), key=rbaa)


def rb(n):
    first = second = third = sum(rba())
    return first + second + third + n


def rc(n):
    return n


def r(end):
    while time.process_time() < end:
        for n in range(1000):
            max((n,), key=ra)
            rb(n)
            min((n, n), key=rc)
            max((n,), key=rb)
            ra(n)


r(time.process_time() + float(sys.argv[1]))
