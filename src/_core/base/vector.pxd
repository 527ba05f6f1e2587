"""The primitives of vector.h, and the products built on them.

The vector types are declared as scalars so that Cython passes their operators through to C.
Both sides of an operator must be vectors: use `splat` for a number.
"""

from libc.stdint cimport int32_t, int8_t, uint8_t


cdef extern from "base/vector.h" nogil:
    enum:
        LANES
        TILE_PIXELS
        TILE_BLOCKS
        BYTE_OFFSET
        CHEAP_SHORTS
    ctypedef float fvec
    ctypedef int ivec
    ctypedef int svec
    ctypedef float quad

    fvec splat(float x)
    ivec splat_int(int32_t x)
    fvec lane_numbers()
    fvec load(const void* p)
    ivec load_ints(const void* p)
    void store(void* p, fvec v)
    void store_ints(void* p, ivec v)
    void prefetch(const void* p, Py_ssize_t ahead)
    int lowest_bit(int bits)
    ivec pair_products(ivec a, ivec b)
    void store_pairs(void* p, svec v)
    svec as_pairs(ivec v)
    ivec widened_bytes(const uint8_t* p)
    svec pair_of_bytes(ivec four, bint second)
    int32_t word_at(const uint8_t* p)
    void transpose4(const float* p, Py_ssize_t apart, float* out, Py_ssize_t out_apart)

    ctypedef struct f32x8:
        pass
    f32x8 splat8(float x)
    f32x8 add8(f32x8 a, f32x8 b)
    f32x8 sub8(f32x8 a, f32x8 b)
    f32x8 mul8(f32x8 a, f32x8 b)
    f32x8 max8(f32x8 a, f32x8 b)
    f32x8 min8(f32x8 a, f32x8 b)
    f32x8 muladd8(f32x8 a, f32x8 b, f32x8 c)
    f32x8 load8(const float* p)
    void store8(float* p, f32x8 a)
    float sum8(f32x8 a)

    ctypedef struct Sums:
        pass
    Sums load_sums(const int32_t* p)
    void store_sums(int32_t* p, Sums sums)
    Sums splat_sums(int32_t x)
    Sums sums_of_bytes(const uint8_t* p)
    Sums add_sums(Sums a, Sums b)
    Sums subtract_sums(Sums a, Sums b)
    Sums multiply_sums(Sums a, Sums b)
    Sums larger_sums(Sums a, Sums b)
    Sums add_products(Sums sums, const uint8_t* four, const int8_t* weights, uint8_t offset)
    void store_scaled_floats(float* p, Sums sums, const float* scales)
    void store_scaled_bytes(uint8_t* p, Sums sums, const float* scales)


cdef inline void add_dense32(const uint8_t* x, const int8_t* weights, Py_ssize_t count,
                             int32_t* sums) noexcept nogil:
    """Adds `count` bytes in 0..127 times a (count / 4, 32, 4) matrix to 32 sums."""
    cdef Sums low = load_sums(sums), high = load_sums(sums + 16)
    cdef Py_ssize_t i
    for i in range(count // 4):
        low = add_products(low, x + 4 * i, weights + 128 * i, 0)
        high = add_products(high, x + 4 * i, weights + 128 * i + 64, 0)
    store_sums(sums, low)
    store_sums(sums + 16, high)


cdef inline void add_scaled(const float* values, float scale, Py_ssize_t count,
                            float* total) noexcept nogil:
    cdef Py_ssize_t i
    if scale:
        for i in range(count):
            total[i] += scale * values[i]


cdef inline float dot(const float* a, const float* b, Py_ssize_t count) noexcept nogil:
    cdef f32x8 s0 = splat8(0), s1 = s0, s2 = s0, s3 = s0
    cdef Py_ssize_t i = 0
    while i + 32 <= count:
        s0 = muladd8(load8(a + i), load8(b + i), s0)
        s1 = muladd8(load8(a + i + 8), load8(b + i + 8), s1)
        s2 = muladd8(load8(a + i + 16), load8(b + i + 16), s2)
        s3 = muladd8(load8(a + i + 24), load8(b + i + 24), s3)
        i += 32
    while i + 8 <= count:
        s0 = muladd8(load8(a + i), load8(b + i), s0)
        i += 8
    cdef float total = sum8(add8(add8(s0, s1), add8(s2, s3)))
    while i < count:
        total += a[i] * b[i]
        i += 1
    return total
