"""`profhttp postmortem` on whole, torn and foreign files, and its page."""

import random
import shutil
import struct
import time

import pytest

from support import evidence, pprof
from support.command import SAMPLES, profhttp
from support.evidence import HEADER_SIZE, Record, left, listed
from support.places import user_folder
from support.programs import program
from support.tools import go_pprof

MIB = 1 << 20
SAMPLE = SAMPLES / "killed.evidence"
DATA = SAMPLE.read_bytes()
RECORDS = evidence.records(DATA)
MARKUP = "</script><img src=x onerror=alert(1)>\"'&amp;{{&icon.svg}}\x1b[31m"


@pytest.fixture
def saved(tmp_path):
    def saved(*parts):
        path = tmp_path / "profhttp-26100-00000000.evidence"
        path.write_bytes(b"".join(bytes(part) for part in parts))
        return path
    return saved


@pytest.fixture(scope="module")
def killed(module_launch):
    """The folder of a program that leaked, worked and was killed."""
    folder = user_folder()
    app = module_launch([program("dying.c"), MARKUP], {"PROFHTTP_DUMP_DIR": folder})
    for command in "leak 16", "burn 0.4", "leak 32":
        app.ask(command)
    time.sleep(2)
    app.kill()
    return folder


def totals(path):
    return [left(path, mode).total() for mode in ("cpu", "heap", "allocs")]


@pytest.mark.quick
def test_the_first_version_still_opens():
    assert DATA == DATA[:HEADER_SIZE] + b"".join(map(bytes, RECORDS))
    assert profhttp("postmortem", SAMPLE).stdout.splitlines()[1].split() == (
        "26100 2026-12-25T11:29:15Z 0:00:04 28.01 MiB 24.32 MiB killed.evidence ./shop".split())
    cpu, heap, allocs = totals(SAMPLE)
    assert (round(cpu / 1e6), round(heap / MIB), round(allocs / MIB)) == (526, 26, 26)
    assert left(SAMPLE, "heap").mappings[0].file == "/opt/shop/shop"


def test_a_file_that_is_cut_gives_what_is_whole_or_says_so(saved, tmp_path):
    whole, output = left(SAMPLE, "cpu").total(), tmp_path / "cpu.pb.gz"
    ends, weights = [HEADER_SIZE], [0]
    for record in RECORDS:
        ends.append(ends[-1] + len(bytes(record)))
    for size in sorted({0, 10, 30, *ends, *(end - 9 for end in ends)}):
        done = profhttp("postmortem", saved(DATA[:size]), "--mode", "cpu", "-o", output,
                        check=False)
        if size < ends[3]:
            assert done.returncode == 1 and "cut short" in done.stderr, size
            continue
        assert done.returncode == 0, done.stderr
        profile = pprof.parse(output.read_bytes()).check()
        assert any("cut short" in warning for warning in profile.warnings) == (size not in ends)
        weights.append(profile.total())
    assert weights == sorted(weights) and weights[-1] == whole


def test_damage_costs_only_the_record_that_it_is_in(saved):
    expected = left(SAMPLE, "heap").total()
    choice = random.Random(1)
    for position, record in enumerate(RECORDS):
        if record.kind != evidence.SEGMENT:
            continue
        damaged = bytearray(bytes(record))
        damaged[choice.randrange(24 + len(record.content))] ^= 0x10
        heap = left(saved(DATA[:HEADER_SIZE], *RECORDS[:position], damaged,
                          *RECORDS[position + 1:]), "heap")
        assert heap.total() == expected and "damaged" in heap.warnings[0]


def test_records_that_were_being_moved_count_once(saved):
    path = saved(DATA[:HEADER_SIZE], *RECORDS[4:7], bytes(RECORDS[7])[:32], *RECORDS)
    assert totals(path) == totals(SAMPLE)


def test_unknown_types_of_record_are_skipped(saved):
    path = saved(DATA[:HEADER_SIZE], Record(900, 1, 1000, b"new"), *RECORDS,
                 Record(901, 7, 1001, bytes(100)))
    assert totals(path) == totals(SAMPLE) and left(path, "cpu").warnings == []


def test_a_newer_version_of_a_known_record_is_warned_of(saved):
    heap = left(saved(DATA, Record(evidence.HEAP, 2, 1000, b"new")), "heap")
    assert heap.total() == left(SAMPLE, "heap").total() and "newer version" in heap.warnings[0]


@pytest.mark.parametrize("content, words", [
    (DATA[:20] + struct.pack("<I", 2) + DATA[24:], "version 2 of the format"),
    (DATA.replace(b"\n", b"\r\n"), "changed when it was copied"),
    ((SAMPLES / "cpu.pb.gz").read_bytes(), "not an evidence file"),
], ids=["newer", "crlf", "profile"])
def test_a_file_that_cannot_be_read_hides_no_other(saved, tmp_path, content, words):
    path = saved(content)
    done = profhttp("postmortem", tmp_path, check=False)
    assert done.returncode == 1 and words in done.stderr and str(path) in done.stderr
    shutil.copy(SAMPLE, tmp_path / "profhttp-26100-11111111.evidence")
    assert listed(tmp_path) == [26100]


@pytest.mark.parametrize("arguments, status, words", [
    (["postmortem", "/nonexistent"], 1, "No such file"),
    (["postmortem", SAMPLES], 0, "No dead process"),
    (["postmortem", SAMPLES, "--mode", "cpu"], 1, "No dead process"),
    (["postmortem", SAMPLE, "--pid", 5], 1, "Process 5 left no evidence"),
    (["postmortem", SAMPLE, "--mode", "disk"], 2, "--mode takes"),
    (["postmortem", SAMPLE, "--mode", "wall"], 1, "PROFHTTP_HISTORY_WALL=1"),
    (["postmortem", SAMPLE, "-f", "svg"], 2, "Choose a profile"),
    (["top", SAMPLE], 1, "profhttp postmortem"),
])
def test_mistakes_are_explained(arguments, status, words):
    done = profhttp(*arguments, check=False)
    assert (done.returncode, done.stdout) == (status, "") and words in done.stderr


def test_a_program_that_was_replaced_gives_no_wrong_names(launch, workdir):
    shutil.copy(program("dying.c"), workdir / "shop")
    app = launch([workdir / "shop"], {"PROFHTTP_DUMP_DIR": workdir})
    app.ask("leak 16")
    time.sleep(2)
    app.kill()
    assert "leak_small" in left(workdir, "heap").names()
    shutil.copy(program("spikes.c"), workdir / "shop")
    heap = left(workdir, "heap")
    assert all(name.startswith("0x") for name in heap.by_leaf())
    assert any(comment.startswith(f"No names for {workdir}/shop") for comment in heap.comments)


def test_go_reads_the_profiles(killed, tmp_path):
    for mode, name in ("heap", "leak_small"), ("cpu", "last_work"):
        profhttp("postmortem", killed, "--mode", mode, "-o", tmp_path / "out.pb.gz")
        assert name in go_pprof("-top", tmp_path / "out.pb.gz").stdout


def test_points_that_lie_close_make_no_spike_of_cpu(saved):
    last = [record for record in RECORDS if record.kind == evidence.PROGRESS][-1]
    at, resident, heap, cpu, *rest = struct.unpack("<6q", last.content[-48:])
    # A tick's worth of CPU time, counted within a microsecond.
    point = struct.pack("<6q", at + 1000, resident, heap, cpu + 4_000_000, *rest)
    path = saved(DATA, Record(evidence.PROGRESS, 1, 1000, last.content[:56] + point))
    assert "0.00 cores at the end" in profhttp("postmortem", path, "-f", "html").stdout


def test_the_page(killed, tmp_path, browser):
    assert "\x1b" not in profhttp("postmortem", killed).stdout
    profhttp("postmortem", killed, "-o", tmp_path / "page.html")
    browser.visit(tmp_path / "page.html")
    assert MARKUP.partition("\x1b")[0] in browser.text("#command") and browser.all("img") == []
    assert browser.texts("figcaption b") == ["Resident memory", "Live heap", "CPU"]
    assert float(browser.texts("figcaption span")[1].split()[0]) == pytest.approx(48, rel=0.1)

    frames = browser.all("iframe")
    for frame, name in zip(frames, ["leak_small", "last_work", "leak_small"], strict=True):
        browser.driver.switch_to.frame(frame)
        browser.wait_for_graph()
        browser.click("#inverted")
        browser.fill("#search", name)
        browser.wait_for_text("#matched", "%")
        browser.click("#save")
        browser.click("#formats [value=pprof]")
        assert name in pprof.parse(browser.downloaded("*.pb.gz").read_bytes()).names()
        browser.driver.switch_to.default_content()
