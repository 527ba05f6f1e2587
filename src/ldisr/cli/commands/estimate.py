"""`ldisr estimate`."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from ldisr.batch.paths import Output
from ldisr.batch.task import Item, Record, Result
from ldisr.batch.tasks import Estimate
from ldisr.cli import options
from ldisr.cli.batch import Batch, print_records
from ldisr.cli.output import Table, printable
from ldisr.files.atomic import write_bytes


@dataclass(frozen=True, kw_only=True)
class EstimateToFiles(Estimate):
    def run(self, item: Item) -> list[Record]:
        records = super().run(item)
        for path in item.outputs:
            write_bytes(path, json.dumps(records[0]).encode() + b"\n")
        return records


@click.command("estimate")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    help="Also save each light as JSON in this folder, so that the job can resume.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print a table.")
@options.gamma
@options.landmarks
@options.model
@options.as_json
@options.batch
def command(
    output: str | None,
    as_csv: bool,
    gamma: float,
    landmarks: str | None,
    model: str | None,
    as_json: bool,
    **batch: Any,
) -> None:
    """Estimate the light on each photo's largest face."""
    if as_csv and as_json:
        raise click.UsageError("Give one of --csv and --json.")
    outputs = [Output(output, ".json")] if output else []
    show = print_records if as_json else partial(_print_row, Table()) if as_csv else _print_line
    Batch(**batch).run(
        EstimateToFiles(gamma=gamma, model=model), outputs, show, landmarks=landmarks
    )


def _print_line(result: Result) -> None:
    line = "azimuth {azimuth:.1f}, elevation {elevation:.1f}, ambient {ambient:.2f}"
    click.echo(f"{printable(result.source)}: {line.format_map(result.records[0])}")


def _print_row(table: Table, result: Result) -> None:
    row = {"file": result.source, **result.records[0]}
    weights = {f"lambda_{n}": weight for n, weight in enumerate(row.pop("coefficients"), 1)}
    table.print(row | weights)
