"""Python's way into cutting crops, deriving their features and comparing those.

Crops and features are `bytes`, which cannot change while the GIL is released.
"""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int8_t, uint8_t

from _core.base.image cimport Image
from _core.base.scratch cimport Scratch, take
from _core.base.status cimport Status
from _core.bindings.arguments cimport checked, floats_of, image_of, thread_scratch
from _core.recognition.compare cimport careful_scores, rough_scores
from _core.recognition.crop cimport CROP_PIXELS, NODE_COUNT, cut_crop, place_nodes
from _core.recognition.features cimport FEATURE_SIZE, VirtualFace, derive_features

import numpy as np

cnp.import_array()


cdef char* bytes_of(bytes value, Py_ssize_t size) except NULL:
    if len(value) != size:
        raise ValueError("the core was given a crop or features of the wrong size")
    return PyBytes_AS_STRING(value)


def crop(frame, spline, points, float scale):
    cdef Image image = image_of(frame)
    cdef int count = len(points)
    if spline.shape != (count, NODE_COUNT) or points.shape != (count, 2):
        raise ValueError("the core was given landmarks of another scheme than the crop's")
    cdef const float* shares = floats_of(spline)
    cdef const float* landmarks = floats_of(points)
    cdef float[2 * NODE_COUNT] nodes
    result = PyBytes_FromStringAndSize(NULL, CROP_PIXELS)
    cdef uint8_t* out = <uint8_t*>bytes_of(result, CROP_PIXELS)
    cdef Scratch* scratch = thread_scratch()
    cdef Status status
    with nogil:
        place_nodes(shares, landmarks, count, nodes)
        status = cut_crop(&image, nodes, scale, out, scratch)
    checked(status)
    return result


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
    cdef Status status
    with nogil:
        status = derive_features(pixels, &virtual, out, scratch)
    checked(status)
    return result


def compare(probe, tuple others, bint careful):
    cdef const int8_t* own = <int8_t*>bytes_of(probe, FEATURE_SIZE)
    cdef Py_ssize_t i, count = len(others)
    scores = np.empty(count, np.float32)
    cdef float* out = floats_of(scores)
    cdef Scratch* scratch = thread_scratch()
    cdef const int8_t** pointers = <const int8_t**>take(scratch, count * sizeof(int8_t*))
    if scratch.failed:
        raise MemoryError
    for i in range(count):
        pointers[i] = <int8_t*>bytes_of(others[i], FEATURE_SIZE)
    cdef Status status
    with nogil:
        if careful:
            status = careful_scores(own, pointers, count, out, scratch)
        else:
            status = rough_scores(own, pointers, count, out, scratch)
    checked(status)
    return scores
