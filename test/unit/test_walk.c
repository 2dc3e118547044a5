/* The walk and its cache. */
#include "parallel.h"

#include <dlfcn.h>
#include <execinfo.h>

#include "base/hash.h"
#include "base/sys.h"
#include "preload/unwind/cache.h"
#include "preload/unwind/walk.h"

#define BASE ((uintptr_t)0x100000)
#define PAGE ((size_t)4096)

static union rule rule_for(uintptr_t address) {
    return (union rule){.word = hash_mix(0, address)};
}

static bool is_cached(uintptr_t address) {
    union rule rule;
    return rule_cache_get(address, &rule) != 0 && rule.word == rule_for(address).word;
}

/* The next address that shares BASE's set. */
static uintptr_t next_rival(uintptr_t address) {
    while (rule_cache_set(++address) != rule_cache_set(BASE))
        continue;
    return address;
}

TEST(the_cache_keeps_the_tag_and_forgets_by_range) {
    union rule rule;
    uint64_t tagged = BASE | UINT64_C(7) << ADDRESS_BITS;
    rule_cache_put(tagged, rule_for(BASE));
    rule_cache_put(BASE + 1, rule_for(BASE + 1));
    assert_int_equal(rule_cache_get(BASE, &rule), tagged);
    rule_cache_forget(BASE, BASE + 1);
    assert_false(is_cached(BASE));
    assert_true(is_cached(BASE + 1));
}

TEST(a_full_set_drops_its_oldest_entry) {
    uintptr_t rival = BASE;
    rule_cache_put(BASE, rule_for(BASE));
    for (int i = 1; i <= RULE_CACHE_WAYS; i++) {
        rival = next_rival(rival);
        rule_cache_put(rival, rule_for(rival));
        assert_true(is_cached(rival) && is_cached(BASE) == (i < RULE_CACHE_WAYS));
    }
}

TEST(a_leafs_rule_holds_for_its_span_alone_and_until_it_is_forgotten) {
    union rule rule;
    leaf_cache_put(BASE + 20, rule_for(BASE), (struct cfi_span){BASE + 10, BASE + 30});
    for (uintptr_t address = BASE; address < BASE + 40; address++) {
        bool is_within = address >= BASE + 10 && address < BASE + 30;
        assert_int_equal(leaf_cache_get(address, &rule), is_within ? address : 0);
        assert_true(!is_within || rule.word == rule_for(BASE).word);
    }
    rule_cache_forget(BASE, BASE + 4096);
    assert_int_equal(leaf_cache_get(BASE + 20, &rule), 0);
}

static void *fight_over_a_set(void *number) {
    uintptr_t rivals[8] = {BASE};
    for (size_t i = 1; i < ELEMENTSOF(rivals); i++)
        rivals[i] = next_rival(rivals[i - 1]);
    unsigned seed = (uintptr_t)number;
    for (int i = 0; i < 300000; i++) {
        union rule rule;
        uintptr_t address = rivals[rand_r(&seed) % ELEMENTSOF(rivals)];
        if (rule_cache_get(address, &rule) == 0)
            rule_cache_put(address, rule_for(address));
        else if (rule.word != rule_for(address).word)
            return "an address got another's rule";
    }
    return NULL;
}

TEST(racing_writers_never_give_a_wrong_rule) {
    run_threads(fight_over_a_set);
}

static __attribute__((noinline)) enum walk_end walk_here(uint64_t *frames, size_t capacity,
                                                         size_t *count) {
    struct walk walk;
    walk_init(&walk, registers_here(), 0, 0, frames, capacity);
    enum walk_end end = walk_stack(&walk);
    *count = walk.count;
    return end;
}

TEST(the_walk_agrees_with_backtrace_and_is_cut_only_when_full) {
    void *expected[64];
    uint64_t frames[ELEMENTSOF(expected)];
    size_t count, expected_count = backtrace(expected, ELEMENTSOF(expected));
    /* The second time from the cache. */
    for (int round = 0; round < 2; round++) {
        assert_int_equal(walk_here(frames, ELEMENTSOF(frames), &count), WALK_COMPLETE);
        assert_true(count > 5);
        for (size_t i = 1; i <= count - 2; i++)
            assert_int_equal(frames[count - i] + 1, (uintptr_t)expected[expected_count - i]);
    }
    size_t depth = count;
    assert_int_equal(walk_here(frames, depth, &count), WALK_COMPLETE);
    assert_int_equal(walk_here(frames, depth - 1, &count), WALK_CUT);
    assert_int_equal(count, depth - 1);
}

/* A page between two that cannot be read. */
static uintptr_t *fenced_page(void) {
    size_t size = MAX(PAGE, (size_t)getpagesize());
    char *pages = mmap(NULL, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(pages + size, size, PROT_READ | PROT_WRITE), 0);
    return (uintptr_t *)(pages + 2 * size - PAGE);
}

/* An address in libc, one in or near the stack, or any number. */
static uintptr_t plausible_word(const struct dl_find_object *libc, uintptr_t stack,
                                unsigned *seed) {
    uintptr_t start = (uintptr_t)libc->dlfo_map_start, random = rand_r(seed);
    switch (rand_r(seed) % 8) {
    case 0:
        return hash_mix(0, random);
    case 1:
    case 2:
        return stack - 64 + (random % (PAGE + 128) & -(uintptr_t)4);
    default:
        return start + random % ((uintptr_t)libc->dlfo_map_end - start);
    }
}

TEST(a_stack_of_rubbish_is_walked_without_a_fault) {
    struct dl_find_object libc;
    assert_int_equal(_dl_find_object(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc), 0);
    uintptr_t *stack = fenced_page(), low = (uintptr_t)stack;
    size_t deepest = 0;
    errno = EDOM;
    for (unsigned round = 0; round < 4000; round++) {
        unsigned seed = round;
        for (size_t i = 0; i < PAGE / sizeof *stack; i++)
            stack[i] = plausible_word(&libc, low, &seed);
        struct registers registers = {stack[0], low + round * 8 % PAGE, stack[1], stack[2]};
        uint64_t frames[16];
        struct walk walk;
        walk_init(&walk, registers, low, round % 3 ? low + PAGE : 0, frames, ELEMENTSOF(frames));
        walk.copy = round % 3 == 2 ? (const uint8_t *)stack : NULL;
        walk_stack(&walk);
        deepest = MAX(deepest, walk.count);
    }
    assert_in_range(deepest, 5, 16);
    assert_int_equal(errno, EDOM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cache_keeps_the_tag_and_forgets_by_range),
        cmocka_unit_test(a_full_set_drops_its_oldest_entry),
        cmocka_unit_test(a_leafs_rule_holds_for_its_span_alone_and_until_it_is_forgotten),
        cmocka_unit_test(racing_writers_never_give_a_wrong_rule),
        cmocka_unit_test(the_walk_agrees_with_backtrace_and_is_cut_only_when_full),
        cmocka_unit_test(a_stack_of_rubbish_is_walked_without_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
