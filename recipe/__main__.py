"""Builds the default model: `python -m recipe DATA/train [STAGE]...`."""

import os
from pathlib import Path

import click

from recipe.data import TrainingData
from recipe.stages import STAGES, run

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("folder", type=FOLDER)
@click.argument("stages", nargs=-1, type=click.Choice(STAGES))
@click.option("-o", "--output", type=FOLDER, help="Write here, and leave the source tree alone.")
@click.option("--sources", type=FOLDER, default=TrainingData.sources)
@click.option("--work", type=FOLDER, help="For labels and checkpoints.")
@click.option("--jobs", type=click.IntRange(1), default=os.cpu_count(), help="Cores to use.")
@click.option("--trial", is_flag=True, help="Few photos and steps, for a poor model in minutes.")
def main(
    folder: Path, stages: tuple[str, ...], output: Path | None, sources: Path, work: Path | None,
    jobs: int, trial: bool,
) -> None:  # fmt: skip
    """Train on FOLDER: all stages that are not done, or the named STAGES again.

    A stage goes on from its checkpoints. To train afresh, name a new folder in --work.
    """
    for needed in (folder / "faces" / "labels.npz", sources):
        if not needed.exists():
            raise click.ClickException(f"{needed} is missing; expected what `make data` makes")
    work = work or (Path("build/trial/work") if trial else TrainingData.work)
    if trial and not output:
        output = work.parent
    run(TrainingData(folder, sources, work, trial, jobs), stages, output)


if __name__ == "__main__":
    main()
