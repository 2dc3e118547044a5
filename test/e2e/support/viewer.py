"""A profile whose every figure is known, and reading the viewer's graph."""

S = 10**9
MEMCPY = ("memcpy", "libc.so.6", 9)
SHOP = [
    (["main", ("parse", "app", 10), "scan"], 4 * S, {"thread": "reader", "route": "/cart"}),
    (["main", ("parse", "app", 20), MEMCPY], 2 * S, {"thread": "reader"}),
    (["main", "render", MEMCPY], 3 * S, {"thread": "writer", "route": "/cart"}),
    ("main walk walk walk", 1 * S, {"thread": "writer"}),
]
EARLIER_SHOP = [("main parse scan", 1 * S), (["main", "render", MEMCPY], 8 * S), ("main gone", S)]


def row(browser, depth):
    """The names in a row of the graph, from the left."""
    names = [browser.hover_box(depth, across / 20 + 0.02) for across in range(20)]
    return list(dict.fromkeys(filter(None, names)))


def is_red(color):
    return color[0] > color[2] + 40


def is_blue(color):
    return color[2] > color[0] + 40
