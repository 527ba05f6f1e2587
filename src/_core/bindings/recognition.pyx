"""Python's way into cutting crops, deriving their features and matching those.

Crops, features, summaries and vectors are `bytes`, which cannot change while the GIL is released.
"""

cimport _core.recognition.gallery as rules
cimport _core.recognition.matcher as matching
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int8_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from _core.base.image cimport Image
from _core.base.scratch cimport Scratch
from _core.base.store cimport Store, free_store, keep
from _core.bindings.arguments cimport (
    checked, floats_of, image_of, public_image, succeeded, thread_context, thread_scratch,
    values_of,
)
from _core.bindings.model_view cimport finding_model
from _core.bindings.part_view cimport view_of
from _core.bindings.tables cimport table_for
from _core.capi.context cimport begin
from _core.capi.galleries cimport Gallery, check_scheme
from _core.capi.faces cimport Model
from _core.lighting.space cimport Space
from _core.networks.network cimport Network
from _core.recognition.chip cimport CHIP_SIDE as _CHIP_SIDE
from _core.recognition.compare cimport EVIDENCE_PLANES, Comparison
from _core.recognition.crop cimport (
    CROP_HEIGHT, CROP_PIXELS, CROP_POINTS, CROP_WIDTH, crop_landmarks,
)
from _core.recognition.encoder cimport is_encoder
from _core.recognition.features cimport CELLS, FEATURE_SIZE, VirtualFace
from _core.recognition.ranking cimport Photo, Query
from _core.recognition.scores cimport Texture, Verifier
from _core.recognition.steps cimport RecognitionSteps
from ldisr.capi cimport ldisr_api, ldisr_context, ldisr_gallery, ldisr_image, ldisr_match

import numpy as np

cnp.import_array()

cdef const ldisr_api* api = <const ldisr_api*>table_for("api")
cdef const RecognitionSteps* steps = <const RecognitionSteps*>table_for(__name__)

SHAPE = <int>CROP_HEIGHT, <int>CROP_WIDTH
MAX_NAME_LENGTH, MAX_PHOTOS = <int>rules.MAX_NAME_LENGTH, <int>rules.MAX_PHOTOS
MAX_PHOTOS_EACH, MAX_VECTOR_SIZE = <int>rules.MAX_PHOTOS_EACH, <int>rules.MAX_VECTOR_SIZE
CHIP_SIDE, SUMMARY_SIZE = <int>_CHIP_SIDE, <int>matching.SUMMARY_SIZE
LANDMARKS = np.empty((CROP_POINTS, 2), np.float32)
crop_landmarks(floats_of(LANDMARKS))
LANDMARKS.flags.writeable = False


cdef char* bytes_of(bytes value, Py_ssize_t size) except NULL:
    if len(value) != size:
        raise ValueError("the core was given a crop or features of the wrong size")
    return PyBytes_AS_STRING(value)


cdef const float* landmarks_of(points) except NULL:
    if points.shape != (CROP_POINTS, 2):
        raise ValueError("the core was given landmarks of another scheme than the crop's")
    return floats_of(points)


cdef const Verifier* verifier_of(weights) except NULL:
    if weights.nbytes != sizeof(Verifier):
        raise ValueError("the core was given a verifier of the wrong size")
    return <const Verifier*>floats_of(weights)


cdef void copy_to(void* target, size_t size, array) except *:
    cdef bytes values = array.tobytes()
    memcpy(target, bytes_of(values, size), size)


cdef class Matcher:
    """Cuts crops and derives their features, with one model's illumination space."""

    cdef matching.Matcher matcher
    cdef Store store
    cdef object encoder
    cdef readonly object model

    def __cinit__(self, model, encoder, arrays):
        """`arrays` are those of the verifier's file."""
        for count in (len(model.shape.mean_shape), model.space.landmark_count):
            succeeded(check_scheme(begin(thread_context()), count))
        self.model, self.encoder = model, encoder
        self.matcher.verifier = verifier_of(arrays["weights"])[0]
        self.matcher.encoder = (<const Network*>view_of(encoder))[0]
        if not is_encoder(&self.matcher.encoder):
            raise ValueError("the core was given an encoder with the wrong input or outputs")
        copy_to(self.matcher.crowded, sizeof(self.matcher.crowded), arrays["crowded"])
        copy_to(self.matcher.fusion, sizeof(self.matcher.fusion), arrays["fusion"])
        copy_to(self.matcher.threshold, sizeof(self.matcher.threshold), arrays["threshold"])
        checked(steps.make_matcher(&self.matcher, <const Space*>view_of(model.space), &self.store))

    def __dealloc__(self):
        free_store(&self.store)

    def crop(self, frame, points):
        cdef Image image = image_of(frame)
        cdef const float* landmarks = landmarks_of(points)
        result = PyBytes_FromStringAndSize(NULL, CROP_PIXELS)
        cdef uint8_t* out = <uint8_t*>bytes_of(result, CROP_PIXELS)
        cdef Scratch* scratch = thread_scratch()
        with nogil:
            status = steps.crop_face(&self.matcher, &image, landmarks, out, scratch)
        checked(status)
        return result

    def describe(self, crop, points=None):
        """Its features and its summary."""
        cdef const uint8_t* pixels = <uint8_t*>bytes_of(crop, CROP_PIXELS)
        cdef const float* landmarks = NULL if points is None else landmarks_of(points)
        features = PyBytes_FromStringAndSize(NULL, FEATURE_SIZE)
        summary = PyBytes_FromStringAndSize(NULL, matching.SUMMARY_SIZE)
        cdef int8_t* whole = <int8_t*>PyBytes_AS_STRING(features)
        cdef int8_t* brief = <int8_t*>PyBytes_AS_STRING(summary)
        cdef Scratch* scratch = thread_scratch()
        with nogil:
            status = steps.summarise_crop(&self.matcher, pixels, landmarks, whole, brief, scratch)
        checked(status)
        return features, summary

    def features(self, crop):
        return self.describe(crop)[0]

    def summary(self, crop, points=None):
        return self.describe(crop, points)[1]


cdef class Entry:
    """A template as the core reads it. It keeps the features of the one matcher that it serves."""

    cdef Photo photo
    cdef tuple kept

    def __cinit__(self, bytes crop, bytes summary, bytes vector):
        self.kept = crop, summary, vector
        self.photo.crop = <uint8_t*>bytes_of(crop, CROP_PIXELS)
        self.photo.summary = <int8_t*>bytes_of(summary, matching.SUMMARY_SIZE)
        self.photo.vector = <const float*>PyBytes_AS_STRING(vector)

    def __dealloc__(self):
        free(self.photo.features)


cdef const float* vector_of(bytes vector, int size) except? NULL:
    return <const float*>bytes_of(vector, size * sizeof(float)) if size else NULL


cdef class Index:
    """The library's view of a gallery as it is now. It never changes, so a query holds no lock."""

    cdef Gallery gallery
    cdef object kept
    cdef readonly object names, embedding, address

    def __cinit__(self, Matcher matcher, dict people, embedding):
        """`people` has each name's entries."""
        encoded = [name.encode() for name in people]
        entries = [entry for own in people.values() for entry in own]
        self.kept, self.names = (matcher, encoded, entries), np.array(list(people), object)
        cdef rules.People* view = &self.gallery.people
        cdef Store* store = &self.gallery.store
        view.matcher, view.count = &matcher.matcher, len(people)
        self.embedding, view.vector_size = embedding, embedding.size if embedding else 0
        view.names = <char**>keep(store, view.count * sizeof(char*))
        view.keys = <uint64_t*>keep(store, view.count * sizeof(uint64_t))
        view.ends = <int*>keep(store, view.count * sizeof(int))
        view.photos = <Photo**>keep(store, len(entries) * sizeof(Photo*))
        if store.failed:
            raise MemoryError
        cdef int i
        for i, own in enumerate(people.values()):
            view.names[i] = PyBytes_AS_STRING(encoded[i])
            view.keys[i] = rules.key_of(view.names[i])
            view.ends[i] = rules.first_photo(view, i) + len(own)
        cdef Entry one
        for i, one in enumerate(entries):
            bytes_of(one.kept[2], view.vector_size * sizeof(float))
            view.photos[i] = &one.photo
        self.gallery.parts = finding_model(matcher.model).parts
        self.address = <size_t>&self.gallery

    def __dealloc__(self):
        free_store(&self.gallery.store)

    def identify(self, frame, points, vector, double threshold):
        """The person's place or -1, the best score, and everybody's."""
        cdef ldisr_image image = public_image(frame)
        cdef const float* landmarks = landmarks_of(points)
        scores = np.empty(self.gallery.people.count, np.float32)
        cdef float* out = floats_of(scores)
        cdef ldisr_context* context = thread_context()
        cdef ldisr_match match
        cdef Gallery asked = self.gallery
        asked.vector = vector_of(vector, asked.people.vector_size)
        with nogil:
            status = api.gallery_identify(context, <ldisr_gallery*>&asked, &image, landmarks,
                                          threshold, &match, out)
        succeeded(status)
        return match.person, match.score, scores

    def scores(self, crop, vector=b""):
        """Against each photo."""
        cdef const rules.People* people = &self.gallery.people
        cdef Query query = Query(<uint8_t*>bytes_of(crop, CROP_PIXELS),
                                 vector_of(vector, people.vector_size), people.vector_size, NULL,
                                 NULL)
        result = np.empty(rules.photo_count(people), np.float32)
        cdef float* out = floats_of(result)
        cdef Scratch* scratch = thread_scratch()
        with nogil:
            status = steps.score_photos(people.matcher, &query, people.photos, people.ends,
                                        people.count, out, scratch)
        checked(status)
        return result


def fit_whole_photo(model, frame):
    """The landmarks of a photo that is all face, or None."""
    cdef Model view = finding_model(model)
    cdef Image image = image_of(frame)
    points = np.empty((view.parts.shape.point_count, 2), np.float32)
    cdef float* out = floats_of(points)
    cdef bint found = False
    cdef Scratch* scratch = thread_scratch()
    with nogil:
        status = steps.fit_whole_photo(&view.parts.shape, &image, out, &found, scratch)
    checked(status)
    return points if found else None


def chip(frame, to_image):
    cdef Image image = image_of(frame)
    cdef const float* matrix = values_of(to_image, 6)
    result = np.empty((CHIP_SIDE, CHIP_SIDE, 3), np.float32)
    cdef float* out = floats_of(result)
    cdef Scratch* scratch = thread_scratch()
    with nogil:
        status = steps.cut_chip(&image, matrix, out, scratch)
    checked(status)
    return result


def usual_threshold(threshold, Py_ssize_t photos):
    cdef double[4] lines = threshold
    return matching.usual_threshold(lines, photos)


def one_face_each(list claims):
    """From each face's person and score, its person or -1."""
    matches = np.array(claims, "i4,f4")
    rules.one_face_each(<rules.Match*>cnp.PyArray_DATA(matches), len(claims))
    return matches["f0"].tolist()


def is_rival(face, largest):
    return rules.is_rival(landmarks_of(face), landmarks_of(largest), CROP_POINTS)


def name_problem(bytes name):
    cdef const char* problem = rules.name_problem(name, len(name))
    return problem.decode() if problem else None


def crop_problem(crop):
    cdef const char* problem = rules.crop_problem(<uint8_t*>bytes_of(crop, CROP_PIXELS))
    return problem.decode() if problem else None


def most_redundant(crops):
    """Of one more than a person may have."""
    cdef const uint8_t* pixels[rules.MAX_PHOTOS_EACH + 1]
    cdef int i
    for i in range(rules.MAX_PHOTOS_EACH + 1):
        pixels[i] = <uint8_t*>bytes_of(crops[<object>i], CROP_PIXELS)
    return steps.most_redundant(pixels, rules.MAX_PHOTOS_EACH + 1)


def features(crop, log_grey, weights, float scale, float left, float top):
    if log_grey.shape != weights.shape or not weights.size:
        raise ValueError("the core was given a virtual face of the wrong shape")
    height, width = weights.shape
    cdef VirtualFace virtual = VirtualFace(floats_of(log_grey), floats_of(weights), width, height,
                                           scale, left, top)
    cdef const uint8_t* pixels = <uint8_t*>bytes_of(crop, CROP_PIXELS)
    result = PyBytes_FromStringAndSize(NULL, FEATURE_SIZE)
    cdef int8_t* out = <int8_t*>bytes_of(result, FEATURE_SIZE)
    cdef Scratch* scratch = thread_scratch()
    with nogil:
        status = steps.derive_features(pixels, &virtual, out, scratch)
    checked(status)
    return result


cdef Comparison* comparison_with(probe) except NULL:
    cdef Comparison* comparison = steps.new_comparison(<int8_t*>bytes_of(probe, FEATURE_SIZE),
                                                       thread_scratch())
    if not comparison:
        raise MemoryError
    return comparison


def textures(verifier, probe, tuple photos):
    """Rows of the verifier's output, the plain correlation and their score, for training."""
    cdef const Verifier* weights = verifier_of(verifier)
    result = np.empty((len(photos), 3), np.float32)
    cdef Texture* out = <Texture*>floats_of(result)
    cdef Comparison* comparison = comparison_with(probe)
    for i, other in enumerate(photos):
        out[<Py_ssize_t>i] = steps.weigh_texture(weights, comparison,
                                                 <int8_t*>bytes_of(other, FEATURE_SIZE))
    return result


def evidence(probe, other):
    """What the verifier weighs, for its training."""
    result = np.empty((EVIDENCE_PLANES, CELLS), np.float32)
    steps.gather_evidence(comparison_with(probe), <int8_t*>bytes_of(other, FEATURE_SIZE),
                          floats_of(result))
    return result
