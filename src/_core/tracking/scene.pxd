"""A thumbnail of the picture around a face, to tell a cut from a hand, a turn or a poor fit."""

from libc.math cimport sqrtf

from _core.base.image cimport Image
from _core.base.plane cimport Box, Plane, sparse_view
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport dot
from _core.faces.pyramid cimport Similarity, scale_of
from _core.kernels.reduce cimport reduce_region

cdef enum:
    _SIDE = 12
    # Samples along a cell's side. They are spread out, so a large face costs no more.
    _SAMPLES = 3

cdef struct Scene:
    # The cells less their mean, at unit length; and the face that they lie around.
    float[_SIDE * _SIDE] cells
    Similarity frame
    # One less the correlation of successive thumbnails, as it has lately been.
    float usual_change


cdef inline Status remember_scene(Scene* scene, const Image* image, Similarity frame,
                                  Scratch* scratch) noexcept nogil:
    scene.frame = frame
    return read_cells(image, frame, _SIDE, scene.cells, scratch)


cdef inline Status notice_cut(Scene* scene, const Image* image, bint* cut,
                              Scratch* scratch) noexcept nogil:
    """Sets `cut` if the remembered place has changed far more than it usually does."""
    cdef float[_SIDE * _SIDE] cells
    if read_cells(image, scene.frame, _SIDE, cells, scratch) != OK:
        return OUT_OF_MEMORY
    cdef float change = 1 - dot(cells, scene.cells, _SIDE * _SIDE)
    cdef float limit = min(<float>0.05 + 3 * scene.usual_change, <float>0.4)
    cut[0] |= change > limit
    scene.usual_change += <float>0.25 * (min(change, limit) - scene.usual_change)
    return OK


cdef inline Status read_cells(const Image* image, Similarity frame, int side, float* cells,
                              Scratch* scratch) noexcept nogil:
    """`side` × `side` cells around a face, less their mean and at unit length."""
    cdef int span = side * _SAMPLES, mark = scratch.used, i
    cdef int step = <int>clamp(<float>1.6 * scale_of(frame) / span + <float>0.5, 1, 1e4)
    cdef Image sparse = sparse_view(image, step)
    cdef Plane plane
    if reduce_region(&sparse, Box(frame.x / step - span / 2, frame.y / step - span / 2, span, span),
                     _SAMPLES, 1, &plane, scratch) != OK:
        return OUT_OF_MEMORY
    cdef float mean = 0
    for i in range(side * side):
        cells[i] = plane.data[min(i // side, plane.height - 1) * plane.width
                              + min(i % side, plane.width - 1)]
        mean += cells[i] / (side * side)
    for i in range(side * side):
        cells[i] -= mean
    cdef float scale = 1 / sqrtf(dot(cells, cells, side * side) + <float>1e-8)
    for i in range(side * side):
        cells[i] *= scale
    scratch.used = mark
    return OK
