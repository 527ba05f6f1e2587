"""`ldisr bench`."""

import platform

import click

import ldisr
from ldisr import _core
from ldisr.batch.task import load_model
from ldisr.cli import options
from ldisr.cli.output import print_json
from ldisr.cli.throughput import jobs, seconds_per_call


@click.command("bench")
@click.argument("photo", type=options.PATH, required=False)
@click.option(
    "--seconds", type=options.Number(0, 60), default=0.3, show_default=True, help="For each job."
)
@options.model
@options.as_json
def command(photo: str | None, seconds: float, model: str | None, as_json: bool) -> None:
    """Measure this installed copy's throughput on one core, on PHOTO or on a drawn face."""
    setting = {
        "version": ldisr.__version__,
        "instruction_set": _core.INSTRUCTION_SET,
        "machine": platform.machine(),
    }
    try:
        timed = jobs(ldisr.read_image(photo) if photo else None, load_model(model))
    except ldisr.NoFaceError as error:
        raise ldisr.NoFaceError(f"{photo or 'the drawn face'}: {error}") from error
    if not as_json:
        click.echo("ldisr " + ", ".join(setting.values()))
    for job, call in timed.items():
        taken = seconds_per_call(call, seconds)
        if as_json:
            print_json(
                {"job": job, "milliseconds": taken * 1e3, "per_second": 1 / taken, **setting}
            )
        else:
            click.echo(f"{job:<52}{taken * 1e3:9.4f} ms{1 / taken:13,.0f} a second")
