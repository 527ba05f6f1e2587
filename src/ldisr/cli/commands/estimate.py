"""`ldisr estimate`."""

from typing import Any

import click

from ldisr.batch.measuring import Estimate
from ldisr.batch.task import Record, Result
from ldisr.cli import options
from ldisr.cli.measuring import Findings, finding_options
from ldisr.frames import Gamma


class PlottedEstimate(Estimate):
    def save_plot(self, path: str, records: list[Record], face: tuple[Any, ...]) -> None:
        from ldisr.plots import plot_estimate, save_figure

        save_figure(path, plot_estimate(*face, fast=self.fast, model=self.loaded_model()))


@click.command("estimate")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    help="Save each light as JSON, which --light reads: in a folder, the job can resume. A .csv or "
    ".jsonl file gets one table of all.",
)
@click.option("--fast", is_flag=True, help="Fit the nine basis lights to an average head, in grey.")
@finding_options
def command(gamma: Gamma | None, fast: bool, model: str | None, **rest: Any) -> None:
    """Estimate the light on each photo's largest face, or at a video's start."""
    Findings(_line, _row).run(PlottedEstimate(gamma=gamma, fast=fast, model=model), **rest)


def _line(result: Result) -> str:
    light = result.records[0]
    text = "azimuth {azimuth:.1f}, elevation {elevation:.1f}, ambient {ambient:.2f}"
    return text.format_map(light) + ", color {:.2f},{:.2f},{:.2f}".format(*light["color"])


def _row(light: Record) -> Record:
    row = {name: light[name] for name in ("azimuth", "elevation", "ambient")}
    row |= {f"lambda_{n}": weight for n, weight in enumerate(light["coefficients"], 1)}
    return row | dict(zip(("red", "green", "blue"), light["color"], strict=True))
