"""A face's shape-free grey levels, normalised so that exposure, gamma and shadows matter little.

In logarithms a shadow is a sum and a gamma a factor. The fine detail is divided by its local
contrast; the broad shading stays, subdued, so that a face can still be drawn from its texture.
"""

from libc.math cimport fabsf, sqrtf
from libc.stdint cimport uint8_t
from libc.string cimport memset

from _core.base.blur cimport smooth_run
from _core.base.image cimport Image, float_image
from _core.base.plane cimport Box, Plane, bounding_box, plane_x, plane_y
from _core.base.scalar cimport clamp
from _core.base.scratch cimport Scratch, take_floats
from _core.base.status cimport OK, OUT_OF_MEMORY, Status
from _core.base.vector cimport dot
from _core.kernels.reduce cimport reduce_region
from _core.kernels.warp cimport Mesh, to_reference
from _core.lighting.curves cimport quick_log2

cdef enum:
    # A texture's bytes are TEXTURE_ZERO + TEXTURE_UNIT × grey level, within 0..127.
    TEXTURE_ZERO = 64
    TEXTURE_UNIT = 14
    _WIDEST_STEP = 4

cdef struct Canvas:
    # The mean shape's mesh; 1 inside it and 0 outside; and the pixels that make up a texture.
    Mesh mesh
    const float* mask
    const int* pixels
    int pixel_count


cdef inline Status read_texture(const Canvas* canvas, const Image* image, const float* points,
                                uint8_t* texture, Scratch* scratch) noexcept nogil:
    cdef Py_ssize_t count = canvas.mesh.width * canvas.mesh.height, i
    cdef int mark = scratch.used
    cdef float* grey = take_floats(scratch, count)
    if (scratch.failed or _warp(&canvas.mesh, image, points, grey, scratch) != OK
            or _normalize(canvas, grey, scratch) != OK):
        return OUT_OF_MEMORY
    for i in range(count):
        grey[i] = clamp(grey[i] * <float>TEXTURE_UNIT + <float>(TEXTURE_ZERO + 0.5), 0, 127)
    for i in range(canvas.pixel_count):
        texture[i] = <uint8_t><int>grey[canvas.pixels[i]]
    scratch.used = mark
    return OK


cdef inline Status _warp(const Mesh* mesh, const Image* image, const float* points, float* grey,
                         Scratch* scratch) noexcept nogil:
    cdef Box box = bounding_box(points, mesh.point_count)
    cdef float step = (box.width + box.height) / (mesh.width + mesh.height)
    cdef float* local = take_floats(scratch, 2 * mesh.point_count)
    cdef Plane plane
    box = Box(box.x - step, box.y - step, box.width + 2 * step, box.height + 2 * step)
    if scratch.failed or reduce_region(image, box, step + <float>0.6, 1, &plane, scratch) != OK:
        return OUT_OF_MEMORY
    cdef int i
    for i in range(mesh.point_count):
        local[2 * i] = plane_x(&plane, points[2 * i])
        local[2 * i + 1] = plane_y(&plane, points[2 * i + 1])
    cdef Image source = float_image(plane.data, plane.width, plane.height, 1)
    cdef Image target = float_image(grey, mesh.width, mesh.height, 1)
    return to_reference(mesh, &source, local, &target, scratch)


cdef inline Status _normalize(const Canvas* canvas, float* grey, Scratch* scratch) noexcept nogil:
    cdef Py_ssize_t width = canvas.mesh.width, count = width * canvas.mesh.height, i
    cdef Py_ssize_t border = _WIDEST_STEP * width, pitch = count + border
    cdef float* cover = take_floats(scratch, 4 * pitch + border)
    if scratch.failed:
        return OUT_OF_MEMORY
    memset(cover, 0, (4 * pitch + border) * sizeof(float))
    cover += border
    cdef float* shading = cover + pitch
    cdef float* contrast = shading + pitch
    cdef float* spare = contrast + pitch
    cdef const float* mask = canvas.mask
    cdef float area = dot(mask, mask, count)
    # The floor keeps the noise in black pixels from becoming detail.
    cdef float floor = <float>0.1 * dot(grey, mask, count) / area + <float>0.004
    for i in range(count):
        cover[i] = mask[i]
    _blur(cover, spare, width, count)
    for i in range(count):
        cover[i] = mask[i] / (cover[i] + <float>1e-6)
    for i in range(count):
        grey[i] = shading[i] = mask[i] * quick_log2(grey[i] + floor)
    _blur(shading, spare, width, count)
    for i in range(count):
        shading[i] *= cover[i]
    for i in range(count):
        grey[i] -= shading[i]
        contrast[i] = fabsf(grey[i])
    cdef float usual = dot(contrast, mask, count) / area + <float>0.005
    cdef float level = dot(shading, mask, count) / area
    _blur(contrast, spare, width, count)
    for i in range(count):
        grey[i] = (_limited(<float>2 * grey[i] / (contrast[i] * cover[i] + usual), 3)
                   + _limited(<float>0.4 * (shading[i] - level) / usual, 2))
    return OK


cdef inline float _limited(float value, float limit) noexcept nogil:
    return value * limit / sqrtf(limit * limit + value * value)


cdef inline void _blur(float* values, float* spare, Py_ssize_t width,
                       Py_ssize_t count) noexcept nogil:
    """A tent 15 pixels wide. Rows run into each other, across the mesh's empty margin."""
    cdef Py_ssize_t step = 1
    while step <= _WIDEST_STEP:
        smooth_run(values, step, step, 0.25, count, spare)
        smooth_run(spare, step * width, step * width, 0.25, count, values)
        step *= 2
