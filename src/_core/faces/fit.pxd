"""Landmarks from a box, or from where the face was a moment ago."""

from libc.math cimport cosf, sinf, sqrtf
from libc.string cimport memcpy

from _core.base.image cimport Image
from _core.base.plane cimport Box
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.faces.pyramid cimport Similarity
from _core.faces.search cimport ShapeModel, confidence_of, face_frame, place_shape, search

cdef enum:
    # The first stage that is also trained on starts near the truth.
    TRACKING_STAGE = 2
    _STARTS = 6


cdef inline Status fit_in_box(const ShapeModel* model, const Image* image, Box box, float* points,
                              float* confidence, Scratch* scratch) noexcept nogil:
    """Starts in the middle of what detectors mean by a box, then elsewhere until a fit is sure."""
    cdef float[_STARTS] sizes = [0.9, 0.6, 0.85, 0.85, 1.2, 0.42]
    cdef float[_STARTS] rolls = [0, 0, 0.55, -0.55, 0, 0]
    cdef int i, length = 2 * model.point_count, mark = scratch.used
    cdef float* trial = take_floats(scratch, length)
    cdef float size, verdict, best = 0
    cdef Similarity frame
    if scratch.failed:
        return OUT_OF_MEMORY
    for i in range(_STARTS):
        size = sizes[i] * sqrtf(box.width * box.height)
        place_shape(model.mean_shape, model.point_count,
                    Similarity(size * cosf(rolls[i]), size * sinf(rolls[i]), box.x + box.width / 2,
                               box.y + <float>0.52 * box.height), trial)
        if search(model, image, 0, trial, &verdict, scratch) != OK:
            return OUT_OF_MEMORY
        # A neighbour's face is no answer, however well it fits.
        frame = face_frame(model, trial)
        if not (0 < frame.x - box.x < box.width and 0 < frame.y - box.y < box.height):
            verdict = -30
        if i == 0 or verdict > best:
            best = verdict
            memcpy(points, trial, length * sizeof(float))
        if best > 2:
            break
    confidence[0] = confidence_of(best)
    scratch.used = mark
    return OK


cdef inline Status fit_near(const ShapeModel* model, const Image* image, int first_stage,
                            float* points, float* confidence, Scratch* scratch) noexcept nogil:
    """Refines `points` in place.

    From TRACKING_STAGE it reaches about a tenth of the face's size, and from stage 0 a quarter.
    """
    cdef float verdict = 0
    cdef Status status = search(model, image, min(first_stage, model.stage_count - 1), points,
                                &verdict, scratch)
    confidence[0] = confidence_of(verdict)
    return status
