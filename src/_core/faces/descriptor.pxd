"""Gradient-orientation cells around points of a crop: what the landmark search sees."""

from libc.math cimport sqrtf
from libc.stdint cimport uint8_t
from libc.string cimport memset

from _core.base.scalar cimport clamp
from _core.base.vector cimport add8, f32x8, load8, max8, muladd8, splat8, store8, sub8, sum8

cdef enum:
    CELLS = 4
    CELL_SIDE = 4
    PATCH_RADIUS = CELLS * CELL_SIDE // 2
    DESCRIPTOR_SIZE = CELLS * CELLS * 8
    MAX_CROP_SIDE = 256

cdef struct Orientations:
    # (height + 1, width + 1, 8): the sum of each orientation's response above and left of a corner.
    float* sums
    int width, height
    # Keeps a flat patch from being stretched to full contrast.
    float floor


cdef inline void sum_orientations(const float* crop, Orientations* table) noexcept nogil:
    """`crop` is (height + 2, width + 2): the table's pixels with a border of one."""
    cdef float h = 0.70710678
    cdef float[8] cosines = [1, h, 0, -h, -1, -h, 0, h], sines = [0, h, 1, h, 0, -h, -1, -h]
    cdef f32x8 cosine = load8(cosines), sine = load8(sines), zero = splat8(0), row_sum, response
    cdef float[MAX_CROP_SIDE] across, down, cut
    cdef Py_ssize_t x, y, width = table.width, stride = 8 * (width + 1)
    cdef const float* row
    cdef float* out
    memset(table.sums, 0, stride * sizeof(float))
    for y in range(table.height):
        row = crop + (y + 1) * (width + 2) + 1
        for x in range(width):
            across[x] = row[x + 1] - row[x - 1]
            down[x] = row[x + width + 2] - row[x - width - 2]
            # Only directions within about 50° of the gradient respond.
            cut[x] = <float>-0.65 * sqrtf(across[x] * across[x] + down[x] * down[x])
        out = table.sums + (y + 1) * stride
        row_sum = zero
        store8(out, zero)
        for x in range(width):
            response = muladd8(splat8(across[x]), cosine,
                               muladd8(splat8(down[x]), sine, splat8(cut[x])))
            row_sum = add8(row_sum, max8(response, zero))
            out += 8
            store8(out, add8(row_sum, load8(out - stride)))
    cdef float mean = sum8(load8(out)) / (width * table.height)
    table.floor = 4 * PATCH_RADIUS * PATCH_RADIUS * (<float>0.1 * mean + <float>2e-4)


cdef inline void describe(const Orientations* table, float x, float y, uint8_t* out) noexcept nogil:
    """The cells around (x, y), normalised and square-rooted, as bytes in 0..127."""
    x = clamp(x + <float>0.5 - PATCH_RADIUS, 0, table.width - 2 * PATCH_RADIUS - 1)
    y = clamp(y + <float>0.5 - PATCH_RADIUS, 0, table.height - 2 * PATCH_RADIUS - 1)
    cdef f32x8 across = splat8(x - <int>x), down = splat8(y - <int>y)
    cdef Py_ssize_t i, j, stride = 8 * (table.width + 1)
    cdef const float* origin = table.sums + <int>y * stride + <int>x * 8
    cdef const float* corner
    cdef f32x8[CELLS + 1] above, below
    cdef f32x8 cell, total = splat8(0)
    cdef float[DESCRIPTOR_SIZE] cells
    for i in range(CELLS + 1):
        for j in range(CELLS + 1):
            corner = origin + CELL_SIDE * (i * stride + 8 * j)
            below[j] = _between(_between(load8(corner), load8(corner + 8), across),
                                _between(load8(corner + stride), load8(corner + stride + 8),
                                         across), down)
        if i:
            for j in range(CELLS):
                cell = max8(sub8(sub8(below[j + 1], below[j]), sub8(above[j + 1], above[j])),
                            splat8(0))
                store8(cells + 8 * ((i - 1) * CELLS + j), cell)
                total = add8(total, cell)
        for j in range(CELLS + 1):
            above[j] = below[j]
    # A cell's orientation saturates at a tenth of the patch's energy.
    cdef float scale = 10 * 127 * 127 / (sum8(total) + table.floor)
    for i in range(DESCRIPTOR_SIZE):
        out[i] = <uint8_t><int>min(sqrtf(cells[i] * scale) + <float>0.5, <float>127)


cdef inline f32x8 _between(f32x8 a, f32x8 b, f32x8 share) noexcept nogil:
    return muladd8(sub8(b, a), share, a)
