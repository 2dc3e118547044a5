// usage: contend std|shared|absl. `guilty` holds a lock that `victim` wants, and `idle` awaits
// work.
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>

#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

#include "common.h"

namespace shop {
std::mutex ledger;
std::shared_mutex prices;
absl::Mutex stock;
} // namespace shop

template <class Guard, class Lock> FRAME void guilty(Lock &&lock) {
    Guard guard(lock);
    usleep(5000);
}

template <class Guard, class Lock> FRAME void victim(Lock &&lock) {
    Guard guard(lock);
}

template <class Guard, class Lock> void contend(Lock &&lock) {
    std::thread holder([&] {
        for (;; usleep(1000))
            guilty<Guard>(lock);
    });
    for (puts("ready"), fflush(stdout);; usleep(2000))
        victim<Guard>(lock);
}

FRAME void idle() {
    absl::Notification never;
    absl::Mutex mutex;
    absl::CondVar condition;
    for (absl::MutexLock held(&mutex);;) {
        never.WaitForNotificationWithTimeout(absl::Milliseconds(20));
        condition.WaitWithTimeout(&mutex, absl::Milliseconds(20));
    }
}

int main(int, char **argv) {
    std::thread waiting(idle);
    if (argv[1] == std::string("std"))
        contend<std::lock_guard<std::mutex>>(shop::ledger);
    if (argv[1] == std::string("shared"))
        contend<std::unique_lock<std::shared_mutex>>(shop::prices);
    contend<absl::MutexLock>(&shop::stock);
}
