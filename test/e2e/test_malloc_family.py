"""The malloc family under the library behaves as glibc's does."""

import pytest

from support.programs import program

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("env", [
    {}, {"PROFHTTP_HEAP_SAMPLE_BYTES": 1}, {"PROFHTTP_HEAP": 0}, {"PROFHTTP_ENABLE": 0},
], ids=["default", "all-sampled", "heap-off", "disabled"])
@pytest.mark.parametrize("topic", [
    "sizes", "default-alignment", "overflow", "alignment", "contents", "libc",
])
def test_same_as_glibc(launch, topic, env):
    argv = [program("malloc_family.c"), topic]
    glibc = launch(argv, preload=False)
    ours = launch(argv, env, server=False)
    assert glibc.wait() == ours.wait() == 0
    assert ours.stdout().splitlines() == glibc.stdout().splitlines() != []
