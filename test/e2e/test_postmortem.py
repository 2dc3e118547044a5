"""PROFHTTP_DUMP_DIR: what a process leaves when it dies, and that it leaves nothing otherwise."""

import os
import shutil
import signal
import stat
import struct
import time
from pathlib import Path

import pytest
from pytest import approx

from support import evidence
from support.command import COMMAND, SAMPLES, profhttp
from support.evidence import left, listed
from support.places import IS_ROOT, user_folder
from support.process import in_namespaces
from support.programs import program
from support.tools import free_port, run
from support.waiting import wait_for_rest, wait_until

MIB = 1 << 20
# How much of the end the evidence may lack, in seconds.
LAG = 2
# So that chance moves a heap profile of these tests by about 1%.
FINE = {"PROFHTTP_HEAP_SAMPLE_BYTES": 16384}
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can become another user")


@pytest.fixture
def folder():
    return user_folder()


@pytest.fixture
def start(launch, folder):
    def start(env=None, **options):
        return launch([program("dying.c")], {"PROFHTTP_DUMP_DIR": folder, **(env or {})}, **options)
    return start


def file_of(folder, pid):
    """Waits until the process has written its first records."""
    def written():
        return [path for path in folder.glob(f"profhttp-{pid}-*.evidence")
                if len(evidence.records(path.read_bytes())) >= 3]
    return wait_until(written, f"the file of process {pid}")[0]


def work(app, seconds=0.5):
    app.ask(f"burn {seconds}")
    time.sleep(LAG)


def fork(app):
    return int(app.ask("fork").split()[0])


def complaints(app):
    return [line for line in app.log() if "PROFHTTP_DUMP_DIR" in line]


def seconds_of_work(folder, *arguments):
    return left(folder, "cpu", *arguments).total("last_work") / 1e9


@pytest.mark.parametrize("ending, number", [
    pytest.param("kill", signal.SIGKILL, marks=pytest.mark.quick),
    ("segv", signal.SIGSEGV), ("abort", signal.SIGABRT)])
def test_a_dead_process_leaves_named_profiles(start, folder, ending, number):
    app = start(FINE)
    app.ask("leak 32")
    work(app)
    app.send(ending)
    assert app.wait() == -number
    assert listed(folder) == [app.pid] and complaints(app) == []

    cpu, heap, allocs = (left(folder, mode) for mode in ("cpu", "heap", "allocs"))
    assert cpu.total("last_work") / 1e9 == approx(0.5, abs=0.11)
    assert cpu.total(lambda s: "last_work" in s.stack and "main" not in s.stack) == 0
    assert heap.total("leak_small") == approx(32 * MIB, rel=0.15) and heap.share("main") > 0.95
    assert allocs.share("leak_small") > 0.9
    assert cpu.warnings == heap.warnings == []
    assert "leak_small" in profhttp("postmortem", folder, "--mode", "heap").stdout


@pytest.mark.quiet
def test_the_cpu_history_reaches_to_two_seconds_before_the_end(start, folder):
    app = start({"PROFHTTP_PORT": "off"}, server=False)
    app.ask("spin")
    time.sleep(2.9)
    killed = time.time()
    app.kill()
    times = [at / 1e9 for sample in left(folder, "cpu").samples for at, _ in sample.moments]
    assert killed - LAG < max(times) <= killed and min(times) < killed - 2.5


@pytest.mark.quiet
def test_a_heap_that_grows_to_the_last_moment(start, folder):
    # Chance then accounts for 2%, and the rest of the error is the profile's delay.
    app = start({"PROFHTTP_HEAP_SAMPLE_BYTES": 128 * 1024})
    app.ask("flood")
    assert app.popen.wait(60) == -signal.SIGKILL
    assert left(folder, "heap").total("leak_small") == approx(256 * MIB, rel=0.15)

    points = [point for record in evidence.records(file_of(folder, app.pid).read_bytes())
              if record.kind == evidence.PROGRESS
              for point in struct.iter_unpack("<6q", record.content[56:])]
    for column in 1, 2:
        series = [point[column] for point in sorted(points) if point[column] > 0]
        assert len(series) >= 3 and series[0] < 128 * MIB
        assert series[-1] == approx(256 * MIB, rel=0.15)


def test_what_was_freed_is_not_blamed(start, folder):
    app = start(FINE)
    app.ask("leak 16")
    app.ask("hoard 64")
    time.sleep(LAG)
    app.ask("release")
    time.sleep(LAG)
    app.kill()
    heap = left(folder, "heap")
    assert heap.total() == approx(16 * MIB, rel=0.15) and "leak_large" not in heap.names()


def test_a_redis_that_was_filled_and_killed_is_explained(launch, folder):
    port = free_port()
    app = launch(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                  "--enable-debug-command", "local"], {"PROFHTTP_DUMP_DIR": folder, **FINE})
    app.wait_for_output("Ready to accept connections")
    run(["redis-cli", "-p", port, "debug", "populate", 200_000, "key", 400])
    used = int(run(["redis-cli", "-p", port, "info", "memory"]).stdout.split("used_memory:")[1]
               .split()[0])
    time.sleep(LAG)
    app.kill()
    heap = left(folder, "heap")
    assert heap.total() == approx(used, rel=0.15) and heap.share("debugCommand") > 0.9
    assert left(folder, "cpu").total("debugCommand") > 0
    assert f"127.0.0.1:{port}" in profhttp("postmortem", folder).stdout


@pytest.mark.parametrize("ending", [pytest.param("exit", marks=pytest.mark.quick), "_exit",
                                    "quick_exit", "pthread_exit", "exec"])
def test_a_clean_exit_leaves_nothing(start, folder, ending):
    app = start()
    file_of(folder, app.pid)
    app.send(ending)
    assert app.wait() == (0 if ending == "pthread_exit" else 7)
    assert list(folder.iterdir()) == [] and complaints(app) == []


def test_nor_do_the_processes_of_a_script(launch, folder):
    script = "for i in 1 2 3 4 5 6; do (sleep 0.2$i; exec sleep 0.2$i) & done; wait; exec true"
    app = launch(["sh", "-c", script], {"PROFHTTP_DUMP_DIR": folder}, server=False)
    assert app.wait() == 0 and list(folder.iterdir()) == [] and complaints(app) == []


@pytest.mark.parametrize("event", ["failed-exec", "confine", "hold-loader"])
def test_the_evidence_goes_on_after(start, folder, event):
    app = start()
    app.ask("burn 0.3")
    file_of(folder, app.pid)
    app.ask(event)
    work(app, 0.3)
    assert listed(folder) == []
    app.kill()
    assert listed(folder) == [app.pid] and seconds_of_work(folder) == approx(0.6, abs=0.11)


@pytest.mark.parametrize("tidying", [Path.unlink, lambda path: os.truncate(path, 0)],
                         ids=["removed", "emptied"])
def test_a_file_that_somebody_tidied_away_is_written_again(start, folder, tidying):
    app = start()
    app.ask("burn 0.3")
    tidying(file_of(folder, app.pid))
    work(app, 0.3)
    app.kill()
    assert seconds_of_work(folder) == approx(0.6, abs=0.11)


def test_a_living_process_is_not_listed_and_its_file_is_private(start, folder):
    app = start(wrapper=["sh", "-c", 'umask 0 && exec "$@"', "sh"])
    assert stat.S_IMODE(file_of(folder, app.pid).stat().st_mode) == 0o600
    assert listed(folder) == []
    done = profhttp("postmortem", folder, "--pid", app.pid, "--mode", "cpu", check=False)
    assert done.returncode == 1 and "still running" in done.stderr


def test_a_restart_with_the_same_pid_overwrites_nothing(start, folder):
    own_pids = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    saved = {}
    for count in 1, 2:
        app = start(wrapper=own_pids)
        wait_until(lambda: sum(path.stat().st_size > 1000 for path in folder.iterdir()) == count,
                   "a new file")
        assert listed(folder) == [1] * (count - 1)
        app.send("segv")
        app.wait()
        assert {path: path.read_bytes() for path in saved} == saved
        saved = {path: path.read_bytes() for path in folder.iterdir()}
    assert listed(folder) == [1, 1]


def test_a_crash_loop_keeps_the_latest(start, folder):
    (folder / "notes.txt").write_text("kept")
    (folder / "profhttp-1-other.evidence").write_text("not ours")
    living = start()
    kept = {*folder.glob("notes*"), *folder.glob("*other*"), file_of(folder, living.pid)}
    rounds = []
    for _ in range(10):
        apps = [start({"PROFHTTP_PORT": "off"}, server=False) for _ in range(8)]
        rounds.append({file_of(folder, app.pid) for app in apps})
        for app in apps:
            app.kill()
    assert set(folder.iterdir()) == kept.union(*rounds[1:])


def test_large_files_are_dropped_sooner(start, folder):
    for age in range(1, 5):
        path = folder / f"profhttp-{age}-00000000.evidence"
        shutil.copyfile(SAMPLES / "killed.evidence", path)
        os.truncate(path, 100 * MIB)
        os.utime(path, (time.time() - age,) * 2)
        os.chown(path, folder.stat().st_uid, -1)
    app = start()
    file_of(folder, app.pid)
    assert {int(path.name.split("-")[1]) for path in folder.iterdir()} == {1, 2, app.pid}


def test_a_file_that_has_grown_drops_what_is_stale(start, folder):
    app = start(FINE)
    app.ask("burn 0.3")
    path = file_of(folder, app.pid)
    app.ask("spread 1000")
    sizes = [0]

    def has_shrunk():
        app.ask("leak 2")
        time.sleep(0.1)
        sizes.append(path.stat().st_size)
        return sizes[-1] < sizes[-2]

    wait_until(has_shrunk, "the file to shrink", timeout=60)
    time.sleep(LAG)
    app.kill()
    heap = left(folder, "heap")
    assert max(sizes) < 8 * MIB and heap.warnings == []
    assert heap.total() == approx((len(sizes) - 1) * 2 * MIB + 1000 * 16384, rel=0.15)
    assert seconds_of_work(folder) == approx(0.3, abs=0.11)


def test_a_missing_folder_costs_one_line_for_a_whole_tree(launch, folder):
    missing = folder / "missing"
    app = launch(["sh", "-c", "sleep 0.5; (sleep 0.5; echo one); /bin/echo two"],
                 {"PROFHTTP_DUMP_DIR": missing}, server=False)
    assert app.wait() == 0 and app.stdout() == "one\ntwo\n" and not missing.exists()
    [line] = complaints(app)
    assert str(missing) in line and "No such file or directory" in line


def test_also_if_only_a_child_is_given_it(launch, folder):
    app = launch(["sh", "-c", f"PROFHTTP_DUMP_DIR={folder}/missing /bin/true; exit"], server=False)
    assert app.wait() == 0 and len(complaints(app)) == 1


def test_so_does_a_folder_that_may_not_be_written(launch, folder):
    folder.chmod(0o555)
    app = launch(["sh", "-c", "sleep 0.5; sleep 0.5; /bin/echo done"],
                 {"PROFHTTP_DUMP_DIR": folder}, server=False)
    assert app.wait() == 0 and app.stdout() == "done\n"
    [line] = complaints(app)
    assert "Permission denied" in line


@pytest.mark.parametrize("filled", [0, 8192], ids=["filling", "full"])
def test_a_full_folder_costs_one_line(start, folder, filled):
    setup = f"mount -t tmpfs -o size=8k none {folder} && head -c {filled} /dev/zero >{folder}/other"
    app = start(FINE, wrapper=in_namespaces("--mount", setup))
    wait_until(lambda: app.ask("leak 1") and time.sleep(0.1) or complaints(app), "a complaint")
    for _ in range(3):
        work(app, 0.1)
    assert "leak_small" in app.profile("/heap").names()
    app.send("exit")
    assert app.wait() == 7
    [line] = complaints(app)
    assert "No space left on device" in line


def test_evidence_that_stopped_early_says_so(launch, start, folder):
    app = start()
    size = file_of(folder, app.pid).stat().st_size
    # The kernel also sends SIGXFSZ, which must not reach the program.
    limit = launch(["prlimit", "--pid", app.pid, f"--fsize={size + 512}"], preload=False)
    assert limit.wait() == 0
    wait_until(lambda: app.ask("burn 0.2") and complaints(app), "a complaint")
    app.send("kill")
    assert app.wait() == -signal.SIGKILL
    assert any("not how it ended" in warning for warning in left(folder, "cpu").warnings)


def test_a_fork_child_leaves_its_own(start, folder):
    app = start()
    app.ask("burn 0.6")
    parents = file_of(folder, app.pid)
    file_of(folder, fork(app))
    assert app.ask("exit") == "7 done" and list(folder.iterdir()) == [parents]

    child = fork(app)
    work(app, 0.3)
    assert app.ask("kill") == "-9 done" and listed(folder) == [child]
    app.kill()
    assert seconds_of_work(folder, "--pid", child) == approx(0.3, abs=0.11)
    assert seconds_of_work(folder, "--pid", app.pid) == approx(0.6, abs=0.11)


def test_a_child_that_lives_on_does_not_hide_its_parents_death(start, folder):
    app = start()
    file_of(folder, app.pid)
    file_of(folder, fork(app))
    app.popen.kill()
    app.popen.wait()
    assert listed(folder) == [app.pid]


def test_children_can_be_left_out(start, folder):
    app = start({"PROFHTTP_CHILDREN": 0})
    parents = file_of(folder, app.pid)
    fork(app)
    work(app, 0.2)
    assert app.ask("kill") == "-9 done" and list(folder.iterdir()) == [parents]


@needs_root
@pytest.mark.parametrize("steps", [["nobody"], ["chroot", "nobody"], ["confine", "nobody"]],
                         ids="+".join)
def test_workers_that_give_up_root(start, folder, steps):
    os.chown(folder, 0, 0)
    folder.chmod(0o700)
    app = start(root=True)

    def run_worker(ending, answer):
        worker = fork(app)
        for step in steps:
            app.ask(step)
        work(app, 0.3)
        assert app.ask(ending) == answer
        return worker

    killed = run_worker("kill", "-9 done")
    run_worker("exit", "7 done")
    assert listed(folder) == [killed] and seconds_of_work(folder) == approx(0.3, abs=0.11)
    assert app.wait() == 0 and complaints(app) == []
    assert list(folder.iterdir()) == [file_of(folder, killed)]


@needs_root
def test_a_worker_that_confines_itself_further_needs_a_folder_of_its_own(start, folder):
    app = start(root=True)
    worker = fork(app)
    app.ask("nobody")
    app.ask("confine")
    work(app, 0.3)
    assert app.ask("kill") == "-9 done" and complaints(app) == []
    assert listed(folder) == [worker] and seconds_of_work(folder) == approx(0.3, abs=0.11)


@pytest.mark.parametrize("is_there", [True, False], ids=["folder", "no-folder"])
def test_an_idle_process_is_never_woken(start, folder, is_there):
    app = start({"PROFHTTP_DUMP_DIR": folder if is_there else folder / "missing"})
    app.ask("burn 0.3")
    app.ask("leak 8")
    # What could not be written is tried once more, five seconds later.
    wait_for_rest(app, timeout=15 if is_there else 25)
    assert "libprofhttp-core" not in app.proc("maps").read_text()


@pytest.mark.parametrize("ending", ["exit", "segv", "abort", "exec"])
def test_the_program_behaves_as_it_does_alone(start, folder, ending):
    def outcome(app):
        for command in "look", "leak 4", "failed-exec", "confine", "burn 0.1":
            app.ask(command)
        if app.own_threads():
            file_of(folder, app.pid)
        app.ask("look")
        app.send(ending)
        return app.wait(), app.stdout(), app.stderr()

    env = {"PROFHTTP_LOG": "error"}
    assert outcome(start(env)) == outcome(start(env, preload=False))


def test_the_command_sets_the_folder(launch, folder):
    app = launch([COMMAND, "run", "--port", "off", "--dump-dir", folder.name, "--",
                  program("dying.c")], preload=False, root=True, cwd=folder.parent)
    file_of(folder, app.pid)
    app.kill()
    assert listed(folder) == [app.pid]
