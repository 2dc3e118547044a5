/* Programs that believe that every descriptor and every child is their own. */
#include "awkward.h"

#include <dirent.h>
#include <netinet/in.h>
#include <sys/socket.h>

enum {
    REUSED = 40
};

static void list(void) {
    work_a_while(NULL);
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder);
    for (struct dirent *entry; (entry = readdir(folder));)
        puts(entry->d_name);
    closedir(folder);
}

/* Opens a file of one line as `number`, with its position at the start. */
static void open_data(int number) {
    char name[32];
    snprintf(name, sizeof(name), "data%d", number);
    CHECK(open(name, O_RDWR | O_CREAT | O_TRUNC, 0600) == number);
    CHECK(pwrite(number, "precious\n", 9, 0) == 9);
}

static void check_data(int number) {
    char data[64];
    CHECK(read(number, data, sizeof(data)) == 9 && memcmp(data, "precious\n", 9) == 0);
}

static void reuse_for_files(void) {
    closefrom(3);
    for (int number = 3; number < REUSED; number++)
        open_data(number);
    FOR_SECONDS(1.2) {
        work();
        fflush(NULL);
    }
    for (int number = 3; number < REUSED; number++)
        check_data(number);
}

static void reuse_for_sockets(void) {
    closefrom(3);
    for (int number = 3; number < REUSED; number++) {
        struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
        socklen_t size = sizeof(address);
        CHECK(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0) == number);
        CHECK(bind(number, (void *)&address, size) == 0 && listen(number, 1) == 0);
        CHECK(getsockname(number, (void *)&address, &size) == 0);
        int client = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(connect(client, (void *)&address, size) == 0 && close(client) == 0);
    }
    work_a_while(NULL);
    for (int number = 3; number < REUSED; number++)
        CHECK(accept(number, NULL, NULL) >= 0);
}

static void reuse_standard_streams(void) {
    for (int number = 0; number < 3; number++) {
        CHECK(dup2(number, 100 + number) >= 0 && close(number) == 0);
        open_data(number);
    }
    work_a_while(NULL);
    for (int number = 0; number < 3; number++) {
        check_data(number);
        CHECK(dup2(100 + number, number) == number);
    }
}

/* The child inherits the pipe, so it is open before the library starts there. */
static void close_pipe(void) {
    int ends[2];
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    pid_t child = must_fork();
    if (child == 0) {
        CHECK(dup2(ends[1], 1) == 1 && dup2(ends[1], 2) == 2 && dup2(ends[1], 9) == 9);
        execl("/bin/sh", "sh", "-c", "exec >&- 2>&- 9>&-; kill -STOP $$", NULL);
        _exit(1);
    }
    close(ends[1]);
    for (char byte; read(ends[0], &byte, 1) == 1;)
        continue;
    CHECK(kill(child, SIGKILL) == 0);
    printf("end of file while the writer lived: %d\n", WIFSIGNALED(status_of(child)));
}

static void die_of_sigpipe(void) {
    int ends[2];
    work_a_while(NULL);
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    printf("survived: %zd\n", write(ends[1], "x", 1));
}

static void wait_for_any_child(void) {
    int reaped = 0;
    for (int i = 0; i < 20; i++) {
        if (must_fork() == 0) {
            BURN(0.02);
            _exit(0);
        }
    }
    for (int status; waitpid(-1, &status, __WALL) > 0; reaped++)
        CHECK(status == 0);
    printf("reaped %d, then errno %d\n", reaped, errno);
}

/* Closing any descriptor of a file drops the locks of that descriptor table. */
static void lock_own_executable(void) {
    struct flock lock = {.l_type = F_RDLCK};
    int file = open(arguments[0], O_RDONLY);
    CHECK(fcntl(file, F_SETLK, &lock) == 0);
    work_a_while(NULL);
    lock.l_type = F_WRLCK;
    CHECK(fcntl(file, F_OFD_GETLK, &lock) == 0);
    printf("still locked: %d\n", lock.l_type == F_RDLCK);
}

AWKWARD_MAIN({"list", list}, {"reuse-for-files", reuse_for_files},
             {"reuse-for-sockets", reuse_for_sockets},
             {"reuse-standard-streams", reuse_standard_streams}, {"close-pipe", close_pipe},
             {"die-of-sigpipe", die_of_sigpipe}, {"wait-for-any-child", wait_for_any_child},
             {"lock-own-executable", lock_own_executable})
