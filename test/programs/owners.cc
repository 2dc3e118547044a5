/* Allocates in every way that C++ has, and passes the blocks on. Answers each line with one:
 *
 *   keep MIB       each function of `sites` allocates that much in blocks of 1 KiB
 *   release SITE   another thread frees the blocks of that site
 *   fork SITE      a child frees them, allocates as much in in_child(), prints its pid and waits
 *   refuse         asks for too much, in each way */
#include "common.h"

#include <new>
#include <string>
#include <thread>

namespace {

struct Block {
    Block *next;
    char bytes[1024 - sizeof(Block *)];
};

struct alignas(256) AlignedBlock : Block {};

struct Site {
    const char *name;
    void *(*allocate)();
    void (*release)(Block *);
    Block *kept;
};

} // namespace

#define SITE(name, expression)                                                                     \
    extern "C" FRAME void *name() {                                                                \
        return escape(expression);                                                                 \
    }

SITE(by_malloc, malloc(sizeof(Block)))
SITE(by_realloc, realloc(escape(malloc(100)), sizeof(Block)))
SITE(by_new, new Block)
SITE(by_array, new char[sizeof(Block)])
SITE(by_aligned, new AlignedBlock)
SITE(by_nothrow, new (std::nothrow) Block)
SITE(in_child, new Block)

static Site sites[] = {
    {"by_malloc", by_malloc, [](Block *block) { free(block); }, nullptr},
    {"by_realloc", by_realloc, [](Block *block) { free(realloc(block, 5000)); }, nullptr},
    {"by_new", by_new, [](Block *block) { delete block; }, nullptr},
    {"by_array", by_array, [](Block *block) { delete[] reinterpret_cast<char *>(block); }, nullptr},
    {"by_aligned", by_aligned, [](Block *block) { delete static_cast<AlignedBlock *>(block); },
     nullptr},
    {"by_nothrow", by_nothrow, [](Block *block) { operator delete(block, std::nothrow); }, nullptr},
};

static void keep(size_t count) {
    for (Site &site : sites)
        for (size_t i = 0; i < count; i++) {
            Block *block = static_cast<Block *>(site.allocate());
            block->next = site.kept;
            site.kept = block;
        }
}

/* Returns the number of blocks. */
static size_t release(const std::string &name) {
    size_t count = 0;
    for (Site &site : sites)
        for (; site.name == name && site.kept; count++) {
            Block *block = site.kept;
            site.kept = block->next;
            site.release(block);
        }
    return count;
}

static void run_child(const char *name) {
    for (size_t count = release(name); count > 0; count--)
        in_child();
    printf("%d\n", getpid());
    fflush(stdout);
    for (;;)
        pause();
}

static void refuse() {
    volatile size_t too_much = SIZE_MAX / 4;
    void *block = malloc(100);
    CHECK(!escape(malloc(too_much)) && !escape(calloc(too_much, 8)));
    CHECK(!escape(realloc(escape(block), too_much)));
    free(block);
    CHECK(!escape(new (std::nothrow) char[too_much]));
    try {
        escape(new char[too_much]);
        CHECK(false);
    } catch (const std::bad_alloc &) {
    }
}

int main() {
    char line[128], name[32];
    size_t mib;
    while (fgets(line, sizeof(line), stdin)) {
        if (sscanf(line, "keep %zu", &mib) == 1) {
            keep(mib * 1024);
        } else if (sscanf(line, "release %31s", name) == 1) {
            std::thread(release, name).join();
        } else if (sscanf(line, "fork %31s", name) == 1) {
            if (fork() == 0)
                run_child(name);
            continue;
        } else {
            CHECK(strcmp(line, "refuse\n") == 0);
            refuse();
        }
        puts("done");
        fflush(stdout);
    }
}
