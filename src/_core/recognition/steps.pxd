"""This folder's part of libldisr's private table, which library/contents.pxd describes."""

from libc.stdint cimport int8_t, uint8_t

from _core.base.image cimport Image
from _core.base.scratch cimport Scratch
from _core.base.status cimport Status
from _core.base.store cimport Store
from _core.faces.search cimport ShapeModel
from _core.lighting.space cimport Space
from _core.recognition.chip cimport cut_chip
from _core.recognition.compare cimport Comparison, gather_evidence, new_comparison
from _core.recognition.features cimport VirtualFace, derive_features
from _core.recognition.gallery cimport fit_whole_photo, most_redundant
from _core.recognition.matcher cimport Matcher, crop_face, make_matcher, summarise_crop
from _core.recognition.ranking cimport Photo, Query, score_photos
from _core.recognition.scores cimport Texture, Verifier, weigh_texture

cdef struct RecognitionSteps:
    Status (*make_matcher)(Matcher*, const Space*, Store*) noexcept nogil
    Status (*fit_whole_photo)(const ShapeModel*, const Image*, float*, bint*,
                              Scratch*) noexcept nogil
    Status (*crop_face)(const Matcher*, const Image*, const float*, uint8_t*,
                        Scratch*) noexcept nogil
    Status (*cut_chip)(const Image*, const float*, float*, Scratch*) noexcept nogil
    Status (*summarise_crop)(const Matcher*, const uint8_t*, const float*, int8_t*, int8_t*,
                             Scratch*) noexcept nogil
    int (*most_redundant)(const uint8_t**, int) noexcept nogil
    Status (*derive_features)(const uint8_t*, const VirtualFace*, int8_t*, Scratch*) noexcept nogil
    Status (*score_photos)(const Matcher*, const Query*, Photo**, const int*, int, float*,
                           Scratch*) noexcept nogil
    Comparison* (*new_comparison)(const int8_t*, Scratch*) noexcept nogil
    void (*gather_evidence)(Comparison*, const int8_t*, float*) noexcept nogil
    Texture (*weigh_texture)(const Verifier*, Comparison*, const int8_t*) noexcept nogil


cdef inline RecognitionSteps recognition_steps() noexcept nogil:
    return RecognitionSteps(make_matcher, fit_whole_photo, crop_face, cut_chip, summarise_crop,
                            most_redundant, derive_features, score_photos, new_comparison,
                            gather_evidence, weigh_texture)
