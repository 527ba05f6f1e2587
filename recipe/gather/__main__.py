"""Makes the training folder: `python -m recipe.gather DATA/train`."""

from pathlib import Path

import click
import cv2

from recipe.data import TrainingData
from recipe.finder.teachers import Teachers
from recipe.gather.faces import make_faces
from recipe.gather.fetching import FetchError
from recipe.gather.head import make_head
from recipe.gather.sources import SOURCES
from recipe.gather.surroundings import make_backgrounds, make_environments

FOLDER = click.Path(file_okay=False, path_type=Path)
_TRIAL_STEP = 20


@click.command()
@click.argument("folder", type=FOLDER, required=False)
@click.option("--sources", type=FOLDER, default=TrainingData.sources)
@click.option("--only", type=click.Choice(SOURCES), multiple=True, help="Fetch these alone.")
@click.option("--trial", is_flag=True, help="Label few photos, for a trial of the recipe.")
def main(folder: Path | None, sources: Path, only: tuple[str, ...], trial: bool) -> None:
    """Fetch the open sources and, if FOLDER is given, label them into it."""
    if folder and not (folder / ".progress").exists() and any(folder.glob("*")):
        raise click.ClickException(f"{folder} holds other files; expected a new folder")
    fetch(sources, only)
    if folder:
        label(sources, folder, _TRIAL_STEP if trial else 1)


def fetch(sources: Path, only: tuple[str, ...] = ()) -> None:
    """One source that is out of reach does not hold up the others."""
    failures = []
    for name in only or SOURCES:
        click.echo(f"fetching {name}", err=True)
        try:
            SOURCES[name].fetch(sources / name)
        except FetchError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise click.ClickException("\n".join(failures))


def label(sources: Path, folder: Path, step: int) -> None:
    """Of the two large sets of photos, one in `step`."""
    cv2.setNumThreads(1)
    (progress := folder / ".progress").mkdir(parents=True, exist_ok=True)
    teachers = Teachers(sources)
    click.echo("making the head, the environments and the backgrounds", err=True)
    make_head(sources, folder / "head")
    make_environments(sources, folder / "environments")
    make_backgrounds(sources, folder / "backgrounds", teachers, step)
    # Last, because its labels.npz marks a whole folder.
    make_faces(sources, folder / "faces", progress, teachers, step)


if __name__ == "__main__":
    main()
