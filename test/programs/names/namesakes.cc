// Spends the same time in each of four inlined functions that share two names.
#define INLINE __attribute__((always_inline))
#define SPIN(step)                                                                                 \
    for (int i = 0; i < 1000000; i++)                                                              \
    sum = sum + (step)

static volatile long sum;

struct Parser {
    INLINE static void run() {
        SPIN(1);
    }
};

struct Writer {
    INLINE static void run() {
        SPIN(2);
    }
};

__attribute__((noinline)) void serve() {
    Parser::run();
    Writer::run();
    []() INLINE { SPIN(3); }();
    []() INLINE { SPIN(4); }();
}

int main() {
    for (;;)
        serve();
}
