// Leaks 128 MiB through each form of `new`, prints "ready", and waits.
#include "common.h"

#include <new>

namespace leak {

struct Block {
    char bytes[1 << 20];
};

struct alignas(256) AlignedBlock : Block {};

FRAME void *plain() {
    return new Block;
}

FRAME void *array() {
    return new char[sizeof(Block)];
}

FRAME void *aligned() {
    return new AlignedBlock;
}

FRAME void *nothrow() {
    return new (std::nothrow) Block;
}

} // namespace leak

int main() {
    for (int i = 0; i < 128; i++) {
        escape(leak::plain());
        escape(leak::array());
        escape(leak::aligned());
        escape(leak::nothrow());
    }
    puts("ready");
    fflush(stdout);
    pause();
}
