"""`ldisr assess`."""

from statistics import median
from typing import Any

import click

from ldisr.batch.measuring import Assess
from ldisr.batch.task import Record, Result
from ldisr.cli import options
from ldisr.cli.measuring import Findings, finding_options
from ldisr.frames import Gamma


class PlottedAssess(Assess):
    def save_plot(self, path: str, records: list[Record], face: tuple[Any, ...]) -> None:
        from ldisr.plots import save_figure
        from ldisr.plots.assessment import plot_assessment, plot_timeline

        model = self.loaded_model()
        save_figure(path, plot_assessment(*face, model=model) if face else plot_timeline(records))


@click.command("assess")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    help="Save all scores in a .csv, .json or .jsonl file; or each input's in a folder, so that "
    "the job can resume.",
)
@click.option(
    "--every",
    type=options.Number(0),
    default=0.0,
    metavar="SECONDS",
    help="Between the frames of a video that are scored.  [default: all]",
)
@finding_options
def command(gamma: Gamma | None, every: float, model: str | None, **rest: Any) -> None:
    """Score the light on the largest face: uniformity, exposure, colour cast and clipping."""
    Findings(_line, _row, json_tables=True).run(
        PlottedAssess(gamma=gamma, every=every, model=model), **rest
    )


def _line(result: Result) -> str:
    scores = {name: median(row[name] for row in result.records) for name in result.records[0]}
    text = (
        "uniformity {uniformity:.2f}, exposure {exposure:+.1f}, cast {cast:.0f}, "
        "clipped {clipped:.0%}, confidence {confidence:.2f}"
    ).format_map(scores)
    return f"{text} (medians of {len(result.records):,} frames)" if "frame" in scores else text


def _row(scores: Record) -> Record:
    """Photos and videos share one table."""
    when = {name: scores.get(name) for name in ("frame", "time")}
    return {name: value for name, value in scores.items() if name not in when} | when
