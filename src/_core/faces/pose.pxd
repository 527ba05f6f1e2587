"""The head's rotation, from its landmarks."""

from libc.math cimport asinf, atan2f, sqrtf

from _core.base.scalar cimport clamp

cdef struct Pose:
    # Degrees. Positive turns the nose to the image's right, lifts it, and tilts clockwise.
    float yaw, pitch, roll


cdef inline void head_rotation(const float* solver, const float* points, int count,
                               float* rotation) noexcept nogil:
    """The row-major 3 × 3 matrix that takes the head's frame to the camera's.

    Both have x right, y up and z towards the camera. `solver` is the (3, count) array of
    `geometry.pose_solver`: it gives the two rows of the best affine camera, which are then made
    orthonormal. Degenerate points give the identity.
    """
    cdef float[3] a, b
    cdef int i, k
    for k in range(3):
        a[k] = b[k] = 0
        for i in range(count):
            a[k] += solver[k * count + i] * (points[2 * i] - points[0])
            b[k] -= solver[k * count + i] * (points[2 * i + 1] - points[1])
    cdef bint valid = _normalize(a) and _normalize(b)
    # The sum and the difference of two unit vectors are at right angles.
    for k in range(3):
        a[k], b[k] = a[k] + b[k], a[k] - b[k]
    if not (valid and _normalize(a) and _normalize(b)):
        for k in range(9):
            rotation[k] = k % 4 == 0
        return
    for k in range(3):
        rotation[k] = (a[k] + b[k]) * sqrtf(0.5)
        rotation[3 + k] = (a[k] - b[k]) * sqrtf(0.5)
    for k in range(3):
        rotation[6 + k] = (rotation[(k + 1) % 3] * rotation[3 + (k + 2) % 3]
                           - rotation[(k + 2) % 3] * rotation[3 + (k + 1) % 3])


cdef inline Pose head_pose(const float* solver, const float* points, int count) noexcept nogil:
    """The head is turned first, then pitched, then rolled in the image."""
    cdef float[9] r
    cdef float degrees = 57.29578
    head_rotation(solver, points, count, r)
    return Pose(degrees * atan2f(-r[6], r[8]), degrees * asinf(clamp(-r[7], -1, 1)),
                degrees * atan2f(r[1], r[4]))


cdef inline bint _normalize(float* vector) noexcept nogil:
    cdef float length = sqrtf(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2])
    cdef int k
    if not 1e-4 < length < 1e15:
        return False
    for k in range(3):
        vector[k] /= length
    return True
