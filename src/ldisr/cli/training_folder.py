"""A user's folder of photos, as `ldisr train` feeds it to training."""

import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import click

import ldisr
from ldisr.arrays import Array
from ldisr.batch.paths import landmarks_for, walk
from ldisr.cli.output import Progress, complain
from ldisr.errors import Error, FileError, InputError
from ldisr.files.formats import is_photo


class TrainingFolder:
    """The photos under a folder. One that cannot be used is reported, and the rest go on."""

    def __init__(self, folder: str, landmarks: str | None = None) -> None:
        self._folder, self._landmarks, self.failures = folder, landmarks, 0
        self.paths = []
        for path, problem in sorted(walk(folder, is_photo, frozenset())):
            if problem:
                raise FileError(f"{path}: {problem}")
            self.paths.append(path)

    def labelled(self) -> Iterator[tuple[Array, Array]]:
        count = None
        for path in self._shown():
            try:
                image = ldisr.read_image(path)
                file = landmarks_for(os.path.relpath(path, self._folder), self._landmarks)
                points = ldisr.read_landmarks(str(file))
                faces = [
                    ldisr.training.shape.checked_labels(face, count, image.shape)
                    for face in points.reshape(-1, *points.shape[-2:])
                ]
            except Error as error:
                self._fail(path, error)
                continue
            count = len(faces[0])
            yield from ((image, face) for face in faces)

    def people(
        self, model: ldisr.Model, min_size: float | None
    ) -> Iterator[Iterator[tuple[Array, ldisr.Face]]]:
        for _, paths in groupby(self._shown(), self._person):
            yield self._faces(paths, model, min_size)

    def _person(self, path: str) -> str:
        person, *rest = Path(path).relative_to(self._folder).parts
        if not rest:
            raise InputError(f"{path}: expected each photo inside its person's folder")
        return person

    def _faces(
        self, paths: Iterator[str], model: ldisr.Model, min_size: float | None
    ) -> Iterator[tuple[Array, ldisr.Face]]:
        for path in paths:
            try:
                image = ldisr.read_image(path)
                if not (faces := ldisr.find_faces(image, min_size=min_size, model=model)):
                    raise ldisr.NoFaceError("no face found")
            except Error as error:
                self._fail(path, error)
                continue
            yield image, faces[0]

    def _shown(self) -> Iterator[str]:
        with Progress("photos") as self._progress:
            self._progress.start(len(self.paths))
            for path in self.paths:
                yield path
                self._progress.advance()

    def _fail(self, path: str, error: Error) -> None:
        self.failures += 1
        self._progress.hide()
        complain(str(error) if str(error).startswith(path) else f"{path}: {error}")

    def exit_if_any_failed(self) -> None:
        if self.failures:
            click.get_current_context().exit(1)
