/* Another preload, which starts each thread a tenth of a second later than the one before. Behind
 * the library, it draws out the moment in which a thread exists but has not yet reached us. */
#include <dlfcn.h>

#include "common.h"

struct late {
    void *(*start)(void *);
    void *argument;
    useconds_t delay;
};

static void *start_late(void *memory) {
    const struct late *late = memory;
    usleep(late->delay);
    return late->start(late->argument);
}

int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*start)(void *),
                   void *argument) {
    static struct late threads[64];
    static _Atomic unsigned count;
    __typeof__(pthread_create) *next = dlsym(RTLD_NEXT, "pthread_create");
    unsigned index = gettid() == getpid() ? count++ : COUNT(threads);
    if (index >= COUNT(threads))
        return next(id, attributes, start, argument);
    threads[index] = (struct late){start, argument, index * 100000};
    return next(id, attributes, start_late, &threads[index]);
}
