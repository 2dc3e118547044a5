#include "preload/entry/notice.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/number.h"
#include "preload/entry/loaded.h"
#include "preload/runtime/sigset.h"
#include "preload/tree/identity.h"

/* In place of a tree's identity: an ancestor has printed the line. */
#define NO_TREE "none"

/* A time that no file in /proc has by itself. */
#define MARK_SECONDS 1

static char *append(char *out, const char *text) {
    while (*text)
        *out++ = *text++;
    *out = '\0';
    return out;
}

static char *append_number(char *out, unsigned number) {
    unsigned unit = 1;
    while (number / unit >= 10)
        unit *= 10;
    for (; unit > 0; unit /= 10)
        *out++ = (char)('0' + number / unit % 10);
    return out;
}

static const char *variable(const char *name_and_equals) {
    const char *value = NULL;
    for (char **entry = environ; *entry && !value; entry++)
        value = skip_prefix(*entry, name_and_equals);
    return value;
}

/* The variable's first word, until the next call. settings_parse() needs a current glibc. */
static const char *setting(const char *name_and_equals) {
    static char word[16];
    const char *value = variable(name_and_equals) ?: "";
    while (*value && (uint8_t)*value <= ' ')
        value++;
    size_t size = 0;
    while (size < sizeof word - 1 && (uint8_t)*value > ' ')
        word[size++] = *value++;
    word[size] = '\0';
    return word;
}

static bool is_switched_off(const char *name_and_equals) {
    bool on = true;
    return parse_switch(setting(name_and_equals), &on) == 0 && !on;
}

/* Processes that share only an ancestor leave word for each other in the time of one of its files
 * in /proc, which goes away with it. If the mark is refused or lost, the line is printed again. */
static void mark_path(pid_t pid, char *path) {
    append(append_number(append(path, "/proc/"), pid), "/limits");
}

static bool is_marked(pid_t pid) {
    char path[32];
    struct stat status;
    status.st_mtime = 0;
    mark_path(pid, path);
    return sys_call(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 &&
           status.st_mtime == MARK_SECONDS;
}

static void mark(pid_t pid) {
    char path[32];
    static const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = MARK_SECONDS}};
    mark_path(pid, path);
    sys_call(SYS_utimensat, AT_FDCWD, path, times, 0);
}

/* Not with setenv(), which would leave a block for a leak checker to find. */
static void publish_no_tree(void) {
    static char entry[] = TREE_VARIABLE "=" NO_TREE;
    size_t count = 0;
    while (environ[count])
        count++;
    long pages = sys_call(SYS_mmap, NULL, (count + 2) * sizeof *environ, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (pages < 0)
        return;
    char **grown = (char **)pages;
    grown[0] = entry;
    for (size_t i = 0; i < count; i++)
        grown[i + 1] = environ[i];
    environ = grown;
}

/* As tree_identity_inherit(), which needs the settings. */
static bool read_tree(const char *text, struct tree_identity *tree) {
    uint64_t words[sizeof *tree / sizeof(uint64_t)];
    for (size_t i = 0; i < ELEMENTSOF(words); i++) {
        const char *end = text + 2 * sizeof words[i];
        if (scan_u64(&text, end, 16, &words[i]) < 0 || text != end)
            return false;
    }
    __builtin_memcpy(tree, words, sizeof words);
    return true;
}

/* Whether this process is the one of its tree to print the line. */
static bool take_turn(void) {
    const char *text = variable(TREE_VARIABLE "=");
    if (!text) {
        /* The mark is for a shell that passes on main()'s environment, which musl leaves as is. */
        publish_no_tree();
        bool is_first = !is_marked(sys_getpid()) && !is_marked((pid_t)sys_call(SYS_getppid));
        mark(sys_getpid());
        return is_first;
    }
    static struct tree_identity tree;
    if (!read_tree(text, &tree) || tree.sandboxed)
        return false;
    pid_t founder = (pid_t)tree.founder_pid;
    if ((founder != sys_getpid() && is_switched_off("PROFHTTP_CHILDREN=")) || is_marked(founder))
        return false;
    mark(founder);
    return true;
}

/* A full or closed pipe, a full file or a terminal must not stall, kill or stop the program. */
static void write_harmlessly(const char *text, size_t size) {
    struct pollfd output = {STDERR_FILENO, POLLOUT};
    struct timespec no_wait = {0};
    if (sys_call(SYS_ppoll, &output, 1, &no_wait, NULL) != 1 || output.revents != POLLOUT)
        return;
    uint64_t old = signals_block(SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGTTOU));
    uint64_t pending = 0;
    sys_call(SYS_rt_sigpending, &pending, KERNEL_SIGSET_SIZE);
    long r = sys_call(SYS_write, STDERR_FILENO, text, size);
    uint64_t raised = r == -EPIPE ? SIGNAL_BIT(SIGPIPE) : r == -EFBIG ? SIGNAL_BIT(SIGXFSZ) : 0;
    if (raised & ~pending)
        sys_call(SYS_rt_sigtimedwait, &raised, NULL, &no_wait, KERNEL_SIGSET_SIZE);
    signals_restore(old);
}

void notice_print(const char *obstacle) {
    KEEP_ERRNO;
    if (!environ || getauxval(AT_SECURE) || is_switched_off("PROFHTTP_ENABLE=") ||
        streq_nocase(setting("PROFHTTP_LOG="), "off") || !take_turn())
        return;
    char line[256];
    char *end = append_number(append(line, "profhttp: no profiling in process "), sys_getpid());
    end = append(append(append(end, ": "), obstacle), "\n");
    write_harmlessly(line, end - line);
}

bool notice_came_from_ancestor(void) {
    return skip_prefix(variable(TREE_VARIABLE "=") ?: "", NO_TREE) && !is_marked(sys_getpid());
}
