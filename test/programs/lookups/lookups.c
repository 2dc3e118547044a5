/* Finds libc's functions in every way but the usual one. Usage: lookups BEHAVIOUR [ARGUMENT]... */
#include "../common.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#ifdef __x86_64__
#define FIRST_VERSION "GLIBC_2.2.5"
#else
#define FIRST_VERSION "GLIBC_2.17"
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t), *__libc_valloc(size_t), *__libc_pvalloc(size_t);
void __libc_free(void *), cfree(void *);
int __sigaction(int, const struct sigaction *, struct sigaction *);
pid_t __fork(void);
/* NOLINTEND(bugprone-reserved-identifier) */
__asm__(".symver cfree, cfree@" FIRST_VERSION);

static char **arguments;

static void *library(const char *file, int flags) {
    void *handle = dlopen(file, RTLD_NOW | flags);
    CHECK(handle);
    return handle;
}

/* By the way that the first argument names. */
static void *find(const char *name) {
    const char *way = arguments[0];
    void *function = NULL;
    if (strcmp(way, "handle") == 0)
        function = dlsym(library("libc.so.6", 0), name);
    else if (strcmp(way, "other-handle") == 0)
        function = dlsym(library("libm.so.6", 0), name);
    else if (strcmp(way, "next") == 0)
        function = dlsym(RTLD_NEXT, name);
    else if (strcmp(way, "version") == 0)
        function = dlvsym(RTLD_DEFAULT, name, FIRST_VERSION);
    else if (strcmp(way, "next-of-library") == 0)
        function = ((void *(*)(const char *))dlsym(RTLD_DEFAULT, "find_next"))(name);
    else if (strcmp(way, "deepbind") == 0)
        function = ((void *(*)(const char *))dlsym(library(getenv("PLUGIN"), RTLD_DEEPBIND),
                                                   "find_default"))(name);
    CHECK(function);
    return function;
}

static void trade_blocks(void *(*allocate)(size_t), void *(*resize)(void *, size_t),
                         void (*release)(void *)) {
    for (size_t size = 8; size <= 32 << 20; size *= 4) {
        release(escape(malloc(size)));
        free(allocate(size));
        char *block = resize(escape(strdup("text")), size);
        CHECK(block && (block = realloc(block, 2 * size)) && strcmp(block, "text") == 0);
        release(block);
    }
}

static void blocks(void) {
    trade_blocks(find("malloc"), find("realloc"), find("free"));
    trade_blocks(find("__libc_malloc"), find("__libc_realloc"), find("__libc_free"));
    ((void (*)(void *))find("free"))(reallocarray(NULL, 10, 10));
    CHECK(((size_t(*)(void *))find("malloc_usable_size"))(escape(malloc(100))) - 100 < 100);
}

static void linked_aliases(void) {
    trade_blocks(__libc_malloc, __libc_realloc, __libc_free);
    free(__libc_calloc(10, 10));
    free(__libc_memalign(256, 10));
    free(__libc_valloc(10));
    free(__libc_pvalloc(10));
    cfree(escape(malloc(10)));

    struct sigaction old;
    CHECK(__sigaction(SIGPROF, &(struct sigaction){.sa_handler = SIG_DFL}, &old) == 0);
    CHECK(old.sa_handler == SIG_DFL && ssignal(SIGPROF, SIG_DFL) == SIG_DFL);
    BURN(0.1);
    int status;
    if (__fork() == 0)
        _exit(7);
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 7);
}

/* No look-up of ours comes first: the loader alone binds the library's free(). */
static void deepbind_by_dlmopen(void) {
    void *plugin = dlmopen(LM_ID_BASE, getenv("PLUGIN"), RTLD_NOW | RTLD_DEEPBIND);
    CHECK(plugin);
    ((void (*)(void *))dlsym(plugin, "release_block"))(strdup("text"));
}

/* The other namespace has a libc of its own. */
static void blocks_of_another_namespace(void) {
    void *libc = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
    CHECK(libc);
    void *(*allocate)(size_t) = dlsym(libc, "malloc");
    /* glibc bears this for the few that fit in a thread's cache, and for those with own mappings.
     */
    const size_t sizes[] = {24, 200, 1000, 1 << 20, 4 << 20};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t size = sizes[i];
        char *block = memset(allocate(size), 'x', size);
        CHECK(malloc_usable_size(block) - size < 70000);
        if (size >= 1 << 20)
            CHECK((block = realloc(block, 2 * size)) && block[0] == 'x' && block[size - 1] == 'x');
        free(block);
    }
    trade_blocks(malloc, realloc, free);
}

/* Inline, since the library rewrites libc's symbols before a filter that it sees coming. */
static long install_unseen(const struct sock_fprog *filter) {
#ifdef __x86_64__
    long result = SYS_seccomp;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)SECCOMP_SET_MODE_FILTER), "S"(0L), "d"(filter)
                     : "rcx", "r11", "memory");
#else
    register long result __asm__("x0") = SECCOMP_SET_MODE_FILTER, flags __asm__("x1") = 0;
    register long address __asm__("x2") = (long)filter, number __asm__("x8") = SYS_seccomp;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(flags), "r"(address), "r"(number) : "memory");
#endif
    return result;
}

/* As a security module might, for the start of libc, where its symbols are. */
static void refuse_mprotect(void) {
    Dl_info libc;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
        BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, (uint32_t)(uintptr_t)libc.dli_fbase),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 128 << 10, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {COUNT(rules), rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && install_unseen(&filter) == 0);
}

static void blocks_without_mprotect(void) {
    refuse_mprotect();
    blocks();
}

static void reset_signals(void) {
    sighandler_t (*set)(int, sighandler_t) = find("signal");
    CHECK(set(SIGPROF, SIG_DFL) == SIG_DFL);
    BURN(0.1);
}

/* The kernel refuses this to a process with several threads. */
static void enter_namespace(void) {
    printf("%d\n", ((int (*)(int))find("unshare"))(CLONE_NEWUSER));
}

static void print_files(void) {
    for (char **name = arguments + 1; *name; name++) {
        Dl_info info;
        CHECK(dladdr(find(*name), &info));
        printf("%s %s\n", *name, basename(info.dli_fname));
    }
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {{"blocks", blocks},
                                             {"linked-aliases", linked_aliases},
                                             {"dlmopen", deepbind_by_dlmopen},
                                             {"other-namespace", blocks_of_another_namespace},
                                             {"no-mprotect", blocks_without_mprotect},
                                             {"reset-signals", reset_signals},
                                             {"enter-namespace", enter_namespace},
                                             {"print-files", print_files}};
    CHECK(argc > 1);
    arguments = argv + 2;
    run_behaviour(table, COUNT(table), argv[1]);
    puts("done");
}
