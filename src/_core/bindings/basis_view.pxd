"""The core's view of a `kernels.NormalEquations`, which must outlive it."""

cimport numpy as cnp
from libc.stdint cimport int16_t

from _core.bindings.arguments cimport data_of, floats_of
from _core.kernels.projections cimport Basis


cdef inline Basis basis_of(object equations) except *:
    pixels, directions, quantised, maps, gram = equations._basis
    return Basis(pixels=pixels, stride=cnp.PyArray_DIM(directions, 1), unknowns=len(gram),
                 rank=len(directions), directions=floats_of(directions),
                 quantised=<const int16_t*>data_of(quantised, cnp.NPY_INT16),
                 maps=<const double*>data_of(maps, cnp.NPY_FLOAT64),
                 gram=<const double*>data_of(gram, cnp.NPY_FLOAT64))
