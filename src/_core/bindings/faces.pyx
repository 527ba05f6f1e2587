"""Python's way into finding and fitting faces."""

cimport numpy as cnp
from libc.string cimport memcpy

from _core.base.image cimport Image
from _core.base.plane cimport Box, Plane, reduce_region
from _core.bindings.arguments cimport checked, floats_of, image_of, thread_scratch
from _core.faces.pose cimport Pose, head_pose

import numpy as np

cnp.import_array()


def reduce(frame, box, int factor, int bands):
    cdef Image image = image_of(frame)
    cdef Plane plane
    checked(reduce_region(&image, Box(box[0], box[1], box[2], box[3]), factor, bands, &plane,
                          thread_scratch()))
    values = np.empty((bands, plane.height, plane.width), np.float32)
    memcpy(floats_of(values), plane.data, values.nbytes)
    return values, (plane.left, plane.top), plane.factor


def pose(solver, points):
    cdef Pose angles = head_pose(floats_of(solver), floats_of(points), len(points))
    return angles.yaw, angles.pitch, angles.roll
