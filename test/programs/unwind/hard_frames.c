/* Frames that the simple rules do not cover, on x86-64.
 *
 *   hard_frames CASE             calls case_CASE for ever
 *   hard_frames measure PLUGIN   runs them all, and answers each line of input with the bytes of
 *                                stack that signal handlers have used beyond the kernel's frame
 */
#include <alloca.h>
#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#include "../common.h"

#define ROUNDS 200000
#define PAINT 0xa5

/* Defines NAME(callee), which spins and then calls. */
#define ASSEMBLY(name, enter, leave)                                                               \
    void name(void (*callee)(void));                                                               \
    __asm__(".pushsection .text\n.type " #name ", @function\n" #name ":\n.cfi_startproc\n" enter   \
            "\nmov $200000, %ecx\n1: dec %ecx\njnz 1b\ncall *%rdi\n" leave                         \
            "\nret\n.cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

/* As in OpenSSL: the CFA is *sp + 8. */
ASSEMBLY(by_expression,
         "mov %rsp, %rax\n.cfi_def_cfa_register %rax\nsub $64, %rsp\nand $-64, %rsp\n"
         "mov %rax, (%rsp)\n.cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8",
         "mov (%rsp), %rsp\n.cfi_def_cfa %rsp, 8");
ASSEMBLY(by_rbx,
         "push %rbx\n.cfi_def_cfa_offset 16\n.cfi_offset %rbx, -16\nmov %rsp, %rbx\n"
         ".cfi_def_cfa_register %rbx\nsub $64, %rsp\nand $-64, %rsp",
         "mov %rbx, %rsp\n.cfi_def_cfa_register %rsp\npop %rbx\n.cfi_def_cfa_offset 8\n"
         ".cfi_restore %rbx");

static char signal_stack[256 << 10];
static char *handler_entry;
static void (*volatile signal_work)(void);

/* Its caller's rbx is then only on the stack. */
FRAME static void leaf(void) {
    __asm__ volatile("xor %%ebx, %%ebx" : : : "rbx");
    SPIN(ROUNDS);
}

FRAME static void wide(void) {
    char room[40 << 10];
    escape(room);
    leaf();
}

FRAME static void between(void) {
    by_rbx(leaf);
}

FRAME static void case_expression(void) {
    by_expression(leaf);
}

FRAME static void case_rbx(void) {
    by_rbx(leaf);
}

FRAME static void case_nested(void) {
    by_expression(between);
}

FRAME static void case_far_expression(void) {
    by_expression(wide);
}

FRAME static void case_far_rbx(void) {
    by_rbx(wide);
}

/* Short, so that samples also fall in its prologue and epilogue. */
FRAME static void realigned(size_t size, void (*callee)(void)) {
    _Alignas(64) char aligned[64];
    escape(aligned);
    escape(alloca(size));
    if (callee)
        callee();
}

FRAME static void case_realigned(void) {
    for (int i = 0; i < ROUNDS / 8; i++)
        realigned(32, NULL);
    realigned(32, leaf);
}

FRAME static void on_signal(int number) {
    (void)number;
    signal_work();
}

FRAME static void case_signal(void) {
    signal_work = leaf;
    raise(SIGUSR1);
}

FRAME static void case_signal_rbx(void) {
    signal_work = between;
    raise(SIGUSR1);
}

FRAME static void case_signal_stack(void) {
    signal_work = leaf;
    raise(SIGUSR2);
}

FRAME static void case_signal_stack_rbx(void) {
    signal_work = between;
    raise(SIGUSR2);
}

FRAME static void case_plt(void) {
    unsigned seed = 1;
    for (int i = 0; i < ROUNDS / 50; i++)
        rand_r(&seed);
}

/* Some processors are hardly ever interrupted at a stub's one jump. So the stub is made to jump to
 * itself, for ever. */
FRAME static void case_in_plt(void) {
    char *stub;
    __asm__("lea rand_r@PLT(%%rip), %0" : "=r"(stub));
    /* jmp *distance(%rip) is these two bytes and four of distance, counted from its end. */
    char *jump = memmem(stub, 16, "\xff\x25", 2);
    CHECK(jump);
    int32_t distance;
    memcpy(&distance, jump + 2, sizeof(distance));
    char *target = jump + 6 + distance;
    size_t page = (size_t)getpagesize();
    CHECK(mprotect(target - (uintptr_t)target % page, page, PROT_READ | PROT_WRITE) == 0);
    memcpy(target, &stub, sizeof(stub));
    unsigned seed = 1;
    rand_r(&seed);
}

static void note_entry(int number, siginfo_t *info, void *context) {
    (void)number, (void)info;
    /* The kernel's frame ends with the return address, just below the context. */
    handler_entry = (char *)context - sizeof(void *);
}

static void handle(int number, struct sigaction action) {
    CHECK(sigaction(number, &action, NULL) == 0);
}

FRAME static void measure(const struct behaviour *cases, size_t count, const char *library) {
    handle(SIGUSR2,
           (struct sigaction){.sa_sigaction = note_entry, .sa_flags = SA_SIGINFO | SA_ONSTACK});
    raise(SIGUSR2);
    memset(signal_stack, PAINT, sizeof(signal_stack));
    puts("ready");
    for (char line[16];;) {
        /* Unloading empties the cache of the library's rules, and makes its frames need tags. */
        void *plugin = dlopen(library, RTLD_NOW);
        CHECK(plugin);
        by_rbx(dlsym(plugin, "plugin_work"));
        dlclose(plugin);
        for (size_t i = 0; i < count; i++)
            if (!strstr(cases[i].name, "signal_stack") && cases[i].run != case_in_plt)
                cases[i].run();
        if (poll(&(struct pollfd){.events = POLLIN}, 1, 0) > 0) {
            CHECK(fgets(line, sizeof(line), stdin));
            size_t untouched = 0;
            while (untouched < sizeof(signal_stack) && signal_stack[untouched] == (char)PAINT)
                untouched++;
            printf("%td\n", handler_entry - (signal_stack + untouched));
        }
    }
}

int main(int argc, char **argv) {
    static const struct behaviour cases[] = {
        {"expression", case_expression},
        {"rbx", case_rbx},
        {"nested", case_nested},
        {"far_expression", case_far_expression},
        {"far_rbx", case_far_rbx},
        {"realigned", case_realigned},
        {"signal", case_signal},
        {"signal_rbx", case_signal_rbx},
        {"signal_stack", case_signal_stack},
        {"signal_stack_rbx", case_signal_stack_rbx},
        {"plt", case_plt},
        {"in_plt", case_in_plt},
    };
    CHECK(argc > 1);
    setlinebuf(stdout);
    CHECK(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof(signal_stack)}, 0) == 0);
    handle(SIGUSR1, (struct sigaction){.sa_handler = on_signal});
    handle(SIGUSR2, (struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK});
    if (strcmp(argv[1], "measure") == 0)
        measure(cases, COUNT(cases), argv[2]);
    puts("ready");
    for (;;)
        run_behaviour(cases, COUNT(cases), argv[1]);
}
