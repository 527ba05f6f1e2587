"""Runs the stages in turn, and gathers their results in the package's files."""

import filecmp
import importlib
import time
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from ldisr import Model
from ldisr.files.archive import read_archive, write_archive
from ldisr.files.atomic import write_bytes
from ldisr.model.portrait import space_checksum
from ldisr.recognition.matching import VERIFIER_VERSION
from recipe.data import TrainingData, halved
from recipe.workers import MODEL, VERIFIER, side_by_side

TUNING = "tuning.h"
_SOURCE = Path(__file__).parent.parent / "src"
HOMES = {
    MODEL: _SOURCE / "ldisr" / "data",
    VERIFIER: _SOURCE / "ldisr" / "data",
    TUNING: _SOURCE / "_core" / "portraits",
}
#: Each stage's module, and the file or the part of the model that it makes. A stage reads the
#: results of those before it.
STAGES = {
    "space": ("space", "space"),
    "detector": ("finder.detector", "detector"),
    "shape": ("finder.shape", "shape"),
    "thresholds": ("finder.thresholds", "detector"),
    "appearance": ("appearance", "appearance"),
    "gallery": ("verifier", VERIFIER),
    "fusion": ("fusion", VERIFIER),
    "portrait": ("portraits.build", "portrait"),
    "estimator": ("estimator.tuning", TUNING),
}
#: The stage that calibrates another's result, and so always follows it.
_CALIBRATIONS = {"detector": "thresholds", "shape": "thresholds", "gallery": "fusion"}


def run(data: TrainingData, again: Collection[str], output: Path | None) -> None:
    """The stages of `again`, or else all. The output changes only once they are done."""
    places = {name: (output or home) / name for name, home in HOMES.items()}
    for folder in (data.work, places[MODEL].parent):
        folder.mkdir(parents=True, exist_ok=True)
    for name, place in places.items():
        write_bytes(
            data.work / name, (place if place.exists() else HOMES[name] / name).read_bytes()
        )
    chosen, order = {*again, *map(_CALIBRATIONS.get, again)} or STAGES, list(STAGES)
    for name in (name for name in order if name in chosen):
        start = time.perf_counter()
        if again or not data.path_of(stage, name=name).exists():
            # What the later stages have kept would put the old result back.
            for outdated in order[order.index(name) :]:
                data.path_of(stage, name=outdated).unlink(missing_ok=True)
        _store(data.kept(stage, name=name), STAGES[name][1], data.work)
        click.echo(f"{name}: {time.perf_counter() - start:.0f} s", err=True)
    for name, place in places.items():
        # An untouched header spares the core a build.
        if not (place.exists() and filecmp.cmp(place, data.work / name, shallow=False)):
            write_bytes(place, (data.work / name).read_bytes())


def stage(data: TrainingData, name: str) -> object:
    return side_by_side(data, partial(_build, data, name))[0]


def _build(data: TrainingData, name: str) -> object:
    return importlib.import_module(f"recipe.{STAGES[name][0]}").build(data, Model.default())


def _store(result, target: str, work: Path) -> None:
    if target == TUNING:
        write_bytes(work / TUNING, result.encode())
    elif target == VERIFIER:
        arrays = read_archive(work / VERIFIER, "verifier", VERIFIER_VERSION, 1 << 20)[1]
        write_archive(work / VERIFIER, "verifier", VERIFIER_VERSION, arrays | result)
    else:
        model = replace(Model.load(work / MODEL), **{target: halved(result)})
        # Otherwise a new space would pass for a user's, and take over from the portrait network.
        portrait = replace(model.portrait, space_checksum=space_checksum(model.space))
        replace(model, portrait=portrait).save(work / MODEL)
