"""Enrolling people, and naming faces."""

import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ldisr._core.recognition import Entry, Index, one_face_each
from ldisr.alignment import LandmarksLike
from ldisr.arrays import Floats
from ldisr.errors import FormatError, InputError
from ldisr.files.atomic import PathLike, checked_path
from ldisr.frames import ChannelOrder, Gamma, ImageLike, checked_frame
from ldisr.lighting import Light, virtual_images
from ldisr.model.model import Model, resolve_model
from ldisr.recognition import matching, storage
from ldisr.recognition.choice import faces_in, has_rival, listed, place_of
from ldisr.recognition.crops import LANDMARKS, grey_levels
from ldisr.recognition.embeddings import (
    Embedding,
    Source,
    open_embedding,
    remembered_embedding,
    require_same,
)
from ldisr.recognition.people import (
    People,
    Template,
    check_room,
    checked_name,
    fingerprints,
    merged,
    with_faces,
)
from ldisr.recognition.templates import completed, cut_face, template_of, vector_of


@dataclass(frozen=True)
class Match:
    """The answer to `Gallery.identify`.

    Attributes
    ----------
    name : str or None
        The most alike person, or None if their score is below the threshold.
    score : float
        That person's score; 0 in an empty gallery.
    ranking : list of (str, float)
        Everybody's name and score, the most alike first.
    """

    name: str | None
    score: float
    ranking: list[tuple[str, float]] = field(repr=False)


class Gallery:
    """People known from one photo or a few, to be recognised under any light.

    It is not for access control: a printed photo passes for its subject. Threads may share a
    gallery, and it can be pickled.

    Parameters
    ----------
    embedding : "sface" or path, optional
        A deep face embedding to add to the score, which names far more photos from other days.
        "sface" is downloaded once, from Hugging Face. A path is that of an ArcFace-style ONNX file.
    model : Model, optional
        Finds the faces and gives the illumination space. It needs the 68 iBUG points.

    Examples
    --------
    >>> gallery = Gallery()
    >>> gallery.enroll("Eileen", portrait)  # doctest: +SKIP
    >>> gallery.identify(other).name  # doctest: +SKIP
    'Eileen'
    """

    def __init__(self, embedding: PathLike | None = None, *, model: Model | None = None) -> None:
        self._matcher = matching.matcher_for(resolve_model(model))
        self._embedding = None if embedding is None else open_embedding(embedding)
        self._lock = threading.RLock()
        self._people: People = {}
        self._entries: dict[str, list[Entry]] = {}
        self._photos = 0
        self._index: Index | None = None
        #: What each file held when this gallery last read or wrote it.
        self._seen: dict[str, tuple[storage.Stamp, frozenset[bytes]]] = {}

    def enroll(
        self,
        name: str,
        image: ImageLike,
        landmarks: LandmarksLike = None,
        *,
        channel_order: ChannelOrder = "rgb",
    ) -> None:
        """Add a person, or another photo of one. Of many photos, the eight most varied are kept.

        Parameters
        ----------
        name : str
        image : array or YuvFrame
        landmarks : (N, 2) array or Face, optional
            By default, the image's face. Any under a third of its size are passed over.

        Raises
        ------
        NoFaceError
            If no landmarks are given and no face is found.
        InputError
            If there are several faces to choose from.
        """
        name, frame = checked_name(name), checked_frame(image, channel_order)
        faces = faces_in(frame, landmarks, self.model, every_face=True)
        if has_rival(faces):
            raise InputError(
                f"the image shows {listed(list(map(place_of, faces)))}. Pass the one to enrol as "
                "landmarks, such as find_faces(image)[0]"
            )
        face = cut_face(frame, faces[0], self.model, self._embedding)
        add_templates(self, name, [template_of(face, self.model, self._embedding)])

    def remove(self, name: str) -> None:
        """Forget a person and all their photos."""
        with self._lock:
            self._kept(name)
            self._set(name, ())

    def identify(
        self,
        image: ImageLike,
        landmarks: LandmarksLike = None,
        *,
        threshold: float | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> Match:
        """Say who a face is.

        Parameters
        ----------
        image : array or YuvFrame
        landmarks : (N, 2) array or Face, optional
            By default, the largest face in the image.
        threshold : float, optional
            The least score that gets a name. By default, the gallery's `threshold`.

        Raises
        ------
        NoFaceError
            If no landmarks are given and no face is found.
        """
        least, frame = matching.checked_threshold(threshold), checked_frame(image, channel_order)
        points = faces_in(frame, landmarks, self.model, every_face=False)[0]
        index = index_of(self)
        return _match(
            index, *index.identify(frame, points, vector_of(frame, points, index.embedding), least)
        )

    def identify_all(
        self,
        image: ImageLike,
        landmarks: LandmarksLike = None,
        *,
        threshold: float | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> list[Match]:
        """As `identify`, for every face, largest first. A name goes to its best match alone."""
        least, frame = matching.checked_threshold(threshold), checked_frame(image, channel_order)
        faces = faces_in(frame, landmarks, self.model, every_face=True)
        index = index_of(self)
        found = [
            index.identify(frame, points, vector_of(frame, points, index.embedding), least)
            for points in faces
        ]
        people = one_face_each([answer[:2] for answer in found])
        return [_match(index, who, *own[1:]) for who, own in zip(people, found, strict=True)]

    @property
    def model(self) -> Model:
        """The model that finds the faces."""
        return self._matcher.model

    @property
    def embedding(self) -> str | None:
        """Its name, the path of its file, or None."""
        return self._embedding.source.name if self._embedding else None

    @property
    def threshold(self) -> float:
        """The score that at most 1% of strangers reach. It rises with the number of photos."""
        return matching.default_threshold(self._photos, self._embedding is not None)

    @property
    def names(self) -> list[str]:
        """The people, in the order in which they were enrolled."""
        with self._lock:
            return list(self._people)

    def crops(self, name: str) -> Floats:
        """The aligned faces that are kept of a person: (photos, 112, 96) grey levels in 0..1."""
        return np.array([grey_levels(template.crop) for template in self._kept(name)])

    def virtual_images(self, name: str, lights: Iterable[Light], *, gamma: Gamma = 2.2) -> Floats:
        """A person's first crop under each of `lights`, as (lights, 112, 96), by the average head.

        `gamma` is that of the photo which was enrolled.
        """
        crop = grey_levels(self._kept(name)[0].crop)
        return virtual_images(crop, lights, LANDMARKS, gamma=gamma, fast=True, model=self.model)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        missing_ok: bool = False,
        embedding: PathLike | None = None,
        model: Model | None = None,
    ) -> "Gallery":
        """Read a gallery, whichever model it was made with.

        With `missing_ok`, a file that is not there yet counts as an empty gallery. A gallery
        remembers its `embedding`; pass one to give it its first, or to say where the file is now.

        Raises
        ------
        FormatError
            If the file is damaged, inconsistent or past a limit.
        InputError
            If it was made with another embedding.
        """
        stamp = storage.stamp_of(path)
        people, source = storage.read_gallery(path, missing_ok=missing_ok)
        if stamp != storage.stamp_of(path):  # Another process has just saved it.
            stamp = ()
        gallery = cls(embedding, model=model)
        gallery._take_embedding(source, people, path)
        gallery._adopt(people)
        gallery._seen[os.path.realpath(path)] = stamp, fingerprints(people)
        return gallery

    def save(self, path: PathLike) -> None:
        """Write the gallery atomically.

        If it was loaded from this file or saved to it before, what others have changed there since
        is kept, and taken into this gallery too. Any other file is replaced.
        """
        key = os.path.realpath(checked_path(path))
        with storage.locked(path):
            (stamp, base), theirs = self._seen.get(key, ((), None)), None
            is_as_seen = stamp and stamp == storage.stamp_of(path)
            if base is not None and os.path.exists(key) and not is_as_seen:
                theirs, source = storage.read_gallery(path)
                self._take_embedding(source, theirs, path)
            with self._lock:
                people = ours = dict(self._people)
                embedding = self._embedding
            if base is not None and theirs is not None:
                people = completed(merged(base, ours, theirs), self.model, embedding)
            storage.write_gallery(
                path, storage.Contents(people, embedding.source if embedding else None)
            )
            written = storage.stamp_of(path), fingerprints(people)
            with self._lock:
                if people is not ours:
                    # Other threads may have enrolled or removed people meanwhile.
                    self._adopt(merged(fingerprints(ours), self._people, people))
                self._seen[key] = written

    def __len__(self) -> int:
        return len(self._people)

    def __contains__(self, name: object) -> bool:
        return name in self._people

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __repr__(self) -> str:
        return f"Gallery(people={len(self)}, photos={self._photos})"

    def __getstate__(self) -> dict[str, Any]:
        model = self.model
        with self._lock:
            return {
                "model": None if model is Model.default() else model,
                "people": dict(self._people),
                "embedding": self._embedding.source if self._embedding else None,
                "seen": dict(self._seen),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Gallery.__init__(self, model=state["model"])
        if source := state["embedding"]:
            self._embedding = open_embedding(*source)
        self._adopt(state["people"])
        self._seen = state["seen"]

    def _kept(self, name: str) -> tuple[Template, ...]:
        kept = self._people.get(checked_name(name))
        if kept is None:
            raise InputError(f"{name!r} is not in the gallery")
        return kept

    def _take_embedding(self, source: Source | None, people: People, path: PathLike) -> None:
        """That of the file which holds `people`."""
        if source is None:
            return
        embedding = self._embedding or remembered_embedding(source, path)
        require_same(source, embedding.source, path)
        if any(len(own[0].vector) != 4 * embedding.size for own in people.values()):
            raise FormatError(f"{path}: inconsistent gallery: the vectors are not the embedding's")
        with self._lock:
            self._embedding, self._index = embedding, None
            self._adopt(dict(self._people))

    def _adopt(self, people: People) -> None:
        people = completed(people, self.model, self._embedding)
        for name in {**self._people, **people}:
            self._set(name, people.get(name, ()))

    def _set(self, name: str, kept: tuple[Template, ...]) -> None:
        before, known = self._people.get(name, ()), self._entries.get(name, [])
        if kept == before:
            return
        if kept:
            self._entries[name] = [
                known[before.index(t)] if t in before else Entry(*t) for t in kept
            ]
            self._people[name] = kept
        else:
            del self._entries[name], self._people[name]
        self._photos += len(kept) - len(before)
        self._index = None


def add_templates(gallery: Gallery, name: str, templates: Iterable[Template]) -> None:
    with gallery._lock:
        before = gallery._people.get(name, ())
        after = with_faces(before, templates)
        check_room(gallery._photos + len(after) - len(before))
        gallery._set(name, completed({name: after}, gallery.model, gallery._embedding)[name])


def embedding_of(gallery: Gallery) -> Embedding | None:
    return gallery._embedding


def index_of(gallery: Gallery) -> Index:
    if index := gallery._index:
        return index
    with gallery._lock:
        index = gallery._index = Index(gallery._matcher, gallery._entries, gallery._embedding)
    return index


def _match(index: Index, person: int, score: float, scores: Floats) -> Match:
    order = np.argsort(-scores, kind="stable")
    ranking = list(zip(index.names[order].tolist(), scores[order].tolist(), strict=True))
    return Match(None if person < 0 else index.names[person], score, ranking)
