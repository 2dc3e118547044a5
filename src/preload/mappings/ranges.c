/* A skip list. Its bottom level alone says which ranges there are; the others only speed it up. */
#include "preload/mappings/ranges.h"

#include "base/hash.h"

#define LEVELS 7
#define HEAD 0 /* as a link, the end of a level */

/* Volatile, so that the stores happen in the order in which they are written. */
static volatile struct node {
    uintptr_t start, end;
    uint64_t ticket;
    uint16_t stack;
    uint16_t next[LEVELS];
} nodes[RANGES_MAX + 1] _bulky_;

static volatile uint16_t last_used, first_free;

/* At each level, the last node that starts below the address. */
static void find(uintptr_t address, uint16_t path[LEVELS]) {
    uint16_t at = HEAD;
    for (size_t level = LEVELS; level-- > 0;) {
        for (uint16_t next; (next = nodes[at].next[level]) != HEAD && nodes[next].start < address;)
            at = next;
        path[level] = at;
    }
}

static uint16_t take_node(void) {
    uint16_t node = first_free;
    if (node != HEAD)
        first_free = nodes[node].next[0];
    else if (last_used < RANGES_MAX)
        node = ++last_used;
    return node;
}

static bool insert(struct owned_range added) {
    uint16_t path[LEVELS], node = take_node();
    if (node == HEAD)
        return false;
    nodes[node].start = added.range.start;
    nodes[node].end = added.range.end;
    nodes[node].ticket = added.ticket;
    nodes[node].stack = added.stack;
    find(added.range.start, path);
    /* Each level has a quarter of the nodes of the one below. */
    uint64_t random = hash_mix(added.ticket, added.range.start) >> 32;
    for (size_t level = 0; level < LEVELS; level++, random /= 4) {
        nodes[node].next[level] = nodes[path[level]].next[level];
        nodes[path[level]].next[level] = node;
        if (random % 4 != 0)
            break;
    }
    return true;
}

static void unlink_node(uint16_t node, const uint16_t path[LEVELS]) {
    for (size_t level = LEVELS; level-- > 0;)
        if (nodes[path[level]].next[level] == node)
            nodes[path[level]].next[level] = nodes[node].next[level];
    nodes[node].next[0] = first_free;
    first_free = node;
}

static void step_over(uint16_t node, uint16_t path[LEVELS]) {
    for (size_t level = 0; level < LEVELS; level++)
        if (nodes[path[level]].next[level] == node)
            path[level] = node;
}

static struct owned_range range_of(uint16_t node) {
    return (struct owned_range){
        {nodes[node].start, nodes[node].end}, nodes[node].ticket, nodes[node].stack};
}

/* For a node that starts before the hole and reaches into it. */
static bool cut_hole(uint16_t node, struct address_range hole) {
    struct owned_range rest = range_of(node);
    rest.range.start = hole.end;
    bool was_split_before_fork = nodes[nodes[node].next[0]].start == hole.end;
    bool fits = rest.range.end <= hole.end || was_split_before_fork || insert(rest);
    nodes[node].end = hole.start;
    return fits;
}

bool ranges_remove(struct address_range range, uint64_t ticket) {
    uint16_t path[LEVELS];
    bool fits = true;
    find(range.start, path);
    if (nodes[path[0]].end > range.start && nodes[path[0]].ticket < ticket)
        fits = cut_hole(path[0], range);
    for (uint16_t node; (node = nodes[path[0]].next[0]) != HEAD && nodes[node].start < range.end;) {
        if (nodes[node].ticket >= ticket)
            step_over(node, path);
        else if (nodes[node].end > range.end)
            nodes[node].start = range.end;
        else
            unlink_node(node, path);
    }
    return fits;
}

bool ranges_add(struct owned_range added) {
    bool rest_fits = ranges_remove(added.range, UINT64_MAX);
    return insert(added) && rest_fits;
}

size_t ranges_copy(uintptr_t after, size_t capacity, struct owned_range *out) {
    uint16_t path[LEVELS];
    find(after, path);
    uint16_t node = nodes[path[0]].end > after ? path[0] : nodes[path[0]].next[0];
    size_t count = 0;
    for (; node != HEAD && count < capacity; node = nodes[node].next[0])
        out[count++] = range_of(node);
    return count;
}
