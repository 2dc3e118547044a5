/* Code whose names are known. Without arguments it prints, for each marked call, its address in the
 * file and a tag; a comment on the call's line has the same tag. With one it spins for ever in
 * the first of those calls. */
#include <link.h>

#include "common.h"

#define INLINE inline __attribute__((always_inline))

static volatile bool spinning;

static int first_bias(dl_phdr_info *object, size_t, void *bias) {
    *static_cast<uintptr_t *>(bias) = object->dlpi_addr;
    return 1;
}

extern "C" FRAME void mark(const char *tag) {
    while (spinning)
        SPIN(1000000);
    uintptr_t bias;
    dl_iterate_phdr(first_bias, &bias);
    printf("%lx %s\n", reinterpret_cast<uintptr_t>(__builtin_return_address(0)) - 1 - bias, tag);
}

namespace geo {

template <typename T> struct Box {
    INLINE void grow() {
        mark("method"); // method
    }
    FRAME void draw(int) {
        grow(); // method's caller
        escape(this);
    }
};

namespace {
struct Secret {
    INLINE void keep() {
        mark("private"); // private
    }
};
} // namespace

static FRAME void walk(int steps) {
    auto step = [](int) __attribute__((always_inline)) {
        Secret().keep(); // private's caller
    };
    auto far = [](int) __attribute__((noinline)) {
        mark("lambda"); // lambda
        escape(nullptr);
    };
    step(steps); // step's caller
    far(steps);
    escape(&steps);
}

} // namespace geo

static __attribute__((cold, noinline)) void complain() {
    escape(nullptr);
}

extern "C" FRAME int with_cold_part(int unusual) {
    if (unusual) {
        complain();
        mark("cold"); // cold
        complain();
    }
    return unusual * 3;
}

/* Nothing calls it. Once the linker drops it, its lines start at 0 and overlap the real code's. */
#define TIMES_8(x) x x x x x x x x
extern "C" FRAME void discarded(volatile int *counter) {
    TIMES_8(TIMES_8(TIMES_8(__asm__ volatile(".skip 64, 0"); ++*counter;)))
}

extern "C" FRAME void __internal_work(void) {
    mark("alias"); // alias
}
extern "C" void work(void) __attribute__((weak, used, alias("__internal_work")));

int main(int argc, char **) {
    spinning = argc > 1;
    geo::Box<double>().draw(argc);
    geo::walk(argc);
    with_cold_part(argc);
    work();
    return escape(nullptr) != nullptr;
}
