/* Things done at a bad moment: as a thread ends, around fork, and beside a coroutine's stack. */
#include "awkward.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

extern pthread_t early_thread; /* of early.c */

static void burn_at_the_end(void *unused) {
    (void)unused;
    BURN(0.01);
}

static void *end_slowly(void *key) {
    pthread_setspecific(*(pthread_key_t *)key, key);
    return work_a_while(NULL);
}

static void slow_destructors(void) {
    pthread_key_t key;
    CHECK(pthread_key_create(&key, burn_at_the_end) == 0);
    for (int i = 0; i < 3; i++)
        join_thread(start_thread(end_slowly, &key));
}

static void *echo(void *argument) {
    return argument;
}

static void fork_handlers(void) {
    pid_t child = must_fork();
    if (child == 0) {
        char marks[3];
        pthread_t threads[3];
        join_thread(early_thread);
        for (int i = 0; i < 3; i++)
            threads[i] = start_thread(echo, &marks[i]);
        for (int i = 0; i < 3; i++)
            CHECK(join_thread(threads[i]) == &marks[i]);
        _exit(0);
    }
    printf("%d\n", status_of(child));
}

static int linger(struct dl_phdr_info *info, size_t size, void *pipe_ends) {
    (void)info, (void)size;
    CHECK(write(((int *)pipe_ends)[1], "", 1) == 1);
    usleep(300000);
    return 1;
}

static void *hold_the_loader(void *pipe_ends) {
    dl_iterate_phdr(linger, pipe_ends);
    return NULL;
}

/* The child inherits the loader's lock, held, and does what runners do before exec. */
static void fork_inside_the_loader(void) {
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    pthread_t holder = start_thread(hold_the_loader, ends);
    CHECK(read(ends[0], &byte, 1) == 1);
    pid_t child = must_fork();
    if (child == 0) {
        alarm(20);
        CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    printf("%d\n", status_of(child));
    join_thread(holder);
}

static void *become_nobody_alone(void *unused) {
    CHECK(syscall(SYS_setresuid, 65534, 65534, 65534) == 0);
    return unused;
}

static void one_thread_drops_root(void) {
    join_thread(start_thread(become_nobody_alone, NULL));
    usleep(50000);
    printf("%d\n", setgid(1000));
}

static void raw_exit(void) {
    work_a_while(NULL);
    syscall(SYS_exit, 3);
}

static void use_much_stack(int signal) {
    char frame[300000];
    memset(escape(frame), signal, sizeof frame);
    escape(frame);
}

static void large_handler(void) {
    CHECK(sigaction(SIGUSR1,
                    &(struct sigaction){.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK},
                    NULL) == 0);
    CHECK(raise(SIGUSR1) == 0);
}

#define COROUTINE_SIZE ((size_t)1 << 16)
static volatile int stop;

static void *toggle_protection(void *pages) {
    FOR_SECONDS(1.5) {
        CHECK(mprotect(pages, COROUTINE_SIZE, PROT_NONE) == 0);
        CHECK(mprotect(pages, COROUTINE_SIZE, PROT_READ) == 0);
    }
    stop = 1;
    return NULL;
}

#ifdef __x86_64__
/* Its frame's address is in rax, a rule for which the stack is copied. */
void spin_with_complex_rule(volatile int *until);
__asm__(".pushsection .text\nspin_with_complex_rule:\n.cfi_startproc\nmov %rsp, %rax\n"
        ".cfi_def_cfa_register %rax\n1: cmpl $0, (%rdi)\nje 1b\nret\n.cfi_endproc\n.popsection");
#else
static void spin_with_complex_rule(volatile int *until) {
    while (!*until)
        continue;
}
#endif

static void coroutine(void) {
    spin_with_complex_rule(&stop);
}

static void vanishing_neighbour(void) {
    char *pages =
        mmap(NULL, 2 * COROUTINE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_t other = start_thread(toggle_protection, pages + COROUTINE_SIZE);
    ucontext_t inner, outer;
    CHECK(getcontext(&inner) == 0);
    inner.uc_stack = (stack_t){.ss_sp = pages, .ss_size = COROUTINE_SIZE};
    inner.uc_link = &outer;
    makecontext(&inner, coroutine, 0);
    CHECK(swapcontext(&outer, &inner) == 0);
    join_thread(other);
}

AWKWARD_MAIN({"slow-destructors", slow_destructors}, {"fork-handlers", fork_handlers},
             {"fork-inside-the-loader", fork_inside_the_loader},
             {"one-thread-drops-root", one_thread_drops_root}, {"raw-exit", raw_exit},
             {"large-handler", large_handler}, {"vanishing-neighbour", vanishing_neighbour})
