"""The primitives of shuffle.h.

The vector types are declared as scalars so that Cython passes their operators through to C.
Both sides of an operator must be vectors: use `splat` for a number.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t

from _core.base.image cimport pixel_t


cdef extern from "kernels/shuffle.h" nogil:
    enum:
        LANES
        FAST_BYTE_SHUFFLE
    ctypedef float fvec
    ctypedef int ivec
    ctypedef double dvec
    ctypedef float quad

    fvec splat(float x)
    ivec splat_int(int32_t x)
    fvec lane_numbers()
    fvec load(const void* p)
    ivec load_ints(const void* p)
    void store(void* p, fvec v)
    void store_ints(void* p, ivec v)
    dvec splat_double(double x)
    dvec load_doubles(const void* p)
    void store_doubles(void* p, dvec v)
    fvec to_floats(ivec v)
    ivec truncated(fvec v)
    ivec rounded(fvec v)
    fvec float_bits(ivec v)

    ivec less(fvec a, fvec b)
    ivec equal(fvec a, fvec b)
    ivec greater_ints(ivec a, ivec b)
    fvec choose(ivec mask, fvec yes, fvec no)
    fvec at_least(fvec v, fvec limit)
    fvec at_most(fvec v, fvec limit)
    int lane_bits(ivec mask)
    bint all_within(fvec a, fvec b, fvec c, fvec d, fvec limit)
    void prefetch(const void* p, Py_ssize_t ahead)
    int lowest_bit(int bits)
    ivec pair_products(ivec a, ivec b)
    float lane_sum(fvec v)
    void add_lane_sums(double* sums, fvec a, fvec b, fvec c, fvec d)
    double lane_sum_ints(ivec v)

    quad splat_quad(float x)
    quad quad_of_bytes(const uint8_t* p)
    quad quad_of_shorts(const uint8_t* p)
    quad quad_of_floats(const uint8_t* p)
    void quad_to_bytes(void* p, quad q)
    void quad_to_shorts(void* p, quad q)
    void quad_to_floats(void* p, quad q)

    fvec load_bytes(const uint8_t* p)
    fvec load_shorts(const uint8_t* p)
    ivec widened_bytes(const uint8_t* p)
    void store_bytes(uint8_t* p, fvec a, fvec b, fvec c, fvec d)
    void scale_bytes(uint8_t* p, const uint8_t* source, fvec a, fvec b, fvec c, fvec d)
    void store_shorts(uint8_t* p, fvec a, fvec b)
    fvec repeated(fvec v, int times, int part)

    ivec gather_words(const uint8_t* p, const int32_t* at)
    void gather_float_pairs(const uint8_t* p, const int32_t* at, fvec* first, fvec* second)
    ivec gather_shuffled(const uint8_t* p, const int32_t* at, int pixel, ivec order)
    ivec across_quads(ivec v, int pixel)
    void store_byte_pixels(uint8_t* p, ivec a, ivec b, ivec c, ivec d, int channels)


cdef inline fvec load_samples(const pixel_t* p) noexcept nogil:
    if pixel_t is uint8_t:
        return load_bytes(p)
    elif pixel_t is uint16_t:
        return load_shorts(<const uint8_t*>p)
    else:
        return load(p)


cdef inline void store_samples(pixel_t* p, fvec a, fvec b, fvec c, fvec d) noexcept nogil:
    """4 · LANES samples; integers are rounded and saturate."""
    if pixel_t is uint8_t:
        store_bytes(p, a, b, c, d)
    elif pixel_t is uint16_t:
        store_shorts(<uint8_t*>p, a, b)
        store_shorts(<uint8_t*>(p + 2 * LANES), c, d)
    else:
        store(p, a)
        store(p + LANES, b)
        store(p + 2 * LANES, c)
        store(p + 3 * LANES, d)
