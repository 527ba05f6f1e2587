"""The vector primitives under their usual names, but with AVX-512's 16 lanes where there is that.

A file takes its vectors either from here or from vector.pxd and shuffle.pxd.
"""

from libc.stdint cimport int32_t, uint8_t, uint16_t

from _core.base.image cimport pixel_t


cdef extern from "kernels/wide.h" nogil:
    enum:
        LANES "WIDE_LANES"
        FAST_BYTE_SHUFFLE
    ctypedef float fvec "WIDE(fvec)"
    ctypedef int ivec "WIDE(ivec)"
    ctypedef double dvec "WIDE(dvec)"

    fvec splat "WIDE(splat)" (float x)
    ivec splat_int "WIDE(splat_int)" (int32_t x)
    dvec splat_double "WIDE(splat_double)" (double x)
    fvec load "WIDE(load)" (const void* p)
    ivec load_ints "WIDE(load_ints)" (const void* p)
    dvec load_doubles "WIDE(load_doubles)" (const void* p)
    void store "WIDE(store)" (void* p, fvec v)
    void store_ints "WIDE(store_ints)" (void* p, ivec v)
    void store_doubles "WIDE(store_doubles)" (void* p, dvec v)
    fvec load_first "WIDE(load_first)" (const float* p, int count)
    void store_first "WIDE(store_first)" (float* p, fvec v, int count)
    fvec in_register(fvec v)
    void stream(void* p, fvec v)
    void end_streams()

    fvec to_floats "WIDE(to_floats)" (ivec v)
    ivec truncated "WIDE(truncated)" (fvec v)
    ivec rounded "WIDE(rounded)" (fvec v)
    fvec float_bits "WIDE(float_bits)" (ivec v)
    fvec lane_numbers "WIDE(lane_numbers)" ()
    ivec less "WIDE(less)" (fvec a, fvec b)
    ivec equal "WIDE(equal)" (fvec a, fvec b)
    int lane_bits "WIDE(lane_bits)" (ivec mask)
    fvec choose "WIDE(choose)" (ivec mask, fvec yes, fvec no)
    fvec at_least "WIDE(at_least)" (fvec v, fvec limit)
    fvec at_most "WIDE(at_most)" (fvec v, fvec limit)
    fvec square_root "WIDE(square_root)" (fvec v)
    bint all_within "WIDE(all_within)" (fvec a, fvec b, fvec c, fvec d, fvec limit)
    ivec add_pair_products "WIDE(add_pair_products)" (ivec total, ivec a, ivec b)
    void add_all_products(fvec* totals, const float** rows, const float** others, Py_ssize_t p,
                          int count)
    float lane_sum "WIDE(lane_sum)" (fvec v)
    double lane_sum_ints "WIDE(lane_sum_ints)" (ivec v)
    dvec lane_sums "WIDE(lane_sums)" (const fvec* v)

    ivec widened_bytes "WIDE(widened_bytes)" (const uint8_t* p)
    fvec load_bytes "WIDE(load_bytes)" (const uint8_t* p)
    fvec load_shorts "WIDE(load_shorts)" (const uint8_t* p)
    void store_bytes "WIDE(store_bytes)" (uint8_t* p, fvec a, fvec b, fvec c, fvec d)
    void scale_bytes "WIDE(scale_bytes)" (
        uint8_t* p, const uint8_t* source, fvec a, fvec b, fvec c, fvec d)
    void store_shorts "WIDE(store_shorts)" (uint8_t* p, fvec a, fvec b)
    void store_lanes "WIDE(store_lanes)" (void* p, fvec v, int size)
    fvec repeated "WIDE(repeated)" (fvec v, int times, int part)
    ivec across_quads "WIDE(across_quads)" (ivec v, int pixel)
    fvec without_fourths "WIDE(without_fourths)" (fvec v)

    ivec gather_words "WIDE(gather_words)" (const uint8_t* p, const int32_t* at)
    void gather_float_pairs "WIDE(gather_float_pairs)" (
        const uint8_t* p, const int32_t* at, fvec* first, fvec* second)
    ivec gather_shuffled "WIDE(gather_shuffled)" (
        const uint8_t* p, const int32_t* at, int pixel, ivec order)
    fvec gather_pixels "WIDE(gather_pixels)" (const uint8_t* p, const int32_t* at, int size)
    void load_byte_triples "WIDE(load_byte_triples)" (
        const uint8_t* p, bint backwards, fvec* channels)
    ivec byte_triples "WIDE(byte_triples)" (const fvec* channels, const fvec* gains, bint backwards)
    void store_byte_triples "WIDE(store_byte_triples)" (uint8_t* p, ivec bytes)
    void store_byte_pixels "WIDE(store_byte_pixels)" (
        uint8_t* p, ivec a, ivec b, ivec c, ivec d, int channels)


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
