/* glibc's own profiler, behind gcc -pg, sets its SIGPROF handler past sigaction(). That handler
 * would count our ticks as the program's, and we would get none. */
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/signals/signals.h"

static void take_signal_back(void) {
    KEEP_ERRNO;
    if (process_is_ours())
        signals_reclaim();
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
_export_ void __monstartup(unsigned long low, unsigned long high) {
    NEXT(__monstartup)(low, high);
    take_signal_back();
}

_export_ void moncontrol(int is_on) {
    NEXT(moncontrol)(is_on);
    take_signal_back();
}
