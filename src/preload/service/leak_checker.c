#include "preload/service/leak_checker.h"

#include "base/dynsym.h"
#include "preload/runtime/next.h"
#include "preload/runtime/own_threads.h"

static void (*disable)(void), (*enable)(void);
static __typeof__(pthread_create) *next_create, *libc_create;

static void *run_unchecked(void *argument) {
    disable();
    return own_thread_main(argument);
}

/* Ours start past the checker, which keeps a list of the threads that it has seen start. */
static int create_thread(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *),
                         void *argument) {
    if (run != own_thread_main)
        return next_create(id, attributes, run, argument);
    disable();
    int r = libc_create(id, attributes, run_unchecked, argument);
    enable();
    return r;
}

void leak_checker_init(void) {
    const struct link_map *program = dynsym_program();
    const struct link_map *checker = dynsym_definer(program, "__lsan_disable");
    if (!checker)
        return;
    enable = dynsym_address(checker, "__lsan_enable");
    disable = enable ? dynsym_address(checker, "__lsan_disable") : NULL;
    libc_create = dynsym_address(dynsym_libc(), "pthread_create");
    next_create = NEXT(pthread_create);
    if (disable)
        next_functions.pthread_create = create_thread;
}

bool leak_checker_is_present(void) {
    return disable != NULL;
}

void leak_checker_pause(void) {
    if (disable)
        disable();
}

void leak_checker_resume(void) {
    if (disable)
        enable();
}
