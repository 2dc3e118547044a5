"""POST /convert: a profile in any format goes in, and comes out named in another."""

import gzip

import pytest

from support import formats
from support.programs import program

MIB = 1 << 20
FOLDED = "main;parse 30\nmain;render;escape 70\n"


@pytest.mark.quiet
@pytest.mark.parametrize("query", [
    "format=pprof", "symbolize=0", "format=mzfg", "format=folded", "format=legacy",
])
def test_cpu_profiles_are_told_apart_and_named(shared_app, query):
    upload = shared_app.get(f"/profile/cpu?seconds=1&hz=999&{query}").ok().body
    profile = shared_app.post("/convert", upload).profile().check()
    assert profile.share("burn_sixty") == pytest.approx(0.6, abs=0.15)
    assert profile.share("main") > 0.95


def test_a_jemalloc_dump_is_named_and_scaled(heap_app):
    heap_app.ask("keep a 131072 1024")
    dump = heap_app.get("/profile/heap?format=jemalloc").ok().body
    converted = heap_app.post("/convert", dump).profile()
    assert converted.total("site_a") == heap_app.profile("/heap").total("site_a") > 0


def test_gzip_is_optional(shared_app):
    packed = shared_app.post("/convert", FOLDED).ok().body
    for upload in packed, gzip.decompress(packed):
        text = shared_app.post("/convert?format=folded", upload).ok().text
        assert formats.folded(text) == formats.folded(FOLDED)


def test_a_chunked_upload(shared_app):
    chunks = (line.encode() for line in FOLDED.splitlines(keepends=True))
    assert shared_app.post("/convert", chunks).profile().total() == 100


def test_strip_parameters(shared_app):
    text = shared_app.post("/convert?format=folded&strip=^parse$&strip_below=render", FOLDED)
    assert formats.folded(text.ok().text) == {("main",): 100}


def test_another_run_of_the_same_build_is_named(launch, shared_app):
    upload = launch(shared_app.argv).get("/profile/cpu?seconds=1&symbolize=0").ok().body
    assert shared_app.post("/convert", upload).profile().total("burn_sixty")


def test_another_build_is_not_named_wrongly(launch, shared_app):
    other = launch([program("burn.c", "-O1"), "light"])
    upload = gzip.decompress(other.get("/profile/cpu?seconds=1&symbolize=0").ok().body)
    # The same path, so that only the build id tells them apart.
    upload = upload.replace(other.argv[0].encode(), shared_app.argv[0].encode())
    profile = shared_app.post("/convert", upload).profile()
    assert profile.total() and not [name for name in profile.names() if name.startswith("burn_")]


def test_names_that_are_there_stay(shared_app):
    upload = gzip.decompress(shared_app.get("/profile/cpu?seconds=1").ok().body)
    renamed = shared_app.post("/convert", upload.replace(b"burn_sixty", b"other_name")).profile()
    assert renamed.total("other_name") and not renamed.total("burn_sixty")


@pytest.mark.parametrize("upload", [
    b"", b"\xff" * 100, b"\x1f\x8b\x08 not gzip", gzip.compress(FOLDED.encode())[:-12],
    b"heap_v2/524288\n@ 0x1\n", b"mz_fg_version: 2\n",
], ids=["empty", "noise", "bad-gzip", "cut-gzip", "heap-without-weight", "mzfg-version"])
def test_what_is_no_profile_is_refused(shared_app, upload):
    shared_app.post("/convert", upload).error(400)


def test_an_upload_past_the_limit_is_refused_by_its_length(shared_app):
    shared_app.post("/convert", headers={"Content-Length": str(32 * MIB + 1)}).error(413)


def test_an_upload_that_inflates_past_the_limit_is_refused(shared_app):
    shared_app.post("/convert", gzip.compress(b"a 1\n" * (33 * MIB), 1)).error(413)
