"""Arithmetic on the channels of one pixel at once."""

cdef extern from "lighting/lanes.h" nogil:
    ctypedef struct colour4:
        pass
    colour4 load4(const float* p)
    void store4(float* p, colour4 a)
    colour4 add4(colour4 a, colour4 b)
    colour4 scale4(colour4 a, float x)
