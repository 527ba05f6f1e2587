"""The options that several commands share."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from ldisr._core import checks
from ldisr.batch.paths import Output, photo_output
from ldisr.errors import InputError
from ldisr.files.formats import SUFFIXES, suffix_of
from ldisr.files.metadata import Policy
from ldisr.frames import CURVES

F = TypeVar("F", bound=Callable[..., Any])
#: Checks nothing, so that a missing file is one failed input and not wrong usage.
PATH = click.Path(readable=False)
PLOT_SUFFIXES = (".png", ".jpg", ".svg", ".pdf")


class Number(click.FloatRange):
    """Click's own range lets NaN through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class GammaType(Number):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if str(value).lower() in CURVES:
            return value.lower()
        if str(value).isalpha():
            self.fail(f"{value} is not a number, or one of {', '.join(CURVES)}.", param, ctx)
        return super().convert(value, param, ctx)


def together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


as_json = click.option("--json", "as_json", is_flag=True, help="Print results as JSON Lines.")
model = click.option("--model", type=PATH, metavar="FILE", help="A model instead of the default.")
landmarks = click.option(
    "--landmarks",
    type=PATH,
    help="A landmark file, or a folder of them that mirrors the inputs, instead of a search.",
)
min_size = click.option(
    "--min-size",
    type=Number(*checks.limits("min_size")),
    help="The smallest face sought, in pixels.  [default: 40 up to 1080p, and more above]",
)
#: For commands that seek faces unless they are given landmarks. `Batch` takes `min_size`.
faces = together(landmarks, min_size)
embedding = click.option(
    "--embedding",
    metavar="sface|FILE",
    help="A deep face embedding to download, or an ONNX file. The gallery remembers it.",
)
threshold = click.option(
    "--threshold",
    type=Number(0),
    help="The least score that gets a name.  [default: what under 1% of strangers reach]",
)
gamma = click.option(
    "--gamma",
    type=GammaType(0.2, 5),
    metavar="NUMBER|NAME",
    help="The pixels' encoding: a power, such as 1 for a linear sensor, or one of "
    f"{', '.join(CURVES)}.  "
    "[default: what the file's tags say, or 2.2]",
)
strength = click.option(
    "--strength",
    type=Number(0, 1),
    default=1.0,
    show_default=True,
    help="From untouched (0) to fully relit (1).",
)
exposure = click.option(
    "--exposure",
    type=Number(-10, 10),
    default=0.0,
    help="Brighten or darken the face, in stops.",
)
fast = click.option("--fast", is_flag=True, help="Shade only the head, as an average head.")
#: For `Batch`, in commands that write to a folder.
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace files in the output folder, whoever wrote them."
)
#: `format`, `quality` and `metadata`, for commands that write copies of their inputs.
copies = together(
    click.option("--format", metavar="EXT", help="Write this format, not each input's own."),
    click.option(
        "--quality",
        type=click.IntRange(1, 100),
        help="Of lossy formats.  [default: 95 or a JPEG's own; video 80]",
    ),
    click.option(
        "--metadata",
        type=click.Choice(get_args(Policy)),
        default="safe",
        show_default=True,
        help="What a copy keeps. safe leaves out the place, the camera and thumbnails.",
    ),
    overwrite,
)
photo_outputs = together(
    click.option(
        "-o", "--output", type=PATH, required=True, help="A folder; for one input, a file or -."
    ),
    copies,
)
#: What `ldisr.cli.batch.Batch` takes.
batch = together(
    click.argument("inputs", nargs=-1, type=PATH, metavar="INPUT..."),
    click.option(
        "--files-from", type=PATH, metavar="FILE", help="More inputs, one a line; - for stdin."
    ),
    click.option(
        "-j", "--jobs", type=click.IntRange(1, 1024), help="Processes.  [default: one a core]"
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option("--report", type=PATH, metavar="FILE", help="List failures in this CSV file."),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress or summary."),
)


def checked_photo_output(path: str, format: str | None = None, *, videos: bool = False) -> Output:
    """A photo's file or a folder of them, as an option has named it."""
    try:
        output = photo_output(path, format, videos=videos)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    named = SUFFIXES.get(suffix_of(path))
    if named and output.is_file and output.suffix and SUFFIXES[output.suffix] != named:
        raise click.UsageError(f"{path} is not a name for the format {format}")
    return output
