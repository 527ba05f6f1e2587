"""Enrolling one person from a clip, whoever else it shows."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from ldisr.arrays import Floats
from ldisr.errors import InputTypeError, NoFaceError
from ldisr.files.atomic import PathLike
from ldisr.frames import checked_frame
from ldisr.kernels.arguments import whole_number
from ldisr.model import Model
from ldisr.recognition import Gallery, matching
from ldisr.recognition.choice import choose_face, is_rival, place_of
from ldisr.recognition.embeddings import Embedding
from ldisr.recognition.gallery import add_templates, embedding_of
from ldisr.recognition.people import Cut, Template, checked_name, with_faces
from ldisr.recognition.templates import cut_face, template_of
from ldisr.tracking import Tracker
from ldisr.video.reading import read_video

#: A clip offers a frame this many seconds after the last, if its face is fitted this well.
_INTERVAL, _SURE = 0.2, 0.9
#: A track's crops are settled once it has outlived them by this many, or five seconds.
_UNSETTLED = 25
_MOST_FACES = 8
#: Only so many of the people seen longest keep their crops, which bounds a long clip's memory.
_REMEMBERED = 32


def enroll_video(gallery: Gallery, name: str, path: PathLike, face: int | None = None) -> None:
    """Add one person of a clip to a gallery, in their eight most varied frames.

    Parameters
    ----------
    gallery : Gallery
    name : str
    path : path
    face : int, optional
        Which of the clip's people, from 0 for the one who is seen for longest, as by default.

    Raises
    ------
    NoFaceError
        If no frame has a clear face.
    InputError
        If another face of a like size is mostly beside theirs, and `face` is not given.
    """
    if not isinstance(gallery, Gallery):
        raise InputTypeError(f"gallery is a {type(gallery).__name__}; expected a Gallery")
    name, face = (
        checked_name(name),
        None if face is None else whole_number(face, "face", 0, 1 << 30),
    )
    add_templates(
        gallery, name, clip_templates(path, face, gallery.model, embedding_of(gallery))[0]
    )


def clip_templates(
    path: PathLike,
    face: int | None,
    model: Model,
    embedding: Embedding | None,
    min_size: float | None = None,
) -> tuple[list[Template], str]:
    """Those of one person, and a note of any others who were passed over."""
    people = _people_in(path, model, embedding, min_size, max(_REMEMBERED, (face or 0) + 1))
    if not people:
        raise NoFaceError("no clear face found in any frame")
    in_doubt = any(2 * together > people[0].count for together in people[0].company.values())
    places = [f"{place_of(person.first)} from {person.start:.1f} s" for person in people]
    chosen, note = choose_face(places, in_doubt, face)
    cuts = _unmixed(people[chosen], people, model)
    return [template_of(cut, model, embedding) for cut in cuts], note


@dataclass
class _Person:
    """One track of a clip."""

    first: Floats
    start: float
    count: int = 0
    due: float = -math.inf
    #: The most varied of its earlier crops, and all of the latest, which a dissolve may have mixed.
    settled: tuple[Cut, ...] = ()
    latest: list[Cut] = field(default_factory=list)
    #: How many of its crops were taken beside each other track of a like size.
    company: dict[int, int] = field(default_factory=lambda: defaultdict(int))

    def add(self, cut: Cut, timestamp: float) -> None:
        self.count, self.due = self.count + 1, timestamp + _INTERVAL
        self.latest.append(cut)
        if len(self.latest) > _UNSETTLED:
            self.settled = with_faces(self.settled, [self.latest.pop(0)])


def _people_in(
    path: PathLike, model: Model, embedding: Embedding | None, min_size: float | None, kept: int
) -> list[_Person]:
    """The one who is clearly seen for longest comes first, unless they are a bystander."""
    tracker, people = Tracker(_MOST_FACES, min_size=min_size, model=model), dict[int, _Person]()
    sizes: dict[int, float] = defaultdict(float)

    def ranked() -> list[int]:
        return sorted(people, key=lambda number: -sizes[number])

    for image, timestamp in read_video(path, channel_order="native"):
        tracks = tracker.update(image, timestamp)
        rivals = {track.id for track in tracks if is_rival(track.landmarks, tracks[0].landmarks)}
        for track in (track for track in tracks if track.confidence >= _SURE):
            if track.id not in people:
                for number in set(ranked()[kept:]) - {shown.id for shown in tracks}:
                    people[number].settled, people[number].latest = (), []
                people[track.id] = _Person(track.landmarks, timestamp)
            person = people[track.id]
            if timestamp >= person.due:
                cut = cut_face(checked_frame(image), track.landmarks, model, embedding)
                person.add(cut, timestamp)
                sizes[track.id] += track.box[2] / tracks[0].box[2] * (track.id in rivals)
                for other in rivals - {track.id}:
                    person.company[other] += 1
    return [people[number] for number in ranked()]


def _unmixed(person: _Person, people: list[_Person], model: Model) -> tuple[Cut, ...]:
    """A person's faces, less those in which someone else shows through."""
    cuts, threshold = [*person.settled, *person.latest], matching.default_threshold(1)
    crops, mixed = [cut.crop for cut in cuts], np.zeros(len(cuts), bool)
    for other in people[:_REMEMBERED]:
        if other is person:
            continue
        theirs = [cut.crop for cut in (*other.settled, *other.latest)]
        scores = matching.scores(theirs[::3] + theirs[-1:], crops, model)
        # A track that matches throughout is the same person under another id.
        if np.median(scores) < threshold:
            mixed |= np.median(scores, axis=0) >= threshold
    return with_faces((), [cuts[i] for i in np.flatnonzero(~mixed)] or cuts[:1])
