/* Idle, but for spikes on command. Reads lines from stdin, and answers each with one line:
 *
 *   first SECONDS, second SECONDS   uses that much CPU time in spike_first or spike_second
 *   labelled SECONDS                the same in spike_first, on a named thread with a label
 *   brief COUNT                     that many threads each use 2 ms in spike_brief
 *   keep MIB, churn MIB             allocates in spike_keep or spike_churn
 *   scatter SECONDS                 uses CPU time in ever new, deep stacks
 *   plugin PATH FUNCTION            loads a library, calls the function for a while, unloads it
 *   fork SECONDS                    a child uses CPU time in spike_second, and stays; gives its pid
 *   unseen MIB                      a child of _Fork() allocates that much, and ends
 *   nobody                          gives up root */
#include "common.h"

#include <dlfcn.h>
#include <profhttp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

FRAME static void spike_first(double seconds) {
    BURN(seconds);
}

FRAME static void spike_second(double seconds) {
    BURN(seconds);
}

FRAME static void *spike_brief(void *unused) {
    BURN(0.002);
    return unused;
}

static void *labelled(void *seconds) {
    pthread_setname_np(pthread_self(), "checkout");
    profhttp_set_label("customer", "<large>");
    spike_first(*(double *)seconds);
    return NULL;
}

FRAME static void spike_keep(int mebibytes) {
    for (int i = 0; i < mebibytes * 256; i++)
        memset(escape(malloc(4096)), 1, 4096);
}

FRAME static void spike_churn(int mebibytes) {
    for (long i = 0; i < mebibytes * 1024L; i++)
        free(escape(malloc(1024)));
}

/* Two call sites, so that each random choice changes the stack. */
FRAME static void descend(int depth) {
    if (depth == 0)
        SPIN(200000);
    else if (lrand48() % 2)
        descend(depth - 1), escape(NULL);
    else
        descend(depth - 1), escape(&depth);
}

static void *scatter(void *seconds) {
    for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + *(double *)seconds;
         seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;)
        descend(490);
    return NULL;
}

static void use_plugin(const char *path, const char *name) {
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    void (*work)(void) = (void (*)(void))dlsym(plugin, name);
    CHECK(work);
    for (double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + 0.4;
         seconds_of(CLOCK_THREAD_CPUTIME_ID) < end;)
        work();
    dlclose(plugin);
}

static void fork_and_spike(double seconds) {
    if (fork() != 0)
        return;
    spike_second(seconds);
    printf("%d\n", getpid());
    for (;;)
        pause();
}

static void churn_in_unseen_child(int mebibytes) {
    if (_Fork() == 0) {
        spike_churn(mebibytes);
        _exit(0);
    }
    CHECK(wait(NULL) > 0);
}

static void obey(const char *command, const char *word, const char *other) {
    double number = strtod(word, NULL);
    if (strcmp(command, "first") == 0)
        spike_first(number);
    else if (strcmp(command, "second") == 0)
        spike_second(number);
    else if (strcmp(command, "labelled") == 0)
        join_thread(start_thread(labelled, &number));
    else if (strcmp(command, "brief") == 0)
        for (int i = 0; i < (int)number; i++)
            join_thread(start_thread(spike_brief, NULL));
    else if (strcmp(command, "keep") == 0)
        spike_keep((int)number);
    else if (strcmp(command, "churn") == 0)
        spike_churn((int)number);
    else if (strcmp(command, "unseen") == 0)
        churn_in_unseen_child((int)number);
    else if (strcmp(command, "scatter") == 0)
        scatter(&number);
    else if (strcmp(command, "plugin") == 0)
        use_plugin(word, other);
    else
        CHECK(strcmp(command, "nobody") == 0 && prctl(PR_SET_KEEPCAPS, 0, 0, 0, 0) == 0 &&
              setuid(geteuid() ? geteuid() : 65534) == 0);
}

int main(void) {
    setlinebuf(stdout);
    for (char line[600]; fgets(line, sizeof line, stdin);) {
        char command[16], word[256] = "", other[256] = "";
        CHECK(sscanf(line, "%15s %255s %255s", command, word, other) >= 1);
        if (strcmp(command, "fork") == 0) {
            fork_and_spike(strtod(word, NULL));
        } else {
            obey(command, word, other);
            puts("done");
        }
    }
    return 0;
}
