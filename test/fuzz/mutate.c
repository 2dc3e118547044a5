/* In place of libFuzzer, for a quick test that is the same every time: gives a target each file of
 * a folder of seeds, and mutations of it. */
#include <glob.h>

#include "base/file.h"
#include "fuzz.h"

#define ROUNDS 5000
#define CHANGES_MAX 4

static void change(uint8_t *data, size_t *size, unsigned *seed) {
    static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xff};
    size_t at = rand_r(seed) % *size, from = rand_r(seed) % *size;
    switch (rand_r(seed) % 8) {
    case 0:
        *size = at + 1;
        break;
    case 1:
        memmove(data + at, data + from, rand_r(seed) % (*size - MAX(at, from)));
        break;
    case 2:
        data[at] = edges[rand_r(seed) % ELEMENTSOF(edges)];
        break;
    case 3:
        data[at] = data[from];
        break;
    default:
        data[at] ^= 1 << rand_r(seed) % 8;
    }
}

static void try_mutation(const struct buffer *original, unsigned seed, size_t changes) {
    size_t size = original->size;
    uint8_t *data = memcpy(malloc(size), original->data, size);
    while (changes-- > 0)
        change(data, &size, &seed);
    /* To the exact size, so that a sanitizer sees a read past the end. */
    _cleanup_(freep) uint8_t *exact = realloc(data, size);
    LLVMFuzzerTestOneInput(exact, size);
}

int main(int argc, char **argv) {
    glob_t seeds;
    REQUIRE(argc == 2 && chdir(argv[1]) == 0 && glob("*", 0, NULL, &seeds) == 0);
    for (size_t i = 0; i < seeds.gl_pathc; i++) {
        _cleanup_(buffer_done) struct buffer original = {0};
        REQUIRE(file_read(seeds.gl_pathv[i], MIB, &original) == 0 && original.size > 0);
        for (unsigned round = 0; round < ROUNDS; round++)
            try_mutation(&original, round, round == 0 ? 0 : 1 + round % CHANGES_MAX);
    }
    globfree(&seeds);
    return 0;
}
