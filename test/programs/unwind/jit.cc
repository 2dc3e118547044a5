/* A JIT compiler in small, as a library: it generates a function without a frame pointer, registers
 * its unwind data, and throws through it. x86-64. */
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <sys/mman.h>

extern "C" void __register_frame(void *records);   // NOLINT(bugprone-reserved-identifier)
extern "C" void __deregister_frame(void *records); // NOLINT(bugprone-reserved-identifier)

constexpr size_t PAGE = 4096, COMMON_SIZE = 24;

static uint8_t *map_page(int protection) {
    return static_cast<uint8_t *>(mmap(nullptr, PAGE, protection | PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void generate(uint8_t *code, uint8_t *data, uint8_t frame) {
    /* sub $frame, %rsp; call *%rdi; add $frame, %rsp; xor %eax, %eax; ret */
    const uint8_t body[] = {0x48, 0x83, 0xec,  frame, 0xff, 0xd7, 0x48,
                            0x83, 0xc4, frame, 0x31,  0xc0, 0xc3};
    const uint8_t common[COMMON_SIZE] = {20, 0, 0,    0,  0, 0, 0,    0, 1, 'z',  'R',
                                         0,  1, 0x78, 16, 1, 0, 0x0c, 7, 8, 0x90, 1};
    const uint32_t head[] = {28, COMMON_SIZE + 4};
    const uint64_t range[] = {reinterpret_cast<uint64_t>(code), sizeof body};
    const uint8_t rules[] = {0, 0x44, 0x0e, static_cast<uint8_t>(frame + 8), 0x46, 0x0e, 8};
    memcpy(code, body, sizeof body);
    memcpy(data, common, sizeof common);
    memcpy(data + COMMON_SIZE, head, sizeof head);
    memcpy(data + COMMON_SIZE + sizeof head, range, sizeof range);
    memcpy(data + COMMON_SIZE + sizeof head + sizeof range, rules, sizeof rules);
}

extern "C" void jit_spin() {
    for (clock_t end = clock() + 500; clock() < end;)
        continue;
}

static void spin_and_throw() {
    jit_spin();
    throw 7;
}

/* Each round has another frame at the same address, so a rule that was kept would be wrong. With
 * `single` it registers the function's entry alone, as LLVM's unwinder wants it. With `careless` it
 * also runs the code while its unwind data cannot be read. */
extern "C" int jit_run(int rounds, bool single, bool careless) {
    uint8_t *code = map_page(PROT_EXEC);
    auto function = reinterpret_cast<void (*)(void (*)())>(code);
    int caught = 0;
    for (int i = 0; i < rounds; i++) {
        uint8_t *data = map_page(0), *records = data + (single ? COMMON_SIZE : 0);
        generate(code, data, 8 + 16 * (i % 5));
        __register_frame(records);
        if (careless) {
            mprotect(data, PAGE, PROT_NONE);
            function(jit_spin);
            mprotect(data, PAGE, PROT_READ);
        }
        try {
            function(spin_and_throw);
        } catch (int) {
            caught++;
        }
        __deregister_frame(records);
        munmap(data, PAGE);
    }
    return caught;
}
