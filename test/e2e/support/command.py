"""The profhttp command."""

from . import formats, pprof
from .places import BUILD, ROOT, stage
from .tools import run

COMMAND = BUILD / "profhttp"
SAMPLES = ROOT / "test" / "data" / "formats"


def profhttp(*arguments, **options):
    """Runs it to its end; the options are those of tools.run."""
    return run([COMMAND, *arguments], **options)


def folded(*arguments, **options):
    """The result of a command, as weights by stack."""
    return formats.folded(profhttp(*arguments, "-f", "folded", **options).stdout)


def converted(*arguments):
    """The result of `profhttp convert`, as a Profile."""
    output = stage() / "converted.pb.gz"
    profhttp("convert", *arguments, "-o", output)
    return pprof.parse(output.read_bytes()).check()
