// Programs that unwind their own stacks.
#include "awkward.h"

#include <atomic>
#include <new>
#include <stdexcept>
#include <string>

namespace {

std::atomic<int> alive;

struct Counted {
    std::string ballast = std::string(1 << 16, 'x');
    Counted() {
        alive++;
    }
    ~Counted() {
        alive--;
    }
};

// Calls `leave` under some frames that each have a destructor to run.
FRAME void nest(int depth, void (*leave)()) {
    Counted counted;
    if (depth > 0)
        nest(depth - 1, leave);
    else
        leave();
}

void *throw_and_catch(void *) {
    FOR_SECONDS(0.8) {
        try {
            nest(8, [] { throw std::runtime_error("thrown"); });
            CHECK(false);
        } catch (const std::runtime_error &) {
        }
    }
    return nullptr;
}

void throwing() {
    on_threads(4, throw_and_catch);
    try {
        escape(::operator new((size_t)escape((void *)(SIZE_MAX / 2))));
    } catch (const std::bad_alloc &) {
        puts("bad_alloc");
    }
    printf("alive: %d\n", alive.load());
}

void *work_until_cancelled(void *) {
    nest(8, [] {
        for (;;) {
            work();
            pthread_testcancel();
        }
    });
    return nullptr;
}

void *exit_from_within(void *) {
    nest(8, [] { pthread_exit(&alive); });
    return nullptr;
}

void cancelling() {
    FOR_SECONDS(0.8) {
        pthread_t victim = start_thread(work_until_cancelled, nullptr);
        CHECK(join_thread(start_thread(exit_from_within, nullptr)) == &alive);
        CHECK(pthread_cancel(victim) == 0);
        CHECK(join_thread(victim) == PTHREAD_CANCELED);
    }
    printf("alive: %d\n", alive.load());
}

} // namespace

AWKWARD_MAIN({"throw", throwing}, {"cancel", cancelling})
