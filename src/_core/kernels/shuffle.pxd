"""The primitives of shuffle.h, and with them those of vector.h that kernels over pixels use."""

from libc.stdint cimport int16_t, int32_t, uint8_t

from _core.base.vector cimport *  # no-cython-lint


cdef extern from "kernels/shuffle.h" nogil:
    enum:
        UNIT_GAIN
        BLOCK

    ctypedef double duo
    duo load_duo(const double* p)
    duo splat_duo(double x)
    void store_duo(double* p, duo v)
    duo duo_of_floats(const float* p)
    void duo_to_floats(float* p, duo v)

    quad splat_quad(float x)
    quad quad_of_floats(const uint8_t* p)
    void quad_to_floats(void* p, quad q)

    void store_shorts(uint8_t* p, fvec a, fvec b)
    int16_t between(int16_t a, int16_t b, int16_t share)
    bint scale_block(uint8_t* samples, const int16_t* above, const int16_t* below, int16_t share,
                     int channels, uint8_t limit)

    void gather_float_pairs(const uint8_t* p, const int32_t* at, fvec* first, fvec* second)
