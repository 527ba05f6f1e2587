"""`ldisr train`."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import click

import ldisr
from ldisr.alignment.landmarks import sought
from ldisr.batch.paths import STDOUT, identity
from ldisr.batch.task import load_model
from ldisr.cli import options
from ldisr.cli.output import Progress, print_json, tell
from ldisr.cli.training_folder import TrainingFolder
from ldisr.errors import FileError
from ldisr.files.meshes import read_mesh, read_vertex_indices
from ldisr.files.tables import read_light_table
from ldisr.frames import Gamma, checked_frame
from ldisr.geometry.directions import unit_vectors

_shared = options.together(
    click.option("-o", "--output", type=options.PATH, required=True, help="The model to write."),
    options.model,
    options.as_json,
)
_seed = click.option("--seed", type=click.IntRange(0), default=0, help="Of the random variation.")


@click.group("train")
def command() -> None:
    """Replace one part of a model with a part learnt from your own data."""


@command.command()
@click.argument("folder", type=options.PATH)
@click.option("--landmarks", type=options.PATH, help="Their folder, if not beside the photos.")
@click.option(
    "--samples", type=click.IntRange(100, 2_000_000), help="Varied copies for each stage."
)
@_seed
@_shared
def shape(
    folder: str,
    landmarks: str | None,
    samples: int | None,
    seed: int,
    output: str,
    model: str | None,
    as_json: bool,
) -> None:
    """Learn landmarks in any point scheme from a FOLDER of photos and landmark files."""
    base, photos = load_model(model), TrainingFolder(folder, landmarks or folder)
    _check_output(output, model, *photos.paths)
    with Progress("stages") as progress:

        def report(done: int, total: int) -> None:
            progress.advance() if done else progress.start(total)

        trained = ldisr.training.train_shape_model(
            photos.labelled(), samples=samples, seed=seed, model=base, progress=report
        )
    facts = {"points": len(trained.shape.mean_shape), "held_out": trained.held_out}
    errors = {"error": round(trained.error, 4), "start_error": round(trained.start_error, 4)}
    _finish(dataclasses.replace(base, shape=trained.shape), output, facts | errors, as_json)
    photos.exit_if_any_failed()


@command.command()
@click.argument("folder", type=options.PATH)
@options.min_size
@_seed
@_shared
def appearance(
    folder: str, min_size: float | None, seed: int, output: str, model: str | None, as_json: bool
) -> None:
    """Learn the tracker's identity from a FOLDER that holds a folder of photos for each person."""
    base, photos = load_model(model), TrainingFolder(folder)
    _check_output(output, model, *photos.paths)
    people = photos.people(base, min_size)
    part = ldisr.training.train_appearance_model(people, seed=seed, model=base)
    facts = {"photos": len(photos.paths) - photos.failures}
    _finish(dataclasses.replace(base, appearance=part), output, facts, as_json)
    photos.exit_if_any_failed()


@command.command()
@click.argument("mesh", type=options.PATH)
@click.option("--indices", type=options.PATH, required=True, help="Each landmark's vertex, from 0.")
@click.option("--lights", type=click.IntRange(1, 32), default=9, show_default=True)
@click.option("--plot", type=options.PATH, help="Draw the lights beside the paper's nine.")
@_shared
def mesh(
    mesh: str,
    indices: str,
    lights: int,
    plot: str | None,
    output: str,
    model: str | None,
    as_json: bool,
) -> None:
    """Render an illumination space from a 3D head MESH, and derive its basis lights."""
    base = load_model(model)
    for path in filter(None, (output, plot)):
        _check_output(path, model, mesh, indices)
    if plot and os.path.realpath(plot) == os.path.realpath(output):
        raise click.UsageError(f"{plot} names both the model and the plot")
    head = (*read_mesh(mesh), read_vertex_indices(indices))
    derived = ldisr.derive_basis_lights(*head, lights, model=base)
    if plot:
        from ldisr.plots import plot_basis_lights, save_figure

        save_figure(plot, plot_basis_lights(derived))
    space = ldisr.space_from_mesh(*head, derived.lights, model=base)
    facts = {"lights": derived.lights.round(1).tolist()}
    _finish(dataclasses.replace(base, space=space), output, facts, as_json)


@command.command()
@click.argument("table", type=options.PATH)
@click.option("--landmarks", type=options.PATH, help="One landmark file for all the photos.")
@options.min_size
@options.gamma
@_shared
def photos(
    table: str,
    landmarks: str | None,
    min_size: float | None,
    gamma: Gamma | None,
    output: str,
    model: str | None,
    as_json: bool,
) -> None:
    """Make an illumination space from photos of one person under known lights.

    TABLE is a CSV file with the columns file, azimuth and elevation.
    """
    base, rows = load_model(model), read_light_table(table)
    _check_output(output, model, table, landmarks, *(str(path) for path, _ in rows))
    images, lights = [ldisr.read_image(path) for path, _ in rows], [angles for _, angles in rows]
    points = ldisr.read_landmarks(landmarks) if landmarks else None
    if points is None:
        frontal = checked_frame(images[unit_vectors(lights)[:, 2].argmax()])
        found = sought(frontal, min_size, base)
        points = None if found is None else found[0]
    space = ldisr.space_from_photos(
        images,
        lights,
        points,
        gamma=gamma or ldisr.read_gamma(rows[0][0]),
        model=base,
    )
    facts = {"lights": space.basis_lights.round(1).tolist()}
    _finish(dataclasses.replace(base, space=space), output, facts, as_json)


def _check_output(output: str, *inputs: str | None) -> None:
    """Fails now, rather than after the training."""
    if output == STDOUT:
        raise click.UsageError("A model cannot go to stdout; expected the name of a file.")
    if identity(output) and identity(output) in map(identity, filter(None, inputs)):
        raise click.UsageError(f"{output} is also an input, and an input is never overwritten")
    if Path(output).is_dir() or not os.access(Path(output).parent, os.W_OK):
        raise FileError(f"{output}: expected the name of a file in a folder that can be written")


def _finish(model: ldisr.Model, output: str, facts: dict[str, Any], as_json: bool) -> None:
    model.save(output)
    if as_json:
        print_json({"model": output, **facts})
        return
    for name, value in facts.items():
        click.echo(f"{name.replace('_', ' ')}: {value}")
    tell(f"Wrote {output}")
