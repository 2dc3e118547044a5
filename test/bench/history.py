"""What the history costs a busy redis, and how much memory it takes.

The CPU cost is far below the noise of throughput, so its parts are measured and added: time in the
signal handler, the kernel's delivery of each signal, and the library's own thread. No request is
made meanwhile. Memory is anonymous memory, beside the same program with PROFHTTP_HISTORY=0.
"""

import time

from measure import Stopwatch, Targets, interleave, kib, printed_number, start_redis
from support.process import Launcher
from support.programs import program

SECONDS = 20
ROUNDS = 3


def cost_to_redis(delivery_ns, leaves_evidence=False):
    """In percent of redis's CPU time: all, and the thread's part."""
    with Launcher() as launch:
        stopwatch = Stopwatch(launch)
        env = {"PROFHTTP_DUMP_DIR": launch.workdir} if leaves_evidence else {}
        app = start_redis(launch, {**stopwatch.behind_profhttp(), **env}, True)

        def read():
            calls, nanoseconds = stopwatch.read()
            return nanoseconds + calls * delivery_ns, app.own_cpu_ns(), app.cpu_seconds() * 1e9

        before = read()
        time.sleep(SECONDS)
        signals, thread, used = (end - start for start, end in zip(before, read()))
        return 100 * (signals + thread) / used, 100 * thread / used


def added_mib(commands, env):
    with Launcher() as launch:
        apps = [launch([program("spikes.c")], {**env, "PROFHTTP_HISTORY": window})
                for window in ("0", "15m")]
        for command in commands:
            for app in apps:
                app.ask(command)
        time.sleep(3)
        without, with_history = (kib(app, "RssAnon") for app in apps)
        shortened = apps[1].get("/history").json()["profiles"]["cpu"]["shortened"]
        return (with_history - without) / 1024, shortened


with Targets() as targets, Launcher() as calibration:
    delivery = printed_number(calibration([program("bench/delivery.c")], preload=False))
    everything, thread = interleave(ROUNDS, {"ours": lambda: cost_to_redis(delivery)})["ours"]
    targets.check(everything < 0.1, f"{everything:.3f}% of a busy redis, of which our thread "
                                    f"{thread:.3f}% (target: under 0.1)")
    everything, thread = cost_to_redis(delivery, leaves_evidence=True)
    print(f"With PROFHTTP_DUMP_DIR: {everything:.3f}%, of which our thread {thread:.3f}%")
    idle, _ = added_mib(["first 0.3", "keep 2"], {})
    targets.check(idle < 1, f"{idle:.2f} MiB in a process that ran and is idle (target: under 1)")
    full, is_full = added_mib(["scatter 20"], {"PROFHTTP_HISTORY_HZ": 250})
    targets.check(is_full and full <= 16, f"{full:.1f} MiB when full (target: at most 16)")
