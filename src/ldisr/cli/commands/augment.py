"""`ldisr augment`."""

from collections.abc import Callable
from typing import Any

import click

from ldisr.batch.folders import numbered_outputs
from ldisr.batch.stacks import DRAWN, MAX_COPIES, LightRange
from ldisr.batch.task import Augment, Result
from ldisr.cli import options
from ldisr.cli.batch import Batch
from ldisr.cli.output import print_json
from ldisr.errors import InputError
from ldisr.files.metadata import Policy
from ldisr.frames import Gamma


def _range_option(name: str) -> Callable[[options.F], options.F]:
    default = getattr(LightRange, name)
    return click.option(
        f"--{name}", type=float, nargs=2, default=default, show_default=True, metavar="LOW HIGH"
    )


@click.command("augment")
@click.option("-o", "--output", type=options.PATH, required=True, help="A folder.")
@options.copies
@click.option(
    "-n",
    "--count",
    type=click.IntRange(1, MAX_COPIES),
    default=4,
    show_default=True,
    help="Copies of each photo.",
)
@click.option("--seed", type=click.IntRange(0), help="Repeats the lights.  [default: fresh ones]")
@options.together(*map(_range_option, DRAWN))
@options.gamma
@options.fast
@options.faces
@options.model
@options.as_json
@options.batch
def command(
    output: str,
    format: str | None,
    quality: int | None,
    metadata: Policy,
    count: int,
    seed: int | None,
    gamma: Gamma | None,
    fast: bool,
    landmarks: str | None,
    model: str | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Write randomly lit copies of photos, and a manifest of their lights."""
    try:
        ranges = LightRange(**{name: rest.pop(name) for name in DRAWN})
        outputs = numbered_outputs(output, format, count)
    except InputError as error:
        raise click.UsageError(str(error)) from error
    task = Augment(
        seed=seed,
        ranges=ranges,
        gamma=gamma,
        fast=fast,
        quality=quality,
        metadata=metadata,
        model=model,
    )
    show = _print_copies if as_json else None
    Batch(**rest).run(task, outputs, show, landmarks=landmarks, manifest=DRAWN)


def _print_copies(result: Result) -> None:
    for path, record in zip(result.outputs, result.records, strict=True):
        print_json({"file": result.source, "output": path, **record})
