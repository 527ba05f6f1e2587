"""From a face in a photo to the template that a gallery keeps."""

from ldisr.arrays import Floats
from ldisr.frames import Frame
from ldisr.model import Model
from ldisr.recognition.chips import chip_of_crop, cut_chip
from ldisr.recognition.crops import enrolled_crop
from ldisr.recognition.embeddings import Embedding
from ldisr.recognition.matching import matcher_for
from ldisr.recognition.people import Cut, People, Template


def cut_face(frame: Frame, points: Floats, model: Model, embedding: Embedding | None) -> Cut:
    crop = matcher_for(model).crop(frame, points)
    return Cut(crop, points, cut_chip(frame, points) if embedding else None)


def template_of(face: Cut, model: Model, embedding: Embedding | None) -> Template:
    summary = matcher_for(model).summary(enrolled_crop(face.crop), face.landmarks)
    vector = embedding(face.chip) if embedding and face.chip is not None else b""
    return Template(face.crop, summary, vector)


def vector_of(frame: Frame, points: Floats, embedding: Embedding | None) -> bytes:
    return embedding(cut_chip(frame, points)) if embedding else b""


def completed(people: People, model: Model, embedding: Embedding | None) -> People:
    """What a template lacks is made from its crop."""

    def whole(template: Template) -> Template:
        crop, summary, vector = template
        if summary and (vector or not embedding):
            return template
        if embedding and not vector:
            vector = embedding(chip_of_crop(crop))
        return Template(crop, summary or matcher_for(model).summary(crop), vector)

    return {name: tuple(map(whole, own)) for name, own in people.items()}
