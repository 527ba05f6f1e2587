"""`ldisr enroll`."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from ldisr.batch.paths import split_name
from ldisr.batch.task import Item, Record, Result, Task
from ldisr.cli import options
from ldisr.cli.batch import Batch
from ldisr.cli.output import print_json
from ldisr.errors import InputError, NoFaceError
from ldisr.files.images import read_image
from ldisr.recognition.crops import check_scheme, cut_crop, enrolled_crop
from ldisr.recognition.people import People, checked_name, merged, with_crops
from ldisr.recognition.storage import locked, read_people, write_people
from ldisr.video.formats import is_video

#: A clip offers a frame this many seconds after the last, if its face is fitted this well.
_INTERVAL, _SOUND = 0.2, 0.9


@dataclass(frozen=True, kw_only=True)
class CutCrops(Task):
    """Finds whom an input shows, and their crops."""

    name: str | None = None

    def accepts(self, path: str) -> bool:
        return is_video(path) or super().accepts(path)

    def run(self, item: Item) -> list[Record]:
        model = self.loaded_model()
        check_scheme(model)
        name = self.name or checked_name(_name_in(Path(item.name)))
        if is_video(item.path):
            crops = self._clip_crops(item)
        else:
            crops = (cut_crop(read_image(item.path), item.given_landmarks(), "rgb", model),)
        return [{"name": name, "crop": enrolled_crop(crop).hex()} for crop in crops]

    def _clip_crops(self, item: Item) -> tuple[bytes, ...]:
        """Of the one face that is followed for longest, so that a cut mixes nobody in."""
        from ldisr.tracking import Tracker
        from ldisr.video import read_video

        if item.landmarks:
            raise InputError("landmarks are for photos; the face in a clip is tracked")
        model, due = self.loaded_model(), -math.inf
        tracker, seen = Tracker(model=model), Counter[int]()
        crops: dict[int, tuple[bytes, ...]] = defaultdict(tuple)
        for image, timestamp in read_video(item.path, channel_order="native"):
            for track in tracker.update(image, timestamp):
                if timestamp >= due and track.confidence >= _SOUND:
                    crop = cut_crop(image, track.landmarks, "rgb", model)
                    crops[track.id] = with_crops(crops[track.id], [crop])
                    seen[track.id] += 1
                    due = timestamp + _INTERVAL
        if not seen:
            raise NoFaceError("no clear face found in any frame")
        return crops[seen.most_common(1)[0][0]]


def _name_in(place: Path) -> str:
    if len(place.parts) > 1:
        return place.parts[0]
    return place.stem if is_video(place) else split_name(place.name)[0]


@click.command("enroll")
@click.option("-g", "--gallery", type=options.PATH, required=True, help="The gallery's file.")
@click.option("-n", "--name", help="The person whom all the inputs show.")
@click.option("--remove", multiple=True, metavar="NAME", help="Forget a person; may be repeated.")
@click.option("--list", "listing", is_flag=True, help="Print everybody in the gallery.")
@options.landmarks
@options.model
@options.as_json
@options.batch
def command(
    gallery: str,
    name: str | None,
    remove: tuple[str, ...],
    listing: bool,
    landmarks: str | None,
    model: str | None,
    as_json: bool,
    **batch: Any,
) -> None:
    """Add people to a gallery from photos and clips, or remove or list them.

    Without --name, people/Ada/1.jpg and people/Ada.jpg both show Ada: the name is the first part
    of the path below the folder that holds all the inputs. The gallery is made if it is missing.
    """
    adding = bool(batch["inputs"] or batch["files_from"])
    if adding + bool(remove) + listing != 1 or (name is not None and not adding):
        raise click.UsageError("Give one of INPUT (with or without --name), --remove and --list.")
    if listing:
        _print(read_people(gallery), as_json)
    elif remove:
        _remove(gallery, remove)
    else:
        try:
            task = CutCrops(name=None if name is None else checked_name(name), model=model)
        except InputError as error:
            raise click.UsageError(str(error)) from error
        _add(gallery, Batch(**batch), task, landmarks, as_json)


def _add(path: str, batch: Batch, task: CutCrops, landmarks: str | None, as_json: bool) -> None:
    new: People = {}

    def collect(result: Result) -> None:
        name = result.records[0]["name"]
        crops = (bytes.fromhex(record["crop"]) for record in result.records)
        new[name] = with_crops(new.get(name, ()), crops)

    # A gallery that cannot be read or written should stop the job before its work, not after.
    with locked(path):
        read_people(path, missing_ok=True)
    try:
        batch.run(task, show=collect, landmarks=landmarks, sources=[path])
    finally:
        if new:
            with locked(path):
                people = merged(frozenset(), new, read_people(path, missing_ok=True))
                write_people(path, people)
            _print({name: people[name] for name in new}, as_json)


def _remove(path: str, names: tuple[str, ...]) -> None:
    with locked(path):
        people = read_people(path)
        for name in dict.fromkeys(names):
            if people.pop(name, None) is None:
                raise InputError(f"{path}: {name!r} is not in the gallery; nobody was removed")
        write_people(path, people)


def _print(people: People, as_json: bool) -> None:
    for name, crops in people.items():
        if as_json:
            print_json({"name": name, "photos": len(crops)})
        else:
            click.echo(f"{name}: {len(crops)} photo{'s' * (len(crops) > 1)}")
