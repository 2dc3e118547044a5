#include "preload/service/shortage.h"

#include "preload/runtime/log.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/service/service.h"
#include "preload/tree/link.h"

#define PAUSE_MAX (32 * NS_PER_MS)
/* While the port has no owner, nobody hears us. A process takes it within this time. */
#define VACANCY_WAIT (350 * NS_PER_MS)
#define ROOM_WAIT (3 * NS_PER_S)
/* A program that stays at its limit by its own doing must not wait each time. */
#define REST (5 * NS_PER_S)

static _Atomic int64_t rests_until;

static bool tell_owner(void) {
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    bool heard = process.tree.port != 0 && link_report_shortage(&process.tree) == 0;
    pthread_setcancelstate(cancel_state, NULL);
    return heard;
}

void shortage_announce(void) {
    static atomic_bool said;
    if (!atomic_exchange(&said, true))
        log_line(LOG_ERROR, "profhttp: the program is close to its limit on processes and threads, "
                            "so the profiler's threads give way, and some processes go "
                            "unprofiled; raise ulimit -u or pids.max");
    else if (!is_own_thread)
        log_flush(); /* the service thread may have said it, but cannot reach stderr */
}

bool shortage_make_room(struct shortage *shortage) {
    KEEP_ERRNO;
    int64_t now = now_ns();
    if (is_own_thread || !process_is_ours() || now < rests_until)
        return false;
    if (shortage->since == 0)
        *shortage = (struct shortage){.since = now, .pause = NS_PER_MS};

    bool owner_heard = tell_owner();
    bool had_threads = service_note_shortage(!owner_heard);
    int64_t patience = process.tree.port != 0 ? VACANCY_WAIT : PAUSE_MAX;
    if (owner_heard || had_threads) {
        shortage_announce();
        patience = ROOM_WAIT;
    }
    /* The last of our threads may have ended only just now, so one more try is always due. */
    if (shortage->pause == 0) {
        rests_until = now + REST;
        return false;
    }
    sleep_ns(shortage->pause);
    shortage->pause = now - shortage->since > patience ? 0 : MIN(shortage->pause * 2, PAUSE_MAX);
    return true;
}
