"""Python's way into rendering a 3D head. The caller has checked the triangles' indices."""

cimport numpy as cnp

from _core.base.scratch cimport Scratch
from _core.base.status cimport OK, Status
from _core.bindings.arguments cimport checked, floats_of, ints_of, thread_scratch
from _core.lighting.shadows cimport Surface, draw_depth, light_reaching

import numpy as np

cnp.import_array()


cdef Surface surface_of(vertices, triangles) except *:
    return Surface(floats_of(vertices), ints_of(triangles), len(vertices), len(triangles))


def nearest_triangles(vertices, triangles, int height, int width):
    cdef Surface surface = surface_of(vertices, triangles)
    depths, labels = np.empty((height, width), np.float32), np.empty((height, width), np.int32)
    cdef float* depth = floats_of(depths)
    cdef int* nearest = ints_of(labels)
    with nogil:
        draw_depth(&surface, width, height, depth, nearest)
    return labels


def visibility(vertices, triangles, directions, points):
    cdef Surface surface = surface_of(vertices, triangles)
    cdef Py_ssize_t lights = len(directions), count = len(points), i
    shares = np.empty((lights, count), np.float32)
    cdef const float* direction = floats_of(directions)
    cdef const float* where = floats_of(points)
    cdef float* share = floats_of(shares)
    cdef Scratch* scratch = thread_scratch()
    cdef Status status = OK
    with nogil:
        for i in range(lights):
            if status == OK:
                status = light_reaching(&surface, direction + 3 * i, where, count,
                                        share + i * count, scratch)
    checked(status)
    return shares
